package terraform

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"esctl/internal/words"
)

// scope is one use of a module: the values of its names, worked out when they are first needed.
type scope struct {
	*module
	reader    *reader
	root      string             // the folder that Terraform runs in
	arguments map[string]binding // of variables
	known     map[string]result  // by address, such as local.name
	functions map[string]function.Function
	texts     map[string]*sourceText // the files that were read, by their content

	loops  map[string]binding // each, count, and the names of dynamic blocks
	unused bool               // its count is 0, or its for_each is empty
}

// binding is an expression with its scope, or a plain value.
type binding struct {
	expr  hclsyntax.Expression
	scope *scope
	result
}

// result is a value, and why it is not wholly known if it is not.
type result struct {
	value cty.Value
	fault *Fault
}

func unknown(fault *Fault) result { return result{cty.DynamicVal, fault} }

func (b binding) evaluate() result {
	if b.value.Type() == cty.NilType {
		return b.scope.evaluate(b.expr)
	}
	return b.result
}

func (r *reader) newScope(m *module, root string, texts map[string]*sourceText) *scope {
	s := &scope{module: m, reader: r, root: root, arguments: map[string]binding{}, known: map[string]result{}, texts: texts}
	s.functions = s.allFunctions()
	return s
}

// rootScope takes the variables from the files that Terraform loads by itself, and then from Options.
func (r *reader) rootScope(m *module) *scope {
	s := r.newScope(m, m.folder, map[string]*sourceText{})
	for _, pattern := range []string{"terraform.tfvars{,.json}", "*.auto.tfvars{,.json}"} {
		names, _ := doublestar.Glob(os.DirFS(m.folder), pattern) // the patterns are valid
		for _, name := range slices.Sorted(slices.Values(names)) {
			if fault := s.setVariables(filepath.Join(m.folder, name)); fault != nil {
				r.fail(fault)
			}
		}
	}
	for name, text := range r.Vars {
		value := cty.StringVal(text)
		if expr, bad := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); bad == nil && strings.IndexAny(text, "[{") == 0 && !s.typeOf(name).Equals(cty.String) {
			value, _ = expr.Value(nil)
		}
		s.arguments[name] = binding{result: result{value: value}}
	}
	return s
}

func (s *scope) setVariables(path string) *Fault {
	start := hcl.Range{Filename: path, Start: hcl.InitialPos}
	text, err := s.reader.readFile(path)
	if err != nil {
		return faultAt(start, "%v", err)
	}
	s.sources[path] = text
	if filepath.Ext(path) == ".json" {
		values, err := jsonDecode([]string{string(text)})
		if err != nil || !values.Type().IsObjectType() {
			return faultAt(start, "it is not a JSON object")
		}
		for name, value := range values.AsValueMap() {
			s.arguments[name] = binding{result: result{value: value}}
		}
		return nil
	}
	body, fault := s.reader.parse(path, text)
	if fault != nil {
		return fault
	}
	for name, attribute := range body.Attributes {
		s.arguments[name] = binding{expr: attribute.Expr, scope: s}
	}
	return nil
}

func (s *scope) typeOf(variable string) cty.Type {
	wanted, _ := s.constraint(variable)
	return wanted
}

func (s *scope) constraint(variable string) (cty.Type, *typeexpr.Defaults) {
	if block := s.variables[variable]; block != nil && block.Body.Attributes["type"] != nil {
		if wanted, defaults, bad := typeexpr.TypeConstraintWithDefaults(block.Body.Attributes["type"].Expr); !bad.HasErrors() {
			return wanted, defaults
		}
	}
	return cty.DynamicPseudoType, nil
}

// call is the scope of a module that s calls.
func (s *scope) call(block *hclsyntax.Block, callee *module) *scope {
	inner := s.reader.newScope(callee, s.root, s.texts)
	inner.unused = s.unused
	for name, attribute := range block.Body.Attributes {
		inner.arguments[name] = binding{expr: attribute.Expr, scope: s}
	}
	return inner
}

// with is s inside a loop.
func (s *scope) with(name string, value binding) *scope {
	inner := *s
	inner.loops = map[string]binding{}
	maps.Copy(inner.loops, s.loops)
	inner.loops[name] = value
	return &inner
}

// outside is s without the loops that it is in.
func (s *scope) outside() *scope {
	outer := *s
	outer.loops = nil
	return &outer
}

// instances gives a scope for each instance of a resource or module. One that has no instances still
// gets a scope, as its template is in the file all the same.
func (s *scope) instances(body *hclsyntax.Body) (scopes []*scope) {
	if each := body.Attributes["for_each"]; each != nil {
		if scopes = s.each("each", each.Expr); len(scopes) == 0 {
			fault := faultAt(each.Expr.Range(), "its for_each is empty with the variables that are set")
			fault.Fix = "# Give the variables behind it a value:\n--var NAME=VALUE"
			scopes = []*scope{s.with("each", binding{result: unknown(fault)})}
			scopes[0].unused = true
		}
		return scopes
	}
	if body.Attributes["count"] == nil {
		return []*scope{s}
	}
	count := int64(1)
	if value, err := convert.Convert(s.evaluate(body.Attributes["count"].Expr).value, cty.Number); err == nil && value.IsKnown() && !value.IsNull() {
		count, _ = value.AsBigFloat().Int64()
	}
	for i := int64(0); i == 0 || i < count && s.reader.spend(100); i++ {
		scopes = append(scopes, s.with("count", binding{result: result{value: cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(i)})}}))
		scopes[i].unused = s.unused || count < 1
	}
	return scopes
}

// each gives a scope for each item of a collection, or one in which the item is unknown.
func (s *scope) each(name string, over hclsyntax.Expression) (scopes []*scope) {
	all := s.evaluate(over)
	if !all.value.IsKnown() || !all.value.IsNull() && !all.value.CanIterateElements() {
		return []*scope{s.with(name, binding{result: unknown(cmp.Or(all.fault, faultAt(over.Range(), "its for_each is not a collection")))})}
	}
	if all.value.IsNull() {
		return nil
	}
	for items := all.value.ElementIterator(); items.Next(); {
		key, value := items.Element()
		item := cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})
		scopes = append(scopes, s.with(name, binding{over, s, result{item, all.fault}}))
	}
	return scopes
}

// evaluate works out an expression, after the names that it uses.
func (s *scope) evaluate(expr hclsyntax.Expression) result {
	standIns, fault := s.standIns(expr)
	names, values := map[string]map[string]cty.Value{}, map[string]cty.Value{}
	for _, traversal := range expr.Variables() {
		root, name := traversal.RootName(), stepName(traversal, 1)
		found := s.lookUp(traversal)
		if _, inLoop := s.loops[root]; inLoop || name == "" {
			values[root] = found.value
		} else if names[root] == nil {
			names[root] = map[string]cty.Value{name: found.value}
		} else {
			names[root][name] = found.value
		}
		fault = cmp.Or(fault, found.fault)
	}
	for root, members := range names {
		values[root] = cty.ObjectVal(members)
	}
	context := (&hcl.EvalContext{Functions: s.functions}).NewChild()
	context.Variables, context.Functions = values, standIns
	value, diagnostics := expr.Value(context)
	switch {
	case !s.reader.affords(value):
		return unknown(faultAt(expr.Range(), tooMuchWork))
	case diagnostics.HasErrors():
		return unknown(faultOf(diagnostics, expr.Range()))
	case value.IsWhollyKnown():
		return result{value: value}
	}
	return result{value, cmp.Or(fault, faultAt(expr.Range(), "this value is known only when Terraform runs"))}
}

// stepName is one of the names in a reference such as local.tags["team"], or "".
func stepName(traversal hcl.Traversal, at int) string {
	if at < len(traversal) {
		switch step := traversal[at].(type) {
		case hcl.TraverseAttr:
			return step.Name
		case hcl.TraverseIndex:
			return textOf(step.Key)
		}
	}
	return ""
}

func textOf(value cty.Value) string {
	if !value.Type().Equals(cty.String) || !value.IsKnown() || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// lookUp gives the value of a reference's first two names.
func (s *scope) lookUp(traversal hcl.Traversal) result {
	root, name := traversal.RootName(), stepName(traversal, 1)
	if loop, inLoop := s.loops[root]; inLoop {
		return loop.result
	}
	address := root + "." + name
	if found, known := s.known[address]; known {
		return found
	}
	s.known[address] = unknown(faultAt(traversal.SourceRange(), "%s refers to itself", address))
	found := unknown(faultAt(traversal.SourceRange(), "%s is known only when Terraform runs", address))
	switch {
	case root == "var":
		found = s.variable(name, traversal.SourceRange())
	case root == "local" && s.locals[name] != nil:
		found = s.outside().evaluate(s.locals[name])
	case address == "path.module":
		folder, _ := filepath.Rel(s.root, s.folder) // both come from one argument
		found = result{value: cty.StringVal(filepath.ToSlash(folder))}
	case root == "path":
		found = result{value: cty.StringVal(".")}
	case address == "terraform.workspace":
		found = result{value: cty.StringVal("default")}
	default:
		if at := slices.IndexFunc(s.resources, func(b *hclsyntax.Block) bool { return b.Labels[0] == root && b.Labels[1] == name }); at >= 0 {
			found = s.outside().reference(s.resources[at].Body)
		}
	}
	s.known[address] = found
	return found
}

// source is where a variable gets its value.
func (s *scope) source(variable string) (binding, bool) {
	if argument, given := s.arguments[variable]; given {
		return argument, true
	}
	if block := s.variables[variable]; block != nil && block.Body.Attributes["default"] != nil {
		return binding{expr: block.Body.Attributes["default"].Expr, scope: s.outside()}, true
	}
	return binding{}, false
}

func (s *scope) variable(name string, use hcl.Range) result {
	source, set := s.source(name)
	if !set {
		flag := words.Command("--var", name+"=VALUE")
		fault := faultAt(use, "nothing sets var.%s; pass %s", name, flag)
		fault.Fix = flag
		return unknown(fault)
	}
	found := source.evaluate()
	wanted, defaults := s.constraint(name)
	if defaults != nil && !found.value.IsNull() {
		found.value = defaults.Apply(found.value)
	}
	if converted, err := convert.Convert(found.value, wanted); err == nil {
		found.value = converted
	}
	return found
}

// reference is a resource as other resources see it. Only its name is of use to them.
func (s *scope) reference(body *hclsyntax.Body) (found result) {
	var list []cty.Value
	byKey := map[string]cty.Value{}
	for _, instance := range s.instances(body) {
		name := result{value: cty.DynamicVal}
		if attribute := cmp.Or(body.Attributes["name"], body.Attributes["policy_id"]); attribute != nil {
			name = instance.evaluate(attribute.Expr)
		}
		value := cty.ObjectVal(map[string]cty.Value{"name": name.value, "policy_id": name.value, "id": name.value})
		switch each, inLoop := instance.loops["each"]; {
		case instance.unused && !s.unused:
			continue
		case inLoop && !each.value.IsKnown():
			return each.result
		case inLoop:
			byKey[textOf(each.value.GetAttr("key"))] = value
		}
		list, found.fault = append(list, value), cmp.Or(found.fault, name.fault)
	}
	switch {
	case body.Attributes["for_each"] != nil:
		found.value = cty.ObjectVal(byKey)
	case body.Attributes["count"] != nil:
		found.value = cty.TupleVal(list)
	default:
		found.value = list[0]
	}
	return found
}
