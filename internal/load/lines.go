package load

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/export"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// maxLineBytes is the most that the engines take in one request, unless told otherwise.
const maxLineBytes = 100 << 20

// line is the text of one document, and its place in the file.
type line struct {
	number int64
	text   string
}

// eachLine visits the lines that hold something. It leaves out comments, and the brackets and commas
// of the JSON array that old releases of elasticdump wrote.
func eachLine(file io.Reader, visit func(number int64, text []byte) error) error {
	scanner, number := bufio.NewScanner(file), int64(0)
	scanner.Buffer(make([]byte, 1<<20), maxLineBytes)
	for scanner.Scan() {
		number++
		text := bytes.Trim(scanner.Bytes(), " \t\r,[]")
		if bytes.HasSuffix(text, []byte(export.Incomplete)) {
			return fmt.Errorf("the export that wrote it failed at line %s; export again", words.Number(number))
		}
		if len(text) == 0 || text[0] == '#' || bytes.HasPrefix(text, []byte("//")) {
			continue
		}
		if err := visit(number, text); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %s is longer than the limit of %s", words.Number(number+1), words.Bytes(maxLineBytes))
	} else if scanner.Err() != nil {
		return fmt.Errorf("it is damaged or cut short after line %s: %w", words.Number(number), scanner.Err())
	}
	return nil
}

// parse reads a search hit. One without a version gets the first.
func parse(text string) (doc stored.Doc, err error) {
	if text[0] != '{' || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return doc, errors.New("it is not a JSON object on one line")
	}
	doc.Version = 1
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "_id":
			doc.ID = scalar(value)
		case "_routing", "routing":
			doc.Routing = scalar(value)
		case "fields": // where old servers put the routing
			doc.Routing = cmp.Or(doc.Routing, scalar(value.Get("_routing")))
		case "_version":
			if doc.Version, err = strconv.ParseInt(scalar(value), 10, 64); err != nil || doc.Version < 0 || doc.Version > maxVersion {
				err = fmt.Errorf("its _version, %.40s, is not a version", value.Raw)
			}
		case "_source":
			doc.Source = value.Raw
		}
		return err == nil
	})
	switch {
	case err != nil:
		return doc, err
	case doc.Source == "" || doc.Source[0] != '{':
		return doc, errors.New("it has no _source object")
	case doc.ID == "":
		return doc, errors.New("it has no _id")
	case len(doc.ID) > maxIDBytes:
		return stored.Doc{}, fmt.Errorf("its _id is longer than %d bytes", maxIDBytes)
	}
	return doc, nil
}

// Past these, the engines refuse the whole request and not just the one document.
const (
	maxIDBytes = 512
	maxVersion = 9_200_000_000_000_000_000
)

// scalar is the text of a string, or the digits of a number.
func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}
