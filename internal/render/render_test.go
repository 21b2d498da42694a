package render

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

func printed(format Format, text string) string {
	var out strings.Builder
	_ = Print(Printer{Out: &out, Width: 100}, format, text, func(p *Page, text string) {
		p.Verdict(Bad, "verdict %s", text)
		p.Label(Bad, "error", "%s", text)
		p.Code(text)
		p.Table([]Column{Left("index"), Right("shards")}, [][]string{{text, "80"}, {"b", "1"}})
	})
	return out.String()
}

func TestTerminalLayout(t *testing.T) {
	want := "verdict products\n\nerror products\n    products\n\nINDEX     SHARDS\nproducts      80\nb              1\n"
	if diff := cmp.Diff(want, printed(Table, "products")); diff != "" {
		t.Error(diff)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	for _, format := range []Format{Table, Markdown, JSON, YAML} {
		if out := printed(format, "a\x1b[2J\u009b\rb"); strings.ContainsAny(out, "\x1b\u009b\r") {
			t.Errorf("%s lets a control character through: %q", format, out)
		}
	}
	var back string
	if out := printed(YAML, "a\u202eb"); strings.Contains(out, "\u202e") || yaml.Unmarshal([]byte(out), &back) != nil || back != "a\u202eb" {
		t.Errorf("a change of direction is not escaped, or is read back as %q: %q", back, out)
	}
	if out := printed(Markdown, "<b>|"); !strings.Contains(out, `| &lt;b&gt;\| | 80 |`) {
		t.Errorf("markup is not escaped:\n%s", out)
	}
}

func TestTablesFitTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(30, 120).Draw(t, "width")
		cell := rapid.StringMatching(`[a-z商品-]{0,150}`)
		var page Page
		page.Table([]Column{Left("a"), Right("n"), Left("b")}, [][]string{{cell.Draw(t, "a"), "1,234", cell.Draw(t, "b")}})
		for line := range strings.Lines(page.terminal(Printer{Width: width})) {
			if ansi.StringWidth(line) > width {
				t.Fatalf("wider than %d: %q", width, line)
			}
		}
	})
}

func TestProgressShowsRateAndTimeLeft(t *testing.T) {
	var out strings.Builder
	var now time.Time
	progress := NewProgress(Printer{Out: &out}, func() time.Time { return now })
	progress.Advance("copying", 1000, 9000)
	now = now.Add(10 * time.Second)
	progress.Advance("copying", 3000, 9000)
	if got, want := out.String(), "copying  33%  3,000 of 9,000  200/s  31s left\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
