package view

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"esctl/analyzers"
	"esctl/internal/lint"
	"esctl/internal/render"
)

// The formats that only lint has.
const (
	SARIF  render.Format = "sarif"
	GitHub render.Format = "github"
	JUnit  render.Format = "junit"
)

// withFix is a finding's message and, below it, its fix.
func withFix(f analyzers.Finding) string {
	lines := []string{render.Clean(f.Message)}
	if len(f.Related) > 0 {
		lines[0] += " " + render.Clean(seeAlso(f))
	}
	for line := range strings.SplitSeq(f.Fix, "\n") {
		lines = append(lines, render.Clean(line))
	}
	return strings.Join(lines, "\n")
}

// WriteGitHub writes findings as the workflow commands that annotate a pull request.
func WriteGitHub(out io.Writer, report lint.Report) error {
	levels := map[analyzers.Severity]string{analyzers.Error: "error", analyzers.Warning: "warning", analyzers.Info: "notice"}
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var text strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&text, "::%s file=%s,line=%d,col=%d,title=%s::%s\n",
			levels[f.Severity], property.Replace(render.Clean(workspacePath(f.File))), f.Line, f.Column, f.Rule, message.Replace(withFix(f)))
	}
	_, found := tally(report.Findings)
	fmt.Fprintf(&text, "esctl lint: %s.\n", found)
	_, err := io.WriteString(out, text.String())
	return err
}

type junitSuites struct {
	XMLName  xml.Name   `xml:"testsuites"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Suite    junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each finding, which fails if fails says so, and a passing one
// for each template in a file without findings.
func WriteJUnit(out io.Writer, report lint.Report, fails func(analyzers.Finding) bool) error {
	suite := junitSuite{Name: "esctl lint"}
	found := map[string]bool{}
	for _, f := range report.Findings {
		found[f.File] = true
		file := render.Clean(workspacePath(f.File))
		test := junitCase{Name: render.Clean(fmt.Sprintf("%s: %s (%d:%d)", f.Rule, f.Subject, f.Line, f.Column)), Class: file, File: file, Line: f.Line}
		if text := fmt.Sprintf("%s:%d:%d: %s: %s", file, f.Line, f.Column, f.Severity, withFix(f)); fails(f) {
			test.Failure = &junitFailure{f.Rule, render.Clean(f.Message), text}
			suite.Failures++
		} else {
			test.Output = text
		}
		suite.Cases = append(suite.Cases, test)
	}
	for _, t := range report.Templates {
		if file := render.Clean(workspacePath(t.File)); !found[t.File] {
			suite.Cases = append(suite.Cases, junitCase{Name: render.Clean(t.Name), Class: file, File: file, Line: t.Line})
		}
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(junitSuites{Tests: suite.Tests, Failures: suite.Failures, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	}
	return err
}
