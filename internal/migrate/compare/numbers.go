package compare

import (
	"math"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
)

// sameScore allows for a few roundings of a 32-bit float.
func sameScore(a, b *jsontree.Node) bool {
	x, isNumber := sortNumber(a)
	y, isNumberToo := sortNumber(b)
	return isNumber && isNumberToo && closeTo(x, y, 1e-6)
}

// sameSortValue allows for what a change of type does to a sort value: the stand-in for a missing value
// is the type's extreme, and a float is spelled with more digits as a double.
func sameSortValue(a, b *jsontree.Node) bool {
	if a.String() == b.String() {
		return true
	}
	x, isNumber := sortNumber(a)
	y, isNumberToo := sortNumber(b)
	if !isNumber || !isNumberToo {
		return false
	}
	if isWhole(a) && isWhole(b) && !math.IsInf(x, 0) {
		return false
	}
	if math.IsInf(x, 0) || math.IsInf(y, 0) {
		return x == y
	}
	return closeTo(x, y, 1e-12) || float64(float32(x)) == y || float64(float32(y)) == x
}

func sortNumber(value *jsontree.Node) (float64, bool) {
	x, err := strconv.ParseFloat(value.Text(), 64)
	if x == math.MaxInt32 || x == math.MinInt32 || math.Abs(x) == 0x1p63 || math.Abs(x) == math.MaxFloat64 {
		x = math.Copysign(math.Inf(1), x)
	}
	return x, err == nil && (value.Is(jsontree.Number) || strings.HasSuffix(value.Text(), "Infinity"))
}

func isWhole(number *jsontree.Node) bool { return !strings.ContainsAny(number.Text(), ".eEI") }

func closeTo(x, y, tolerance float64) bool {
	return math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))
}

// sameValue compares two scalars in an aggregation's result. Whole numbers must be equal to the last digit.
func sameValue(a, b *jsontree.Node, tolerance float64) bool {
	if a.String() == b.String() {
		return true
	}
	if !a.Is(jsontree.Number) || !b.Is(jsontree.Number) || isWhole(a) && isWhole(b) {
		return false
	}
	x, _ := strconv.ParseFloat(a.Literal, 64) // the parser let only numbers through
	y, _ := strconv.ParseFloat(b.Literal, 64)
	return closeTo(x, y, tolerance) || math.Abs(x-y) <= min(tolerance, 1e-6)
}
