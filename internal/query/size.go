package query

import (
	"fmt"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// MaxValues is the most values in a search that is read. The engines take 65,536 in one terms clause.
const MaxValues = 250_000

// CheckSize refuses a search whose tree would take too much memory, without building it.
func CheckSize(body string) error {
	if len(body) <= MaxValues {
		return nil
	}
	values := 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			i = jsontree.ValueEnd(body, i) - 1
		case '{', '[', ',':
			if values++; values > MaxValues {
				return fmt.Errorf("the search has more than the limit of %s values", words.Number(MaxValues))
			}
		}
	}
	return nil
}
