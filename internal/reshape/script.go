package reshape

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"esctl/internal/jsontree"
)

const (
	quotedName = `\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*`
	// A step leads from a map to one of its values. The last kind is also a method, if a bracket follows.
	scriptStep = `\s*(?:\[` + quotedName + `\]|\??\.\s*(?:get|getOrDefault|containsKey|put|putIfAbsent|remove)\s*\(` + quotedName + `[,)]|\??\.\s*(\w+)(\s*\()?)`
)

var (
	fieldAccess = regexp.MustCompile(`\b_source\b(?:['"]\s*[\])])?|\b_fields\b|(?:^|[^\w.])doc\b|(?:\bfield|\$)\s*\((?:` + quotedName + `[,)])?`)
	nextStep    = regexp.MustCompile(`^` + scriptStep)
)

// access is a field that a script reads or writes.
type access struct {
	path     string
	inSource bool // rather than in the index's columns
}

// accesses lists the fields that a Painless script names, and reports whether it can reach no others.
func accesses(source string) (found []access, complete bool) {
	for _, at := range fieldAccess.FindAllStringSubmatchIndex(source, -1) {
		start := source[at[0]:at[1]]
		a := access{inSource: strings.HasPrefix(start, "_source")}
		switch {
		case at[2] >= 0 || at[4] >= 0:
			a.path = source[max(at[2], at[4]):max(at[3], at[5])]
		case !strings.HasSuffix(start, "("):
			a.path = stepsAt(source[at[1]:], a.inSource)
		}
		if a.path == "" {
			return found, false
		}
		found = append(found, a)
	}
	return found, true
}

// stepsAt reads the path that text starts with: one step of it, or all.
func stepsAt(text string, all bool) string {
	var keys []string
	for step := nextStep.FindStringSubmatch(text); step != nil && step[6] == ""; step = nextStep.FindStringSubmatch(text) {
		keys, text = append(keys, cmp.Or(step[1:6]...)), text[len(step[0]):]
		if !all {
			break
		}
	}
	return strings.Join(keys, ".")
}

// whyNotScript says why a script would not do in the new shape what it did in the old, or is "".
func (r *router) whyNotScript(script *jsontree.Node, reach func(name string) string) string {
	if !r.spec.Reshapes() {
		return ""
	}
	if script.Get("id") != nil {
		return "is stored, so esctl cannot see which fields it uses"
	}
	found, complete := accesses(script.Text() + script.Get("source").Text() + script.Get("inline").Text())
	for _, a := range found {
		path := reach(a.path)
		switch d := r.destination(path); {
		case d.Path != path || d.Nested != "" && !a.inSource:
			return "uses " + a.path + ", which " + d.change()
		case r.spec.Convert[path] != nil:
			return "uses " + a.path + ", whose type changes"
		case a.inSource && r.rewrites(path):
			return "uses " + a.path + ", whose content changes"
		}
	}
	if !complete {
		return "does not spell out the fields that it uses, and some fields change"
	}
	return ""
}

// CheckUpdateScript refuses the script of an update unless it plainly touches nothing that the change of shape does.
func (s Spec) CheckUpdateScript(script *jsontree.Node) error {
	s.Nested = nil // such documents stay as they are
	if why := s.router().whyNotScript(script, func(name string) string { return name }); why != "" {
		return errors.New("its script " + why)
	}
	return nil
}
