// Package runbook writes down the requests that carry a plan out, for people to read and then run.
package runbook

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"esctl/internal/jsontree"
)

// Step is a request and the comment above it. Either may be absent.
type Step struct {
	Comment string
	Method  string
	Path    string // escaped; see Path
	Body    *jsontree.Node
	// ByHand marks a request that is printed as a comment, because it deletes or must wait.
	ByHand bool
	// Undo is sent by a script if the request fails, and the index that it Creates does not exist.
	Undo    *Step
	Creates string
	// OnlyIfAbsent has a script stop here if the path exists. The console, which cannot stop, leaves the request out.
	OnlyIfAbsent bool
	// OnlyIfAllWell marks a request that loses data if an earlier one has failed. The console prints it as a comment.
	OnlyIfAllWell bool
}

// Note is a step that is only a comment.
func Note(format string, args ...any) Step { return Step{Comment: fmt.Sprintf(format, args...)} }

// Request is a step without a comment.
func Request(method, path string, body *jsontree.Node) Step {
	return Step{Method: method, Path: path, Body: body}
}

// Path fills names into a path, escaped.
func Path(format string, names ...string) string {
	escaped := make([]any, len(names))
	for i, name := range names {
		escaped[i] = strings.NewReplacer("+", "%20", "%2A", "*", "%3A", ":").Replace(url.QueryEscape(name))
	}
	return fmt.Sprintf(format, escaped...)
}

// Object builds a body from keys and values: strings, ints, booleans, lists of strings or trees.
// A key whose value is a nil tree is left out, and an untyped nil is null.
func Object(pairs ...any) *jsontree.Node {
	object := jsontree.NewObject()
	for i := 0; i < len(pairs); i += 2 {
		if value := nodeOf(pairs[i+1]); value != nil {
			object.Set(pairs[i].(string), value)
		}
	}
	return object
}

func nodeOf(value any) *jsontree.Node {
	switch value := value.(type) {
	case nil:
		return &jsontree.Node{}
	case string:
		return jsontree.NewString(value)
	case int:
		return jsontree.NewInt(int64(value))
	case int64:
		return jsontree.NewInt(value)
	case bool:
		return jsontree.NewBool(value)
	case []string:
		list := jsontree.NewArray()
		for _, item := range value {
			list.Items = append(list.Items, jsontree.NewString(item))
		}
		return list
	}
	return value.(*jsontree.Node)
}

// Console spells steps for the console of Kibana or OpenSearch Dashboards.
func Console(steps []Step) string {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.OnlyIfAllWell {
			steps[i].ByHand, steps[i].Comment = true, step.Comment+"\nUncomment and send it only if every request above succeeded, and no wait timed out."
		}
	}
	return spell(steps, func(s Step) string {
		if s.OnlyIfAbsent {
			return "# " + s.Path + " must not exist yet."
		}
		if s.Body == nil {
			return s.Method + " " + s.Path
		}
		// The console would replace ${name} with one of its variables.
		return s.Method + " " + s.Path + "\n" + strings.ReplaceAll(layOut(s.Body, ""), "${", `\u0024{`)
	})
}

func spell(steps []Step, request func(Step) string) string {
	var out strings.Builder
	comment := func(text string) {
		for line := range strings.SplitSeq(text, "\n") {
			out.WriteString("# " + line + "\n")
		}
	}
	for i, step := range steps {
		if i > 0 && steps[i-1].Method != "" {
			out.WriteByte('\n')
		}
		if step.Comment != "" {
			comment(step.Comment)
		}
		if step.ByHand {
			comment(request(step))
		} else if step.Method != "" {
			out.WriteString(request(step) + "\n")
		}
	}
	return out.String()
}

// layOut indents a body, but keeps on one line what is short, and each action of a list.
func layOut(n *jsontree.Node, indent string) string {
	const short = 70
	if compact := n.String(); n.Len() == 0 || len(compact) <= short {
		return compact
	}
	inner, brackets := indent+"  ", "[]"
	var lines []string
	for _, item := range n.Items {
		if item.Len() == 1 {
			lines = append(lines, inner+item.String())
		} else {
			lines = append(lines, inner+layOut(item, inner))
		}
	}
	for key, value := range n.All() {
		lines, brackets = append(lines, fmt.Sprintf("%s%s: %s", inner, jsontree.NewString(key), layOut(value, inner))), "{}"
	}
	return brackets[:1] + "\n" + strings.Join(lines, ",\n") + "\n" + indent + brackets[1:]
}
