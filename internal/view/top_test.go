package view

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/render"
	"esctl/internal/stored"
	"esctl/internal/top"
)

func crowdedReport(rows int) (r top.Report) {
	long := strings.Repeat("名\x1b[2J-name", 20)
	history := []float64{0, 1, 2}
	for i := range rows {
		r.Findings = append(r.Findings, analyzers.Finding{Rule: "rule", Severity: analyzers.Error, Subject: long, Message: long})
		r.Nodes = append(r.Nodes, top.Node{Name: long, CPU: 1, Queued: 10_000, Rejected: 1_000_000, Work: &top.Work{Queries: 1e6, Writes: 1e6}, History: history})
		r.Indices = append(r.Indices, top.Index{Name: long, Busy: 100, History: history})
		search := activity.Search{Task: activity.Task{ID: fmt.Sprint("N:", i), Caller: long}, Indices: long}
		r.Shapes = append(r.Shapes, top.Shape{
			ID: fmt.Sprint(i), Shape: long, History: history, Indices: []string{long}, Callers: []string{long}, Searches: []activity.Search{search},
		})
	}
	r.Silent, r.Samples = []string{"gone"}, 5
	return r
}

func drawn(t *testing.T, s *TopScreen, size render.Size) string {
	var text strings.Builder
	frame := s.Draw(size)
	if err := (render.Printer{Out: &text, Width: size.Width}).Page(frame.Page); err != nil {
		t.Fatal(err)
	}
	return text.String() + frame.Footer
}

func TestTheOverviewFitsAndKeepsTheSelectionInSight(t *testing.T) {
	for _, size := range []render.Size{{Width: 80, Height: 23}, {Width: 160, Height: 23}, {Width: 130, Height: 60}, {Width: 80, Height: 12}} {
		for _, rows := range []int{1, 3, 50} {
			var s TopScreen
			s.Show(crowdedReport(rows), nil)
			for range rows + 1 {
				text := drawn(t, &s, size)
				if size.Lines(s.Draw(size).Page) > size.Height || !strings.Contains(text, "\n> ") || strings.Contains(text, "\x1b") || !strings.Contains(text, "gone did not answer") {
					t.Fatalf("%v:\n%s", size, text)
				}
				s.Press("down")
			}
		}
	}
}

func TestAYesCancelsTheSearchThatWasAskedAbout(t *testing.T) {
	var cancelled []string
	s := TopScreen{Cancel: func(search activity.Search) { cancelled = append(cancelled, search.ID) }}
	s.Show(crowdedReport(3), nil)
	for _, key := range []string{"y", "c", "enter", "c", "q", "down", "c"} {
		if s.Press(key) {
			t.Fatalf("%s ended the screen", key)
		}
	}
	s.Show(crowdedReport(1), nil) // the selected shape goes away while the question is open
	s.Press("y")
	if fmt.Sprint(cancelled) != "[N:1]" {
		t.Error(cancelled)
	}
}

func TestWhatWasNotReadIsNotShownAsZero(t *testing.T) {
	var s TopScreen
	s.Show(top.Report{Samples: 4, NotChecked: []analyzers.Unchecked{{Gap: capture.Gap{Part: stored.PartTasks}}}}, nil)
	if text := drawn(t, &s, render.Size{Width: 80, Height: 23}); strings.Contains(text, "0 nodes") || strings.Contains(text, "0 searches") {
		t.Error(text)
	}
}

func TestARedClusterIsAilingWithoutAnyFinding(t *testing.T) {
	var s TopScreen
	report := top.Report{Status: "red"}
	s.Show(report, nil)
	if text := drawn(t, &s, render.Size{Width: 80, Height: 23}); !report.Ailing() || strings.Contains(text, "no findings") || !strings.Contains(text, "esctl inspect") {
		t.Error(text)
	}
}

func TestAnOldVerdictIsNotShownAsThePresentOne(t *testing.T) {
	var s TopScreen
	s.Show(top.Report{Status: "green"}, nil)
	s.Show(top.Report{}, errors.New("timed out"))
	if text := drawn(t, &s, render.Size{Width: 80, Height: 23}); !strings.HasPrefix(text, "The cluster does not answer") || strings.Contains(text, "green") {
		t.Error(text)
	}
}
