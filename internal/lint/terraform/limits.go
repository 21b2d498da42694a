package terraform

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"esctl/internal/jsontree"
)

// maxWork bounds one module and those that it calls. A value costs 1, as do 100 bytes of text.
const maxWork = 3_000_000

// maxTextBytes ends texts that grow from call to call.
const maxTextBytes = 4 * maxFileBytes

const tooMuchWork = "its loops and values come to more than the limit of 3,000,000 steps"

// spend reports whether the budget covers some more work.
func (r *reader) spend(work int) bool {
	r.budget -= work
	return r.budget >= 0
}

// affords pays for a value as it would be written out, however much of it is shared in memory.
func (r *reader) affords(value cty.Value) bool {
	work := 1 + len(textOf(value))/100
	if len(textOf(value)) > maxTextBytes {
		work = maxWork
	} else if value.Type().Equals(cty.Number) && value.IsKnown() && !value.IsNull() {
		bits := min(max(value.AsBigFloat().MantExp(nil), -maxWork), maxWork) / 100
		work += bits * bits // it is written out digit by digit
	}
	if !r.spend(work) {
		return false
	}
	if value.IsKnown() && !value.IsNull() && value.CanIterateElements() {
		for items := value.ElementIterator(); items.Next(); {
			if _, item := items.Element(); !r.affords(item) {
				return false
			}
		}
	}
	return true
}

// bounded guards a function that repeats a text, once for each % in its first argument or each item of a list.
func bounded(repeating function.Function) function.Function {
	return ofValues(1, func(args []cty.Value) (cty.Value, error) {
		longest, items := 0, 1
		for _, arg := range args {
			if longest = max(longest, len(textOf(arg))); !arg.IsNull() && arg.CanIterateElements() {
				items = max(items, arg.LengthInt())
			}
		}
		if longest*max(strings.Count(textOf(args[0]), "%"), 1) > 4*maxTextBytes/items {
			return cty.NilVal, errors.New("its texts are too long")
		}
		return repeating.Call(args)
	})
}

// metered is an expression whose value is paid for.
type metered struct {
	*hclsyntax.ParenthesesExpr
	reader *reader
}

func (m metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if m.reader.budget >= 0 {
		if value, diagnostics := m.Expression.Value(ctx); m.reader.affords(value) {
			return value, diagnostics
		}
	}
	return cty.DynamicVal, nil
}

// meter makes each loop pay for what it runs over and for what it makes, and each call for the calls in its arguments.
func (r *reader) meter(root hclsyntax.Node) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics { // the visit gives none
		var parts []*hclsyntax.Expression
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			parts = append(parts, &node.CollExpr, &node.ValExpr)
		case *hclsyntax.FunctionCallExpr:
			for i, arg := range node.Args {
				if _, isCall := arg.(*hclsyntax.FunctionCallExpr); isCall && !slices.Contains([]string{"list", "map", "set", "optional"}, node.Name) { // those spell types
					parts = append(parts, &node.Args[i])
				}
			}
		}
		for _, part := range parts {
			*part = metered{&hclsyntax.ParenthesesExpr{Expression: *part, SrcRange: (*part).Range()}, r}
		}
		return nil
	})
}

// tooDeep refuses what would overflow the stack of the parser, which has no limit of its own.
func tooDeep(path string, text []byte, lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)) *Fault {
	tokens, _ := lex(text, path, hcl.InitialPos) // the parser reports these
	depth, operators := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenTemplateControl:
			depth, operators = depth+1, operators+1
		case hclsyntax.TokenNumberLit: // it would be written out digit by digit
			if at := bytes.IndexAny(token.Bytes, "eE"); at >= 0 && len(token.Bytes)-at > 5 {
				return faultAt(token.Range, "the number %.20s is too large", token.Bytes)
			}
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenSlash, hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr,
			hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			operators++
		}
		if depth > jsontree.MaxDepth || operators > 50*jsontree.MaxDepth {
			return faultAt(token.Range, "it is nested deeper than the limit of %d levels", jsontree.MaxDepth)
		}
	}
	return nil
}
