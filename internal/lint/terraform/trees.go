package terraform

import (
	"cmp"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"gopkg.in/yaml.v3"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Values lose their positions as they are evaluated. So a tree is first made from the value, and its
// nodes are then placed by following the expression back to where each part was written.

// sourceText is a string, and where it was written.
type sourceText struct {
	jsontree.Embedded
	file string

	tree      *jsontree.Node // see decode
	canonical string
}

// decode reads the text as jsondecode or yamldecode would. The tree is nil if neither can.
func (t *sourceText) decode() *jsontree.Node {
	if t.canonical == "" {
		var err error
		if t.tree, err = t.Parse(); err != nil {
			if t.tree = new(jsontree.Node); yaml.Unmarshal([]byte(t.Text), t.tree) != nil || t.Text != t.Written {
				t.tree = nil
			}
		}
		t.canonical = t.tree.Canonical()
	}
	return t.tree
}

// at is a place in any of the module's files, in the numbering of the template's lines.
func (b *builder) at(where hcl.Range) jsontree.Position {
	return b.in(where.Filename, position(where.Start))
}

func (b *builder) in(file string, pos jsontree.Position) jsontree.Position {
	if file == b.file {
		return pos
	}
	if _, known := b.included[file]; !known {
		b.included[file] = b.reader.lines[b.file]
		if count := len(b.includes); count > 0 {
			b.included[file] = b.includes[count-1].After + b.reader.lines[b.includes[count-1].File]
		}
		b.includes = append(b.includes, mapping.Include{File: file, After: b.included[file]})
	}
	pos.Line += b.included[file]
	return pos
}

func (b *builder) value(expr hclsyntax.Expression) (cty.Value, bool) {
	found := b.evaluate(expr)
	if found.fault != nil {
		fault := *found.fault
		b.fault = cmp.Or(b.fault, &fault)
	}
	return found.value, found.fault == nil && !found.value.IsNull()
}

// plain is the tree of an attribute's value.
func (b *builder) plain(expr hclsyntax.Expression) *jsontree.Node {
	value, ok := b.value(expr)
	if !ok {
		return nil
	}
	text, _ := stdlib.JSONEncode(value) // a known value always encodes
	return b.tree(textOf(text), expr)
}

// decoded is the tree of the JSON in an attribute's value.
func (b *builder) decoded(expr hclsyntax.Expression) *jsontree.Node {
	value, ok := b.value(expr)
	switch {
	case !ok:
		return nil
	case value.Type() != cty.String:
		return b.plain(expr)
	case strings.TrimSpace(value.AsString()) == "":
		return nil
	}
	source := b.texts[value.AsString()]
	if source == nil {
		source = follow(binding{expr: expr, scope: b.scope}, 0).literal()
	}
	if source == nil {
		return b.tree(value.AsString(), expr)
	}
	tree, err := source.Parse()
	if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
		b.reader.Used[source.file] = true
		b.fault = cmp.Or(b.fault, &Fault{File: source.file, Pos: syntax.Pos, Reason: "malformed JSON: " + syntax.Reason})
		return nil
	}
	tree.EachPosition(func(pos *jsontree.Position) { *pos = b.in(source.file, *pos) })
	return tree
}

func (b *builder) tree(text string, expr hclsyntax.Expression) *jsontree.Node {
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		b.fault = cmp.Or(b.fault, faultAt(expr.Range(), "its value is %v", err))
		return nil
	}
	b.placeAll(tree, b.at(expr.Range()))
	b.place(tree, binding{expr: expr, scope: b.scope}, 0)
	b.placeFromFiles(tree, 0)
	return tree
}

func (b *builder) placeAll(node *jsontree.Node, at jsontree.Position) {
	node.EachPosition(func(pos *jsontree.Position) { *pos = at })
}

// maxSteps bounds how many names and calls are followed from one value.
const maxSteps = 50

// follow goes from an expression to the one that it stands for, as far as that can be told.
func follow(from binding, steps int) binding {
	next := binding{scope: from.scope}
	switch expr := from.expr.(type) {
	case metered:
		next.expr = expr.Expression
	case *hclsyntax.ParenthesesExpr:
		next.expr = expr.Expression
	case *hclsyntax.TemplateWrapExpr:
		next.expr = expr.Wrapped
	case *hclsyntax.ConditionalExpr:
		if next.expr = expr.FalseResult; from.scope.evaluate(expr.Condition).value.RawEquals(cty.True) {
			next.expr = expr.TrueResult
		}
	case *hclsyntax.IndexExpr:
		next = member(binding{expr: expr.Collection, scope: from.scope}, textOf(from.scope.evaluate(expr.Key).value), steps+1)
	case *hclsyntax.ScopeTraversalExpr:
		next = from.scope.definition(expr.Traversal)
		for i := 2; i < len(expr.Traversal) && steps < maxSteps; i++ {
			next = member(next, stepName(expr.Traversal, i), steps+1)
		}
	}
	if next.expr == nil || steps > maxSteps {
		return from
	}
	return follow(next, steps+1)
}

// definition is where the first two names of a reference get their value.
func (s *scope) definition(traversal hcl.Traversal) (found binding) {
	root, name := traversal.RootName(), stepName(traversal, 1)
	switch loop, inLoop := s.loops[root]; {
	case inLoop && name == "value" && loop.expr != nil:
		return member(loop, textOf(loop.value.GetAttr("key")), 0)
	case root == "local":
		return binding{expr: s.locals[name], scope: s.outside()}
	case root == "var":
		found, _ = s.source(name)
	}
	return found
}

func member(object binding, key string, steps int) binding {
	object = follow(object, steps)
	if written, ok := object.expr.(*hclsyntax.ObjectConsExpr); ok {
		for _, item := range written.Items {
			if textOf(object.scope.evaluate(item.KeyExpr).value) == key {
				return binding{expr: item.ValueExpr, scope: object.scope}
			}
		}
	}
	return binding{}
}

// literal is the string or heredoc that an expression is, or nil.
func (from binding) literal() *sourceText {
	expr, ok := from.expr.(*hclsyntax.TemplateExpr)
	if !ok {
		return nil
	}
	where := expr.Range()
	source := &sourceText{file: where.Filename, Embedded: jsontree.Embedded{
		Text: textOf(from.evaluate().value), Written: string(where.SliceBytes(from.scope.sources[where.Filename])), Start: position(where.Start),
	}}
	if _, lines, found := strings.Cut(source.Written, "\n"); found && strings.HasPrefix(source.Written, "<<") {
		source.Written, source.Start = lines, jsontree.Position{Line: source.Start.Line + 1, Column: 1}
	}
	return source
}

func (b *builder) place(node *jsontree.Node, from binding, steps int) {
	if steps > maxSteps || !b.reader.spend(1) {
		return
	}
	from = follow(from, 0)
	part := func(expr hclsyntax.Expression) binding { return binding{expr: expr, scope: from.scope} }
	placeChild := func(child *jsontree.Node, expr hclsyntax.Expression) {
		b.placeAll(child, b.at(expr.Range()))
		b.place(child, part(expr), 0)
	}
	switch expr := from.expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		node.Pos = b.at(expr.Range())
		members := map[string]*jsontree.Member{}
		for i, m := range node.Members {
			members[m.Key] = &node.Members[i]
		}
		for _, item := range expr.Items {
			if m := members[textOf(from.scope.evaluate(item.KeyExpr).value)]; m != nil {
				m.Pos = b.at(item.KeyExpr.Range())
				placeChild(m.Value, item.ValueExpr)
			}
		}
	case *hclsyntax.TupleConsExpr:
		for i := 0; len(expr.Exprs) == len(node.Items) && i < len(node.Items); i++ {
			placeChild(node.Items[i], expr.Exprs[i])
		}
	case *hclsyntax.ForExpr:
		made := from.evaluate().value.Type() // after a merge, node has other members too
		for _, m := range node.Members {
			if !made.IsObjectType() || made.HasAttribute(m.Key) {
				placeChild(m.Value, expr.ValExpr)
			}
		}
		for _, item := range node.Items {
			placeChild(item, expr.ValExpr)
		}
	case *hclsyntax.FunctionCallExpr:
		b.placeCall(node, from, expr, steps)
	case *hclsyntax.TemplateExpr:
		if source := from.literal(); node.Len() > 0 && source.decode() != nil {
			b.copyPositions(node, source.tree, source.file)
		}
	}
}

// placeCall takes a function's result to be made of its first argument or, for merge, of all.
func (b *builder) placeCall(node *jsontree.Node, from binding, call *hclsyntax.FunctionCallExpr, steps int) {
	args := call.Args
	switch call.Name {
	case "file", "templatefile":
		if source := b.texts[textOf(from.evaluate().value)]; source != nil && source.decode() != nil {
			b.copyPositions(node, source.tree, source.file)
		}
		return
	case "merge":
	default:
		args = args[:min(len(args), 1)]
	}
	for _, arg := range args {
		b.place(node, binding{expr: arg, scope: from.scope}, steps+1)
	}
}

// placeFromFiles finds the upper parts of a tree that are the content of a file, however they got there.
func (b *builder) placeFromFiles(node *jsontree.Node, depth int) {
	if len(b.texts) == 0 || len(node.Members) == 0 || depth > 3 {
		return
	}
	canonical := node.Canonical()
	var found *sourceText
	for _, source := range b.texts {
		if source.decode() != nil && source.canonical == canonical && (found == nil || source.file < found.file) {
			found = source
		}
	}
	if found != nil {
		b.copyPositions(node, found.tree, found.file)
		return
	}
	for _, m := range node.Members {
		b.placeFromFiles(m.Value, depth+1)
	}
}

func (b *builder) copyPositions(node, written *jsontree.Node, file string) {
	node.Pos = b.in(file, written.Pos)
	for i := range min(len(node.Items), len(written.Items)) {
		b.copyPositions(node.Items[i], written.Items[i], file)
	}
	members := map[string]jsontree.Member{}
	for _, m := range written.Members {
		members[m.Key] = m
	}
	for i, m := range node.Members {
		if original, found := members[m.Key]; found {
			node.Members[i].Pos = b.in(file, original.Pos)
			b.copyPositions(m.Value, original.Value, file)
		}
	}
}
