package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/activity"
	"esctl/internal/render"
	"esctl/internal/top"
	"esctl/internal/words"
)

// topPage is one of the screen's pages.
type topPage int

const (
	overviewPage topPage = iota
	shapePage
	reportPage
)

// TopScreen is the state of top's live screen.
type TopScreen struct {
	// Cancel starts to cancel a search that the user has confirmed. Cancelled must be told how it went.
	Cancel func(activity.Search)

	report  *top.Report // nil until the first reading
	failure error       // of the last reading
	page    topPage
	shape   top.Shape // the selected one, kept by id as the ranking changes; its ID is "" if there is none
	search  string    // the id of the selected search
	asking  *activity.Search
	news    string
}

// Show takes a new report, or the reason why there is none.
func (s *TopScreen) Show(report top.Report, failure error) {
	if s.failure = failure; failure != nil {
		return
	}
	s.report = &report
	if at := s.shapeAt(); at >= 0 {
		s.shape = report.Shapes[at]
	} else if s.page == shapePage { // it stays open for as long as it is being read
		s.shape.Share, s.shape.Searches = 0, nil
	} else {
		s.selectShape(0)
	}
}

// Cancelled takes the outcome of Cancel.
func (s *TopScreen) Cancelled(search activity.Search, failure error) {
	if s.news = fmt.Sprintf("Told %s to stop. Its client may send it again.", search.ID); failure != nil {
		s.news = fmt.Sprintf("Did not cancel %s: %v.", search.ID, failure)
	}
}

func (s *TopScreen) shapeAt() int {
	return slices.IndexFunc(s.report.Shapes, func(shape top.Shape) bool { return shape.ID == s.shape.ID })
}

func (s *TopScreen) selectShape(at int) {
	if s.shape, s.search = (top.Shape{}), ""; len(s.report.Shapes) > 0 {
		s.shape = s.report.Shapes[max(0, min(at, len(s.report.Shapes)-1))]
	}
}

// searchAt is the place of the selected search, or of the longest running if that has ended.
func (s *TopScreen) searchAt() int {
	return max(0, slices.IndexFunc(s.shape.Searches, func(search activity.Search) bool { return search.ID == s.search }))
}

// Press answers a key.
func (s *TopScreen) Press(key string) (done bool) {
	s.news = ""
	if asked := s.asking; asked != nil {
		if s.asking, s.news = nil, "Nothing was cancelled."; strings.EqualFold(key, "y") {
			s.news = fmt.Sprintf("Cancelling %s…", asked.ID)
			s.Cancel(*asked)
		}
		return false
	}
	if s.report == nil {
		return key == "q"
	}
	switch key {
	case "q":
		return true
	case "esc", "backspace", "left":
		s.page, s.search = overviewPage, ""
		s.selectShape(s.shapeAt())
	case "r":
		s.page = reportPage
	case "enter", "right":
		if s.page == overviewPage && s.shape.ID != "" {
			s.page = shapePage
		}
	case "up", "k":
		s.move(-1)
	case "down", "j":
		s.move(1)
	case "c":
		s.ask()
	}
	return false
}

func (s *TopScreen) move(step int) {
	if s.page == overviewPage {
		s.selectShape(s.shapeAt() + step)
	} else if searches := s.shape.Searches; len(searches) > 0 {
		s.search = searches[max(0, min(s.searchAt()+step, len(searches)-1))].ID
	}
}

// ask fixes which search a yes cancels, whatever the next readings bring.
func (s *TopScreen) ask() {
	if s.page == reportPage {
		return
	}
	if len(s.shape.Searches) == 0 {
		s.news = "No search of this shape is running."
		return
	}
	s.asking = new(s.shape.Searches[s.searchAt()])
}

// Draw lays out the page that is open.
func (s *TopScreen) Draw(size render.Size) render.Frame {
	frame := render.Frame{Name: fmt.Sprint(s.page), Page: &render.Page{}, Footer: "q quit"}
	s.warnOfFailure(frame.Page)
	if s.report == nil {
		frame.Page.Note("Reading the cluster…")
		return frame
	}
	tables := topTables{Report: *s.report, wide: size.Width >= WideTop}
	switch s.page {
	case overviewPage:
		s.overview(frame.Page, tables, size)
		frame.Footer, frame.OwnsArrows = "↑↓ shape  enter example and advice  c cancel  r full report with fixes  q quit", true
	case shapePage:
		s.shapeDetails(frame.Page)
		frame.Footer, frame.OwnsArrows = "↑↓ search  c cancel it  pgup pgdn scroll  esc back  q quit", true
	case reportPage:
		tables.report(frame.Page)
		frame.Footer = "↑↓ pgup pgdn scroll  esc back  q quit"
	}
	if s.asking != nil {
		frame.Footer, frame.FooterTone = cancelQuestion(*s.asking), render.Bad
	} else if s.news != "" {
		frame.Footer, frame.FooterTone = s.news, render.Caution
	}
	return frame
}

func (s *TopScreen) warnOfFailure(page *render.Page) {
	if s.failure == nil {
		return
	}
	stale := ""
	if s.report != nil {
		stale = ", so the figures below are old"
	}
	page.Verdict(render.Bad, "The cluster does not answer%s: %.200s", stale, s.failure)
}

func cancelQuestion(search activity.Search) string {
	question := fmt.Sprintf("Cancel %s, running for %s on %.60s", search.ID, words.Duration(search.Running()), cmp.Or(search.Indices, "*"))
	if search.Caller != "" {
		question += fmt.Sprintf(" for %.60s", search.Caller)
	}
	if search.PartOf != "" {
		question += ", as part of " + search.PartOf
	}
	return question + "? Its client gets an error. [y/N]"
}

// overview fills the screen, and shares the rows out evenly among the tables that have more.
func (s *TopScreen) overview(page *render.Page, t topTables, size render.Size) {
	if s.failure == nil { // an old verdict must not pass for the present one
		topVerdict(page, t.Report)
	}
	topStatus(page, t.Report)
	const findings, nodes, indices, shapes, aroundTable = 0, 1, 2, 3, 2
	wanted := [4]int{len(t.Findings), len(nodeRows(t.Report)), len(t.Indices), max(len(t.Shapes), 1)}
	room := size.Height - size.Lines(page)
	var rows [4]int
	for more := true; more; {
		more = false
		for _, table := range []int{findings, shapes, nodes, indices} {
			cost := 1
			if rows[table] == 0 {
				cost += aroundTable
			}
			if rows[table] < wanted[table] && cost <= room {
				rows[table], room, more = rows[table]+1, room-cost, true
			}
		}
	}
	findingRows(page, t.Report, rows[findings])
	t.nodes(page, rows[nodes])
	t.indices(page, rows[indices])
	t.shapes(page, max(0, s.shapeAt()-rows[shapes]+1)*min(rows[shapes], 1), rows[shapes], s.shape.ID)
	if len(t.Shapes) == 0 && t.Samples > 0 && rows[shapes] > 0 {
		page.Heading("No search was running in %s.", words.Count(t.Samples, "sample"))
	}
}

func findingRows(page *render.Page, r top.Report, most int) {
	var rows [][]string
	for _, f := range r.Findings[:most] {
		rows = append(rows, []string{f.Severity.String(), fmt.Sprintf("%s: %s: %s", f.Rule, f.Subject, f.Message)})
	}
	page.Table([]render.Column{render.Left("level"), counted("finding", most, len(r.Findings))}, rows)
}

// searchesOnScreen leaves a short terminal room for the advice.
const searchesOnScreen = 5

func (s *TopScreen) shapeDetails(page *render.Page) {
	page.Heading("Shape %s", s.shape.ID)
	shapeFacts(page, s.shape)
	var rows [][]string
	at, searches := s.searchAt(), s.shape.Searches
	first := max(0, at-searchesOnScreen+1)
	for i, search := range searches[first:min(first+searchesOnScreen, len(searches))] {
		state := words.Duration(search.Running())
		if search.Cancelled {
			state = "stopping, " + state
		}
		rows = append(rows, []string{mark(true, first+i == at) + search.ID, state, words.Number(search.Shards), search.Indices, search.Caller})
	}
	page.Table([]render.Column{counted("  task", len(rows), len(searches)), render.Right("running"), render.Right("shards"), render.Left("on"), render.Left("sent by")}, rows)
	if len(rows) == 0 {
		page.Note("None is running now.")
	}
	shapeAdvice(page, s.shape)
	if example := (activity.Search{Body: string(s.shape.Example)}); example.Body != "" {
		page.Heading("An example, as the cluster reports it")
		page.Code(fmt.Sprintf("%.20000s", example.Tree().Indented()))
	}
}
