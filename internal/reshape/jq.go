package reshape

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/itchyny/gojq"
	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// unrepeatable are the functions whose result depends on more than the document, or that reach outside it.
var unrepeatable = []string{
	"now", "localtime", "strflocaltime", "env", "$ENV", "input", "inputs", "input_filename", "input_line_number",
	"debug", "stderr", "halt", "halt_error", "builtins", "modulemeta", "get_search_list",
}

// jqProgram gives the same result whenever and wherever it runs, since verification runs it again.
type jqProgram struct{ code *gojq.Code }

func compileJQ(text string) (*jqProgram, error) {
	query, err := gojq.Parse(text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("the jq program is malformed at byte %d: %w", syntax.Offset, err)
	} else if err != nil {
		return nil, fmt.Errorf("the jq program is malformed: %w", err)
	}
	name := firstCall(reflect.ValueOf(query), unrepeatable)
	if len(query.Imports) > 0 {
		name = "import or include"
	}
	if name != "" {
		return nil, fmt.Errorf("the jq program cannot use %s: its result must depend on the document alone, because verification runs it again", name)
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, fmt.Errorf("the jq program is not valid: %w", err)
	}
	return &jqProgram{code}, nil
}

// firstCall finds a use of one of names in a syntax tree, for which gojq has no walker.
func firstCall(node reflect.Value, names []string) string {
	var children []reflect.Value
	switch node.Kind() {
	case reflect.Pointer:
		if call, ok := reflect.TypeAssert[*gojq.Func](node); ok && call != nil && slices.Contains(names, call.Name) {
			return call.Name
		}
		children = append(children, node.Elem())
	case reflect.Slice:
		for _, item := range node.Seq2() {
			children = append(children, item)
		}
	case reflect.Struct:
		for field, value := range node.Fields() {
			if field.IsExported() {
				children = append(children, value)
			}
		}
	default:
	}
	for _, child := range children {
		if name := firstCall(child, names); name != "" {
			return name
		}
	}
	return ""
}

// run requires exactly one result, and that is an object.
func (p *jqProgram) run(document string) (string, error) {
	budget := newJQBudget(len(document))
	defer budget.cancel(nil)

	source := gjson.Parse(document)
	outputs := p.code.RunWithContext(budget, jqValue(source))
	var results []any
	for len(results) < 2 {
		result, more := outputs.Next()
		if !more {
			break
		}
		if err, failed := result.(error); budget.Err() != nil {
			return "", context.Cause(budget)
		} else if failed {
			return "", fmt.Errorf("the jq program fails: %.200s", err.Error())
		}
		results = append(results, result)
	}
	switch {
	case len(results) == 0:
		return "", errors.New("the jq program gives no result; it must give one document for each")
	case len(results) > 1:
		return "", errors.New("the jq program gives several results; it must give one document for each")
	case gojq.TypeOf(results[0]) != "object":
		return "", fmt.Errorf("the jq program gives %s, not a document", gojq.Preview(results[0]))
	}
	if err := checkNoMetadata(results[0], source); err != nil {
		return "", err
	}
	w := jqWriter{limit: jqOutputBytes + jqGrowth*len(document)}
	err := w.write(results[0], source, 0)
	return string(w.out), err
}

func checkNoMetadata(result any, source gjson.Result) error {
	fields, _ := result.(map[string]any)
	for _, name := range metadataFields {
		if _, set := fields[name]; set && !source.Get(name).Exists() {
			return fmt.Errorf("the jq program sets %s; it sees only the document's own fields, and cannot change its id, routing or index", name)
		}
	}
	return nil
}

// jqValue keeps numbers as they are spelled, which gojq does too until it computes with one.
func jqValue(value gjson.Result) any {
	switch {
	case value.IsObject():
		object := map[string]any{}
		for key, member := range value.ForEach {
			object[key.Str] = jqValue(member)
		}
		return object
	case value.IsArray():
		array := []any{}
		for _, item := range value.ForEach {
			array = append(array, jqValue(item))
		}
		return array
	case value.Type == gjson.Number:
		return json.Number(value.Raw)
	}
	return value.Value()
}

// jqWriter spells a result like the document that it was made from: keys in their order with new ones after
// them, and unchanged strings with their escapes.
type jqWriter struct {
	out   []byte
	limit int
}

func (w *jqWriter) write(value any, was gjson.Result, depth int) error {
	if depth > jsontree.MaxDepth {
		return fmt.Errorf("%w of %d levels of nesting", ErrJQLimit, jsontree.MaxDepth)
	}
	var err error
	switch value := value.(type) {
	case map[string]any:
		err = w.writeObject(value, was, depth)
	case []any:
		err = w.writeArray(value, was, depth)
	default:
		err = w.writeScalar(value, was)
	}
	if err == nil && len(w.out) > w.limit {
		return fmt.Errorf("%w of %s of output for this document", ErrJQLimit, words.Bytes(int64(w.limit)))
	}
	return err
}

func (w *jqWriter) writeScalar(value any, was gjson.Result) error {
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return fmt.Errorf("the jq program gives the number %v, which JSON cannot hold", number)
	}
	if was.Type == gjson.String && value == was.Str {
		w.out = append(w.out, was.Raw...)
		return nil
	}
	spelled, err := gojq.Marshal(value)
	w.out = append(w.out, spelled...)
	return err
}

func (w *jqWriter) writeArray(array []any, was gjson.Result, depth int) error {
	earlier := was.Array()
	w.out = append(w.out, '[')
	for i, item := range array {
		var old gjson.Result
		if i < len(earlier) {
			old = earlier[i]
		}
		w.out = appendComma(w.out)
		if err := w.write(item, old, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *jqWriter) writeObject(object map[string]any, was gjson.Result, depth int) error {
	left := maps.Clone(object)
	w.out = append(w.out, '{')
	for key, old := range was.ForEach {
		if value, kept := left[key.Str]; kept && was.IsObject() {
			delete(left, key.Str)
			w.out = append(append(appendComma(w.out), key.Raw...), ':')
			if err := w.write(value, old, depth+1); err != nil {
				return err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(left)) {
		w.out = append(jsontree.AppendString(appendComma(w.out), key), ':')
		if err := w.write(left[key], gjson.Result{}, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}
