package tenants

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"esctl/internal/sizing"
	"esctl/internal/words"
)

// The most that is read.
const (
	MaxFileBytes = 512 << 20
	MaxTenants   = 20_000_000
	maxIDBytes   = 512
)

// Hints settle what a file of sizes leaves open. The zero value leaves everything to the file.
type Hints struct {
	IDColumn, SizeColumn, DocsColumn string

	Unit int64 // of sizes that name none
	Mark sizing.DecimalMark
}

// Read reads tenants and their sizes from CSV or JSON.
func Read(data []byte, hints Hints) ([]Tenant, error) {
	c := &collector{hints: hints, usualMark: sizing.Point}
	read := readCSV
	if start := bytes.TrimSpace(data); len(start) > 0 && strings.IndexByte("[{/", start[0]) >= 0 {
		read = readJSON
	}
	if err := read(data, c); err != nil {
		return nil, err
	}
	return c.finish()
}

var errNoID = errors.New("the tenant's id is missing")

// row is one tenant as a file spells it.
type row struct {
	at             int // the line or entry
	id, size, docs string
	unit           int64
	mark           sizing.DecimalMark // if the format fixes it
	labelledTotal  bool               // some cell of it says so
}

// collector turns rows into tenants. A size such as "1,500 GB" waits until the rest of the file
// has shown which decimal mark it uses.
type collector struct {
	hints     Hints
	place     string             // what a row's position is called
	usualMark sizing.DecimalMark // what the format suggests when no size shows it
	tenants   []Tenant
	ids       idStore
	positions []int32
	waiting   []waitingRow
	totals    []int // the tenants that may be sums instead: those labelled so, and those with no id
	sawPoint  bool
	sawComma  bool
}

type waitingRow struct {
	row
	tenant int
}

func (c *collector) expect(rows int) {
	rows = min(rows, MaxTenants)
	c.tenants, c.positions = make([]Tenant, 0, rows), make([]int32, 0, rows)
}

func (c *collector) add(r row) error {
	switch {
	case len(c.tenants) == MaxTenants:
		return fmt.Errorf("it lists more than the limit of %s tenants", words.Number(MaxTenants))
	case r.id == "" && r.labelledTotal:
		return nil
	case r.id == "" && r.size == "":
		return c.fault(r.at, errNoID)
	case len(r.id) > maxIDBytes:
		return c.fault(r.at, fmt.Errorf("the id is longer than the limit of %d bytes", maxIDBytes))
	case !utf8.ValidString(r.id):
		return c.fault(r.at, errors.New("the id is not UTF-8; save the file as UTF-8"))
	case r.size == "":
		return c.fault(r.at, fmt.Errorf("tenant %q has no size", r.id))
	}
	r.unit = cmp.Or(c.hints.Unit, r.unit, 1)
	tenant := Tenant{ID: c.ids.keep(r.id)}
	var err error
	tenant.Bytes, err = sizing.ParseBytes(r.size, r.unit, cmp.Or(r.mark, c.hints.Mark))
	if errors.Is(err, sizing.ErrAmbiguous) {
		c.waiting, err = append(c.waiting, waitingRow{r, len(c.tenants)}), nil
	} else if r.mark == sizing.UnknownMark {
		mark := sizing.MarkOf(r.size)
		c.sawPoint, c.sawComma = c.sawPoint || mark == sizing.Point, c.sawComma || mark == sizing.Comma
	}
	if err == nil && r.docs != "" {
		tenant.Docs, err = sizing.ParseCount(r.docs, c.hints.Mark)
	}
	if err != nil {
		return c.fault(r.at, err)
	}
	if r.id == "" || r.labelledTotal {
		c.totals = append(c.totals, len(c.tenants))
	}
	c.tenants, c.positions = append(c.tenants, tenant), append(c.positions, int32(r.at))
	return nil
}

func (c *collector) fault(at int, err error) error { return fmt.Errorf("%s %d: %w", c.place, at, err) }

func (c *collector) finish() ([]Tenant, error) {
	for _, w := range c.waiting {
		size, err := sizing.ParseBytes(w.size, w.unit, c.markFor(w.size))
		if errors.Is(err, sizing.ErrAmbiguous) {
			err = fmt.Errorf("%w; pass --decimal point or --decimal comma", err)
		}
		if err != nil {
			return nil, c.fault(w.at, err)
		}
		c.tenants[w.tenant].Bytes = size
	}
	c.dropTotal()
	if at := slices.IndexFunc(c.tenants, func(t Tenant) bool { return t.ID == "" }); at >= 0 {
		return nil, c.fault(int(c.positions[at]), errNoID)
	}
	if len(c.tenants) == 0 {
		return nil, errors.New("it lists no tenants")
	}
	if err := c.restoreNumericIDs(); err != nil {
		return nil, err
	}
	if ids, at := newIDTable(c.tenants); at >= 0 {
		id := c.tenants[at].ID
		return nil, c.fault(int(c.positions[at]), fmt.Errorf("tenant %q is already in %s %d; give each one total size", id, c.place, c.positions[ids.place(id)]))
	}
	return c.tenants, nil
}

func (c *collector) markFor(size string) sizing.DecimalMark {
	switch {
	case c.sawPoint && c.sawComma:
		return sizing.UnknownMark
	case c.sawPoint:
		return sizing.Point
	case c.sawComma:
		return sizing.Comma
	case strings.Contains(size, "."):
		return c.usualMark
	}
	return sizing.UnknownMark
}

func isTotalLabel(text string) bool {
	text = strings.TrimSuffix(text, ":")
	return slices.ContainsFunc([]string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis"},
		func(label string) bool { return len(text) == len(label) && strings.EqualFold(text, label) })
}

// dropTotal drops a last or first row that is the sum of the others, and is called a total or has no id.
func (c *collector) dropTotal() {
	if len(c.tenants) < 2 {
		return
	}
	var all float64
	for _, tenant := range c.tenants {
		all += float64(tenant.Bytes)
	}
	for _, at := range []int{len(c.tenants) - 1, 0} {
		total := float64(c.tenants[at].Bytes)
		called := slices.Contains(c.totals, at) || at > 0 && slices.ContainsFunc(wordsOf(c.tenants[at].ID), isTotalLabel)
		margin := 0.1               // sizes are rounded
		if c.tenants[at].ID == "" { // with no label to go by, it could be a large tenant
			margin = 0.01
		}
		if sum := all - total; called && total > (1-margin)*sum && total < (1+margin)*sum && (c.tenants[at].ID != "" || len(c.tenants) > 2) {
			c.tenants, c.positions = slices.Delete(c.tenants, at, at+1), slices.Delete(c.positions, at, at+1)
			return
		}
	}
}

// restoreNumericIDs undoes what treating ids as floating-point numbers does: 7 becomes 7.0 in every
// row, and a long one becomes 1.2E+15, which cannot be undone.
func (c *collector) restoreNumericIDs() error {
	pointed := 0
	for i, tenant := range c.tenants {
		if strings.Contains(tenant.ID, "E+") && strings.Trim(tenant.ID, "0123456789.,") == "E+" {
			return c.fault(int(c.positions[i]), fmt.Errorf("a spreadsheet has rounded the id %s; export the ids as text", tenant.ID))
		}
		if whole, ok := strings.CutSuffix(tenant.ID, ".0"); ok && whole != "" && strings.Trim(whole, "0123456789") == "" {
			pointed++
		}
	}
	for i := 0; pointed == len(c.tenants) && i < pointed; i++ {
		c.tenants[i].ID = strings.TrimSuffix(c.tenants[i].ID, ".0")
	}
	return nil
}
