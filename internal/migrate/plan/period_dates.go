package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/dated"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// chooseTimeField finds a date field that tells the sources' documents apart, and where in it each source begins.
// If none does, it takes the likeliest, and StrayDates says so.
func (b *builder) chooseTimeField(ctx context.Context) error {
	const mostTried = 5
	period := b.Plan.Period
	fields := b.dateFields()
	for _, field := range fields[:min(len(fields), mostTried)] {
		spans, err := b.client.DateSpans(ctx, field, b.Indices...)
		if err != nil {
			return err
		}
		if fitted := period.fittedTo(field, spans); len(strays(fitted.parts(b.sources), spans)) == 0 {
			*period = fitted
			return nil
		}
	}
	if len(fields) > 0 {
		period.TimeField = fields[0]
	}
	return nil
}

// dateFields are those that can be both measured and searched, the likeliest first.
func (b *builder) dateFields() (fields []string) {
	var nested []string
	for field := range mapping.Fields(b.Plan.Target.Mappings) {
		off := func(parameter string) bool { return field.Definition.Get(parameter).Text() == "false" }
		switch {
		case field.Type() == "nested":
			nested = append(nested, field.Path)
		case field.Type() != "date" && field.Type() != "date_nanos", off("index"), off("doc_values"):
		case !slices.ContainsFunc(nested, func(parent string) bool { return mapping.IsBelow(field.Path, parent) }):
			fields = append(fields, field.Path)
		}
	}
	usual := []string{"date", "time", "timestamp", "@timestamp"}
	slices.SortStableFunc(fields, func(a, b string) int { return slices.Index(usual, b) - slices.Index(usual, a) })
	return fields
}

// fittedTo moves each member's beginning as little as it takes to lie between its documents and those before
// them, as when days are not those of UTC.
func (p *Period) fittedTo(field string, spans map[string]cluster.DateSpan) Period {
	fitted := Period{TimeField: field}
	var earliest time.Time // at which the next can begin
	for _, member := range p.Indices {
		span := cmp.Or(spans[member.Name], spans[BackupName(member.Name)])
		if first := time.UnixMilli(span.First).UTC(); span.Dated && first.Before(member.From) {
			member.From = first.Truncate(time.Hour)
		}
		if member.From.Before(earliest) {
			member.From = earliest
			if hour := earliest.Add(time.Hour - 1).Truncate(time.Hour); hour.UnixMilli() <= span.First {
				member.From = hour
			}
		}
		earliest = member.From
		if after := time.UnixMilli(span.Last + 1).UTC(); span.Dated && after.After(earliest) {
			earliest = after
		}
		fitted.Indices = append(fitted.Indices, member)
	}
	return fitted
}

// strays are the indices that hold a document which their part would not show.
func strays(parts []part, spans map[string]cluster.DateSpan) (indices []string) {
	for i, p := range parts {
		span := spans[p.index]
		if span.Undated > 0 && i > 0 || span.Dated && (!p.holds(time.UnixMilli(span.First)) || !p.holds(time.UnixMilli(span.Last))) {
			indices = append(indices, p.index)
		}
	}
	return indices
}

// StrayDates finds the old names and aliases of a period that would not show the documents that they show now.
func StrayDates(client *cluster.Client) Finder {
	return func(ctx context.Context, s Scene) (behaviour.Differences, error) {
		period := s.Plan.Period
		if period == nil || s.Back || len(s.Sources) < 2 {
			return nil, nil
		}
		cause, effect := "No date field tells the documents of the indices apart.", "all of "+s.Plan.Target.Index+", also to a delete by query"
		if period.TimeField != "" {
			names := sortedNames(s.Sources)
			if err := client.Refresh(ctx, names...); err != nil && s.Stage > behaviour.Planning { // one who only plans need not be allowed to
				return nil, err
			}
			spans, err := client.DateSpans(ctx, period.TimeField, names...)
			astray := strays(period.parts(s.Sources), spans)
			if err != nil || len(astray) == 0 {
				return nil, err
			}
			cause = fmt.Sprintf("In %s, the %s of some documents is missing, or lies in another index's time.", words.List(astray, 3), period.TimeField)
			effect = "the documents whose " + period.TimeField + " lies in its time, wherever they were"
		}
		return append(partialAliases(s.Sources, cause, effect), behaviour.Difference{Name: "period:old-names", Fate: behaviour.Stops,
			What: fmt.Sprintf("%s So an old name, or a pattern that matches only some of them, will show %s. A pattern that matches them all shows each document once.", cause, effect),
			Way:  "If nothing reads single indices of this series, accept that."}), nil
	}
}

// partialAliases are those that cover only some sources, apart from the old names of an earlier merge.
func partialAliases(sources map[string]stored.Index, cause, effect string) (found behaviour.Differences) {
	links := linksByAlias(sources)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if _, undated, _ := dated.Read([]string{name}, ""); len(undated) > 0 && len(links[name]) < len(sources) {
			found = append(found, behaviour.Difference{Name: "alias:" + name, Fate: behaviour.Stops, Way: "If its readers must not see more, remove it.",
				What: fmt.Sprintf("%s covers only %d of %d indices. %s So it will show %s.", name, len(links[name]), len(sources), cause, effect)})
		}
	}
	return found
}
