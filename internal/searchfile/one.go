package searchfile

import (
	"context"
	"errors"
	"fmt"
	"io"

	"esctl/internal/input"
)

// ErrSeveral is wrapped by the error for a file that holds more than the one search that is needed.
var ErrSeveral = errors.New("holds more than one search")

// One reads a file that holds a single search.
func One(ctx context.Context, path string, stdin io.Reader) (one Search, err error) {
	warning, err := File{Path: path}.Read(ctx, stdin, func(s Search) error {
		if one.Body != nil {
			return fmt.Errorf("%s %w; the second is on line %d", input.Name(path), ErrSeveral, s.Line)
		}
		one = s
		return nil
	})
	if err == nil && warning != "" {
		err = errors.New(warning)
	}
	return one, err
}
