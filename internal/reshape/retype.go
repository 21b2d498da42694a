package reshape

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
)

// ValueKind groups the field types whose values are written alike.
type ValueKind int

// The kinds of value.
const (
	// Parsed values, such as dates and addresses, are copied as they are, and the server refuses what it cannot read.
	Parsed ValueKind = iota
	Text
	Whole
	Fraction
	Boolean
)

var (
	textTypes = []string{"keyword", "text", "match_only_text", "wildcard", "constant_keyword", "search_as_you_type"}
	// wholeBits has the width of each type of whole number.
	wholeBits = map[string]int{"byte": 8, "short": 16, "integer": 32, "long": 64, "unsigned_long": 64}
	// fractions has the bits of precision of each type, and the least and greatest magnitude that have it.
	fractions = map[string]struct {
		precision   uint
		least, most float64
	}{
		"half_float":   {11, 0x1p-14, 65504},
		"float":        {24, 0x1p-126, math.MaxFloat32},
		"double":       {53, 0x1p-1022, math.MaxFloat64},
		"scaled_float": {53, 0, math.MaxInt64}, // the bounds are for the value times its scaling factor
	}
)

// KindOf is the kind of value that a field type takes.
func KindOf(typeName string) ValueKind {
	switch {
	case slices.Contains(textTypes, typeName):
		return Text
	case wholeBits[typeName] > 0:
		return Whole
	case fractions[typeName].precision > 0:
		return Fraction
	case typeName == "boolean":
		return Boolean
	}
	return Parsed
}

// convertField gives each value of a document's field the form of its definition's type. It refuses a value
// that the server would cut, wrap or drop without a word. Null stays null.
func convertField(document, path string, definition *jsontree.Node) (string, error) {
	typeName := definition.Get("type").Text()
	if KindOf(typeName) == Parsed {
		return document, nil
	}
	return editField(document, path, func(value string, below bool) (string, error) {
		if below { // another field under subobjects: false; anywhere else the server refuses it
			return value, nil
		}
		return editEach(value, func(raw string) (string, error) {
			converted, err := convertValue(gjson.Parse(raw), definition)
			if err != nil {
				return "", fmt.Errorf("%s is %.60s, which cannot become %s: %w", path, raw, typeName, err)
			}
			return converted, nil
		})
	})
}

func convertValue(value gjson.Result, definition *jsontree.Node) (string, error) {
	spelled, typeName := value.Raw, definition.Get("type").Text()
	if value.Type == gjson.String {
		spelled = value.Str
	}
	switch kind := KindOf(typeName); {
	case value.Type == gjson.Null, kind == Text && value.Type == gjson.String:
		return value.Raw, nil
	case value.Type == gjson.JSON:
		return "", errors.New("it is an object")
	case kind == Text:
		return `"` + spelled + `"`, nil
	case kind == Boolean && (spelled == "true" || spelled == "1"):
		return "true", nil
	case kind == Boolean && (spelled == "false" || spelled == "0"):
		return "false", nil
	case kind == Boolean:
		return "", errors.New("it is not true, false, 1 or 0")
	case value.Type == gjson.True:
		return "1", nil
	case value.Type == gjson.False:
		return "0", nil
	}
	number, err := parseNumber(spelled)
	switch {
	case err != nil:
		return "", err
	case KindOf(typeName) == Whole:
		return wholeNumber(number, typeName)
	}
	return spelled, checkFraction(number, definition)
}

// parseNumber takes only JSON's spelling, so that the zeros of a postcode such as "01234" are not lost.
func parseNumber(spelled string) (*big.Rat, error) {
	const mostDigits = 1000 // of a number, and that its exponent stands for
	if value := jsontext.Value(spelled); value.Kind() != '0' || !value.IsValid() || strings.TrimSpace(spelled) != spelled {
		return nil, errors.New("it is not a plain number")
	}
	_, exponent, _ := strings.Cut(strings.ToLower(spelled), "e")
	if power, _ := strconv.Atoi(exponent); len(spelled) > mostDigits || power > mostDigits || power < -mostDigits { // Atoi saturates
		return nil, errOutOfRange
	}
	number, _ := new(big.Rat).SetString(spelled)
	return number, nil
}

var errOutOfRange = errors.New("it is out of range")

func wholeNumber(number *big.Rat, typeName string) (string, error) {
	whole, bits := number.Num(), wholeBits[typeName]
	fits := whole.IsInt64() && whole.Int64()>>(bits-1) == whole.Int64()>>63
	if typeName == "unsigned_long" {
		fits = whole.IsUint64()
	}
	switch {
	case !number.IsInt():
		return "", errors.New("it is not a whole number")
	case !fits:
		return "", errOutOfRange
	}
	return whole.String(), nil
}

// checkFraction lets the index round a fraction, as that is what its type is for, and the document keeps the
// digits. A whole number may be an id, so it must come back as it went in.
func checkFraction(number *big.Rat, definition *jsontree.Node) error {
	limits := fractions[definition.Get("type").Text()]
	indexed := new(big.Rat).Set(number)
	if factor, scaled := new(big.Rat).SetString(definition.Get("scaling_factor").Text()); scaled {
		indexed.Mul(indexed, factor)
	}
	rounded := new(big.Float).SetPrec(limits.precision).SetRat(indexed)
	if size, _ := new(big.Float).Abs(rounded).Float64(); size > limits.most || size < limits.least && number.Sign() != 0 {
		return errOutOfRange
	}
	if number.IsInt() && rounded.Acc() != big.Exact {
		if shown, _ := new(big.Rat).SetString(rounded.Text('g', -1)); shown.Cmp(indexed) != 0 {
			return errors.New("it has more digits than that type holds")
		}
	}
	return nil
}

// Narrows reports whether a field of one type can hold a value that cannot be converted to another.
func Narrows(from, to string) bool {
	switch have, want := KindOf(from), KindOf(to); {
	case from == to, want == Text && have != Parsed, have == Boolean && want != Parsed:
		return false
	case have == Whole && want == Whole:
		return wholeBits[from] >= wholeBits[to] || to == "unsigned_long"
	case have == Whole && want == Fraction:
		return to == "scaled_float" || wholeBits[from] > int(fractions[to].precision)
	case have == Fraction && to == "double":
		return false
	}
	return KindOf(to) != Text || !slices.Contains([]string{"date", "date_nanos", "ip", "version"}, from)
}

// ConvertedValue is one value, such as a null_value, in the form of a definition's type; nil if it has none there.
func ConvertedValue(value, definition *jsontree.Node) *jsontree.Node {
	if KindOf(definition.Get("type").Text()) == Parsed {
		return value
	}
	spelled, err := convertValue(gjson.Parse(value.String()), definition)
	if err != nil {
		return nil
	}
	converted, _ := jsontree.Parse([]byte(spelled)) // convertValue writes JSON
	return converted
}
