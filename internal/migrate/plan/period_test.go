package plan

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

var newYear = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// Days in any time zone, some of them empty or deleted, are told apart, and a rollback returns each document to its own.
func TestDaysThatDoNotOverlapKeepTheirDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const day = 24 * time.Hour
		zone := time.Duration(rapid.IntRange(-56, 48).Draw(t, "zone")) * 15 * time.Minute
		period, spans, sources := &Period{}, map[string]cluster.DateSpan{}, map[string]stored.Index{}
		for i := range rapid.IntRange(2, 8).Draw(t, "days") {
			name, start := fmt.Sprint("day", i), newYear.Add(time.Duration(i)*day)
			period.Indices = append(period.Indices, Member{name, start})
			if times := rapid.SliceOfN(rapid.Int64Range(0, day.Milliseconds()-1), 0, 3).Draw(t, "times"); len(times) > 0 {
				begins := start.Add(zone).UnixMilli()
				spans[name] = cluster.DateSpan{First: begins + slices.Min(times), Last: begins + slices.Max(times), Dated: true}
			}
			if rapid.IntRange(0, 4).Draw(t, "deleted") > 0 {
				sources[name] = stored.Index{}
			}
		}
		fitted := period.fittedTo("at.time", spans)
		if astray := strays(fitted.parts(sources), spans); astray != nil || fitted.check() != nil {
			t.Fatalf("%v go astray in %v: %v", astray, fitted, fitted.check())
		}
		for name := range sources {
			for _, source := range []string{
				fmt.Sprintf(`{"at": {"time": %d}}`, spans[name].First),
				fmt.Sprintf(`{"at.time": [%q]}`, time.UnixMilli(spans[name].Last).In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)),
			} {
				if home := fitted.Home(sources)(stored.Doc{Source: source}); spans[name].Dated && home != name {
					t.Fatalf("%s of %s goes to %s", source, name, home)
				}
			}
		}
	})
}

func TestAnAliasOfSomeDaysIsNarrowedToThem(t *testing.T) {
	p := &Plan{Alias: "m.merged", Target: Target{Index: "m"}, Period: &Period{TimeField: "at"}}
	sources := map[string]stored.Index{}
	for i, aliases := range [][]string{{"all", "ends"}, {"all"}, {"all", "ends"}, {"all", "ends"}} {
		index := stored.Index{Name: fmt.Sprint("d", i), Aliases: map[string]stored.Alias{}}
		for _, alias := range aliases {
			index.Aliases[alias] = stored.Alias{}
		}
		sources[index.Name], p.Period.Indices = index, append(p.Period.Indices, Member{index.Name, newYear.AddDate(0, 0, i)})
	}
	from := func(day int) string {
		return fmt.Sprintf(`{"range":{"at":{"format":"strict_date_optional_time","gte":"2024-01-0%dT00:00:00.000Z"}}}`, day)
	}
	want := map[string]string{"all": "", "m.merged": "", "d3": from(4), "ends": `{"bool":{"should":[{"bool":{"must_not":` + from(2) + `}},` + from(3) + `]}}`}
	change, err := p.AliasChange(sources)
	if err != nil || len(change.Add) != 7 || len(change.DeleteIndices) != 4 {
		t.Fatalf("got %+v, %v", change, err)
	}
	for _, link := range change.Add {
		got := ""
		if link.Filter != nil {
			got = link.Filter.String()
		}
		if filter, checked := want[link.Name]; checked && got != filter {
			t.Errorf("%s has the filter %s, want %s", link.Name, got, filter)
		}
	}
}
