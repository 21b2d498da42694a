// Package analyzers holds the rules: pure functions from a capture, template or query to findings.
package analyzers

import (
	"fmt"
	"slices"
	"strings"
)

// Severity ranks findings.
type Severity int

// The severities, least first.
const (
	Info Severity = iota + 1
	Warning
	Error
)

var severityNames = []string{Info: "info", Warning: "warning", Error: "error"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText spells the severity.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity.
func (s *Severity) UnmarshalText(text []byte) error {
	at := slices.Index(severityNames, strings.ToLower(string(text)))
	if at < int(Info) {
		return fmt.Errorf("unknown severity %q; use error, warning or info", text)
	}
	*s = Severity(at)
	return nil
}

// Finding is what a rule reports.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"`
	Message  string   `json:"message"`      // the evidence, in numbers
	Why      string   `json:"why,omitzero"` // why it matters
	Fix      string   `json:"fix"`          // can be pasted; prose in it is a # comment
	// Stopgap is console requests that ease the fault until a fix that takes long is done.
	Stopgap string `json:"stopgap,omitzero"`
	// Symptoms are the findings that this one explains.
	Symptoms []Finding `json:"symptoms,omitempty"`
	// Where names the nodes and indices on which the fault is at work now. Join goes by it.
	Where []string `json:"-"`

	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
	// Related are the other places in files that it is about.
	Related []Place `json:"related,omitzero"`
	// Cause is the same for findings of one rule that lint shows as one. It is "" for one that stands alone.
	Cause string `json:"-"`
}

// Place is a subject, and where it is in a file.
type Place struct {
	Subject string `json:"subject"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
}

// Place is where the finding itself is.
func (f Finding) Place() Place { return Place{f.Subject, f.File, f.Line, f.Column} }
