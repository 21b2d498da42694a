package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"esctl/internal/input"
)

// FormatVersion is the newest capture format. Keys may be added without raising it.
const FormatVersion = 1

// version comes first in a file, so that a newer one is refused before its content can confuse.
type version int

func (v *version) UnmarshalJSON(data []byte) error {
	n, err := strconv.Atoi(string(data))
	if n > FormatVersion {
		return refusal(fmt.Sprintf("it is a capture of format %d, and this esctl reads up to %d; upgrade esctl", n, FormatVersion))
	}
	*v = version(max(n, 1)) // the key alone shows that this is a capture
	return err
}

// Write writes c as JSON.
func (c *Capture) Write(w io.Writer) error {
	file := struct {
		Version version `json:"esctl_capture"`
		*Capture
	}{FormatVersion, c}
	return json.MarshalWrite(w, file, lenient, json.Deterministic(true))
}

// Save writes c to path, compressed if the name ends in .gz.
func (c *Capture) Save(path string) error {
	return input.Save(path, func(w io.Writer) error {
		if !strings.HasSuffix(path, ".gz") {
			return c.Write(w)
		}
		compressed := gzip.NewWriter(w)
		return errors.Join(c.Write(compressed), compressed.Close())
	})
}

// Load reads a capture, from stdin for "-", or a diagnostics bundle, zipped or unpacked.
func Load(path string, stdin io.Reader) (c *Capture, err error) {
	if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		c, err = readBundle(os.DirFS(path))
	} else {
		file, openErr := input.Open(path, stdin)
		if openErr != nil {
			return nil, input.Unreadable(path, openErr)
		}
		defer file.Close()
		c, err = readFile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", input.Name(path), err)
	}
	return c, nil
}

func readFile(file io.Reader) (*Capture, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	if magic, _ := buffered.Peek(2); string(magic) == "PK" { // decoding reports a file that is too short
		return readZip(file)
	}
	unpacked, err := input.Unpacked(buffered)
	if err != nil {
		return nil, err
	}
	return readCapture(unpacked)
}

func readCapture(r io.Reader) (*Capture, error) {
	var c Capture
	file := struct {
		Version version `json:"esctl_capture"`
		*Capture
		Now     *Now          `json:"now"`
		Indices items[*Index] `json:"indices"`
	}{Capture: &c, Indices: func(index *Index) { c.Indices = append(c.Indices, index) }}
	err := decode(input.Text(r), &file)
	if _, refused := errors.AsType[refusal](err); file.Version == 0 && !refused {
		const notCapture = "it is neither a capture nor a diagnostics bundle (a .zip or a folder)"
		if err != nil {
			return nil, fmt.Errorf("%s: %w", notCapture, err)
		}
		return nil, errors.New(notCapture + "; make one with esctl capture --out FILE")
	}
	if err != nil {
		return nil, err
	}
	if c.Cluster.Engine.Name == "" || slices.Contains(c.Indices, nil) {
		return nil, errors.New("the capture is damaged; take it again")
	}
	if file.Now != nil {
		c.Now = *file.Now
	} else {
		c.Gaps = append(c.Gaps, Gap{Part: PartNow, Reason: "the esctl that made this capture did not record it; take the capture again"})
	}
	c.sort()
	return &c, nil
}
