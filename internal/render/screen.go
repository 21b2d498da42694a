package render

import (
	"context"
	"errors"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// Screen is a view that fills the terminal and answers keys. Its methods are called from one goroutine.
type Screen interface {
	Draw(Size) Frame
	// Press takes a key such as "q", "enter" or "up". It reports whether the screen is done.
	Press(key string) (done bool)
}

// Size is the room that a frame's page has, in cells.
type Size struct{ Width, Height int }

// Lines is how many lines page takes at this width.
func (s Size) Lines(page *Page) int { return len(page.lines(Printer{Width: s.Width})) }

// Frame is what a screen shows at one moment.
type Frame struct {
	// Name tells one page from another. While it stays the same, so does how far the page is scrolled.
	Name string
	Page *Page
	// Footer stays at the bottom: the keys, or a question.
	Footer     string
	FooterTone Tone
	// OwnsArrows leaves up and down to the screen. The page then scrolls only by whole pages.
	OwnsArrows bool
}

// Show runs screen until it is done or ctx ends. Whatever changes it from outside must be sent
// to changes, which runs each function between two frames.
func (p Printer) Show(ctx context.Context, keys io.Reader, screen Screen, changes <-chan func()) error {
	model := &screenModel{printer: p, screen: screen, changes: changes}
	_, err := tea.NewProgram(model, tea.WithContext(ctx), tea.WithInput(keys), tea.WithOutput(p.Out), tea.WithoutSignalHandler(), tea.WithFPS(20)).Run()
	if ctx.Err() != nil && errors.Is(err, tea.ErrProgramKilled) {
		return nil
	}
	return err
}

type screenModel struct {
	printer Printer
	screen  Screen
	changes <-chan func()
	height  int
	frame   Frame
	scroll  int
}

type change func()

func (m *screenModel) Init() tea.Cmd { return m.nextChange }

func (m *screenModel) nextChange() tea.Msg { return change(<-m.changes) }

func (m *screenModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case change:
		msg()
		return m, m.nextChange
	case tea.WindowSizeMsg:
		m.printer.Width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		if key := msg.String(); key == "ctrl+c" || !m.scrollBy(key) && m.screen.Press(key) {
			return m, tea.Quit
		}
	}
	return m, nil
}

// scrollBy reports whether key is one that scrolls.
func (m *screenModel) scrollBy(key string) bool {
	page := max(m.height-2, 1)
	steps := map[string]int{"pgdown": page, "space": page, "pgup": -page, "home": -m.scroll, "end": 1 << 30}
	if !m.frame.OwnsArrows {
		steps["down"], steps["j"], steps["up"], steps["k"] = 1, 1, -1, -1
	}
	step, ok := steps[key]
	m.scroll += step
	return ok
}

func (m *screenModel) View() tea.View {
	before := m.frame.Name
	if m.frame = m.screen.Draw(Size{m.printer.Width, m.height - 1}); m.frame.Name != before {
		m.scroll = 0
	}
	var footer Page
	if m.frame.FooterTone == Neutral {
		footer.Note("%s", m.frame.Footer)
	} else {
		footer.Verdict(m.frame.FooterTone, "%s", m.frame.Footer)
	}
	lines, bottom := m.frame.Page.lines(m.printer), footer.lines(m.printer)
	room := max(m.height-len(bottom), 0)
	m.scroll = max(min(m.scroll, len(lines)-room), 0)
	shown := make([]string, room)
	copy(shown, lines[m.scroll:])
	view := tea.NewView(strings.Join(append(shown, bottom...), "\n"))
	view.AltScreen = true
	return view
}

// lines breaks even code and long words, since a screen cannot let the terminal do it.
func (p *Page) lines(printer Printer) []string {
	text := strings.ReplaceAll(strings.TrimRight(p.terminal(printer), "\n"), "\t", indent)
	return strings.Split(ansi.Hardwrap(text, max(printer.Width, 1), true), "\n")
}

// Spark draws the last values in so many cells, each as a share of top. The newest is on the right.
func Spark(values []float64, top float64, cells int) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	values = values[max(0, len(values)-cells):]
	line := []rune(strings.Repeat(" ", cells-len(values)))
	for _, value := range values {
		level := '·'
		if value > 0 {
			level = levels[int(min(value/max(top, value), 0.999)*float64(len(levels)))]
		}
		line = append(line, level)
	}
	return string(line)
}
