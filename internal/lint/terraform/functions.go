package terraform

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"gopkg.in/yaml.v3"

	"esctl/internal/jsontree"
)

// allFunctions are those of Terraform's functions that templates are built with.
func (s *scope) allFunctions() map[string]function.Function {
	all := map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "can": tryfunc.CanFunc, "ceil": stdlib.CeilFunc, "chomp": stdlib.ChompFunc,
		"coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc,
		"contains": stdlib.ContainsFunc, "csvdecode": stdlib.CSVDecodeFunc, "distinct": stdlib.DistinctFunc,
		"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "floor": stdlib.FloorFunc, "format": bounded(stdlib.FormatFunc),
		"formatlist": bounded(stdlib.FormatListFunc), "join": bounded(stdlib.JoinFunc),
		"jsonencode": stdlib.JSONEncodeFunc, "keys": stdlib.KeysFunc, "lower": stdlib.LowerFunc, "max": stdlib.MaxFunc,
		"merge": stdlib.MergeFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "range": stdlib.RangeFunc,
		"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "reverse": stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
		"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc,
		"title": stdlib.TitleFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
		"trimsuffix": stdlib.TrimSuffixFunc, "try": tryfunc.TryFunc, "upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc,
		"yamlencode": ctyyaml.YAMLEncodeFunc, "zipmap": stdlib.ZipmapFunc,

		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),

		"abspath":     ofTexts(1, func(a []string) (cty.Value, error) { return cty.StringVal(a[0]), nil }), // only ever read again
		"basename":    ofTexts(1, func(a []string) (cty.Value, error) { return cty.StringVal(path.Base(a[0])), nil }),
		"dirname":     ofTexts(1, func(a []string) (cty.Value, error) { return cty.StringVal(path.Dir(a[0])), nil }),
		"startswith":  ofTexts(2, func(a []string) (cty.Value, error) { return cty.BoolVal(strings.HasPrefix(a[0], a[1])), nil }),
		"endswith":    ofTexts(2, func(a []string) (cty.Value, error) { return cty.BoolVal(strings.HasSuffix(a[0], a[1])), nil }),
		"strcontains": ofTexts(2, func(a []string) (cty.Value, error) { return cty.BoolVal(strings.Contains(a[0], a[1])), nil }),
		"replace":     ofTexts(3, replace),
		"jsondecode":  ofTexts(1, jsonDecode),
		"yamldecode":  ofTexts(1, yamlDecode),
		"file":        ofTexts(1, s.file),
		"fileexists":  ofTexts(1, s.fileExists),
		"fileset":     ofTexts(2, s.fileSet),

		"coalesce": ofValues(1, coalesce), "length": ofValues(1, length), "lookup": ofValues(2, lookup),
	}
	inFiles := maps.Clone(all) // a template file cannot call templatefile, so none can call itself
	all["templatefile"] = ofValues(2, func(args []cty.Value) (cty.Value, error) { return s.templateFile(args, inFiles) })
	return all
}

// standIns gives an unknown value to each function in expr that esctl lacks. An error would not do,
// as try would take it for Terraform's own and go on to its next argument.
func (s *scope) standIns(expr hclsyntax.Expression) (functions map[string]function.Function, fault *Fault) {
	functions = map[string]function.Function{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics { // the visit gives none
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			if _, known := s.functions[call.Name]; !known {
				functions[call.Name] = ofValues(0, func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })
				fault = faultAt(call.NameRange, "esctl does not have the function %s", call.Name)
			}
		}
		return nil
	})
	return functions, fault
}

func ofTexts(count int, do func([]string) (cty.Value, error)) function.Function {
	spec := &function.Spec{Type: function.StaticReturnType(cty.DynamicPseudoType), Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		texts := make([]string, count)
		for i, arg := range args {
			texts[i] = arg.AsString()
		}
		return do(texts)
	}}
	for range count {
		spec.Params = append(spec.Params, function.Parameter{Name: "text", Type: cty.String})
	}
	return function.New(spec)
}

func ofValues(least int, do func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) < least {
				return cty.NilVal, errors.New("it has too few arguments")
			}
			return do(args)
		},
	})
}

func replace(args []string) (cty.Value, error) {
	text, old, with := cty.StringVal(args[0]), args[1], cty.StringVal(args[2])
	if len(args[0])*len(args[2]) > 64*maxFileBytes {
		return cty.NilVal, errors.New("its texts are too long")
	}
	if len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
		return stdlib.RegexReplace(text, cty.StringVal(old[1:len(old)-1]), with)
	}
	return stdlib.Replace(text, cty.StringVal(old), with)
}

func coalesce(args []cty.Value) (cty.Value, error) {
	for _, arg := range args {
		if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
			return arg, nil
		}
	}
	return cty.NilVal, errors.New("all of its arguments are null or empty")
}

func length(args []cty.Value) (cty.Value, error) {
	switch value := args[0]; {
	case value.Type() == cty.String:
		return stdlib.Strlen(value)
	case !value.IsNull() && value.CanIterateElements():
		return cty.NumberIntVal(int64(value.LengthInt())), nil
	}
	return cty.NilVal, errors.New("its argument is no text or collection")
}

func lookup(args []cty.Value) (cty.Value, error) {
	value, diagnostics := hcl.Index(args[0], args[1], nil)
	switch {
	case !diagnostics.HasErrors():
		return value, nil
	case len(args) > 2:
		return args[2], nil
	}
	return cty.NilVal, errors.New("the key is not there")
}

// jsonDecode first reads the text as other JSON is read, which bounds its nesting.
func jsonDecode(args []string) (cty.Value, error) {
	if _, err := jsontree.Parse([]byte(args[0])); err != nil {
		return cty.NilVal, err
	}
	return stdlib.JSONDecode(cty.StringVal(args[0]))
}

// yamlDecode first reads the text as other YAML is read, which bounds how far its aliases expand.
func yamlDecode(args []string) (cty.Value, error) {
	var tree jsontree.Node
	if err := yaml.Unmarshal([]byte(args[0]), &tree); err != nil {
		return cty.NilVal, err
	}
	return ctyyaml.YAMLDecodeFunc.Call([]cty.Value{cty.StringVal(args[0])})
}

func (s *scope) pathOf(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.root, name)
}

func (s *scope) readText(name string) (*sourceText, error) {
	text, err := s.reader.readFile(s.pathOf(name))
	if err == nil && s.mayHoldSecrets(s.pathOf(name)) {
		err = errors.New(s.pathOf(name) + " is not used, as hidden files, state and variable files may hold secrets")
	} else if err == nil && !s.reader.spend(1+len(text)/100) {
		err = errors.New(tooMuchWork)
	}
	return &sourceText{file: s.pathOf(name), Embedded: jsontree.Embedded{Text: string(text), Written: string(text), Start: position(hcl.InitialPos)}}, err
}

func (s *scope) remember(source *sourceText) cty.Value {
	value := cty.StringVal(source.Text)
	s.texts[value.AsString()] = source // cty may have normalised it
	return value
}

func (s *scope) file(args []string) (cty.Value, error) {
	source, err := s.readText(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	return s.remember(source), nil
}

func (s *scope) fileExists(args []string) (cty.Value, error) {
	_, err := os.Stat(s.pathOf(args[0]))
	return cty.BoolVal(err == nil && s.reader.allows(s.pathOf(args[0]))), nil
}

func (s *scope) fileSet(args []string) (cty.Value, error) {
	base, pattern := doublestar.SplitPattern(path.Clean(args[1]))
	folder := filepath.Join(s.pathOf(args[0]), base)
	if !s.reader.allows(folder) {
		return cty.NilVal, errors.New(folder + " is outside the repository, so it is not read")
	}
	var names []cty.Value
	err := doublestar.GlobWalk(os.DirFS(folder), pattern, func(name string, _ fs.DirEntry) error {
		names = append(names, cty.StringVal(path.Join(base, name)))
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if len(names) == 0 {
		return cty.SetValEmpty(cty.String), err
	}
	return cty.SetVal(names), err
}

func (s *scope) templateFile(args []cty.Value, functions map[string]function.Function) (cty.Value, error) {
	source, err := s.readText(textOf(args[0]))
	if err != nil {
		return cty.NilVal, err
	}
	s.reader.Used[source.file] = true // its placeholders are Terraform's to fill, even if that fails
	if fault := tooDeep(source.file, []byte(source.Text), hclsyntax.LexTemplate); fault != nil {
		return cty.NilVal, fault
	}
	expr, diagnostics := hclsyntax.ParseTemplate([]byte(source.Text), source.file, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.NilVal, diagnostics
	}
	if kind := args[1].Type(); args[1].IsNull() || !kind.IsObjectType() && !kind.IsMapType() {
		return cty.NilVal, errors.New("its variables must be a map")
	}
	s.reader.meter(expr)
	value, diagnostics := expr.Value(&hcl.EvalContext{Variables: args[1].AsValueMap(), Functions: functions})
	if diagnostics.HasErrors() {
		return cty.NilVal, diagnostics
	}
	if source.Text = textOf(value); source.Text == "" {
		return value, nil
	}
	return s.remember(source), nil
}
