package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/dated"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// longestMember leaves room for a stand-in, whose name is the member's twice. The engines allow 255 bytes.
const longestMember = 120

// wholeSuffix ends the alias that shows all of a period, by which esctl knows that its target serves.
const wholeSuffix = ".merged"

// SeriesRequest asks for dated indices to be merged. Of Request, only what sizes and judges a target applies.
type SeriesRequest struct {
	Request
	MergeBy dated.Unit
	Order   dated.Order
	Now     time.Time
}

// SeriesProposal is a series and what the user should know before running it.
type SeriesProposal struct {
	Plan        *Series               `json:"plan"`
	File        string                `json:"file"` // "" if there is nothing to merge
	Periods     []PeriodProposal      `json:"periods"`
	Left        []Left                `json:"left"`
	Differences behaviour.Differences `json:"differences"` // the first of each name
}

// PeriodProposal sums up one period.
type PeriodProposal struct {
	Target    string   `json:"target"`
	Indices   []string `json:"indices"`
	Docs      int64    `json:"documents"`
	Before    Layout   `json:"before"`
	After     Layout   `json:"after"`
	TimeField string   `json:"time_field,omitzero"`
}

// Left are indices that stay as they are.
type Left struct {
	Indices []string `json:"indices"`
	Reason  string   `json:"reason"`
}

// unmergeable is why one period is left. The others are planned all the same.
type unmergeable struct{ error }

type seriesBuilder struct {
	*SeriesProposal
	client  *cluster.Client
	request SeriesRequest
	members map[string]stored.Index // by the name that has the date
}

// BuildSeries reads the indices that match a pattern, and proposes one for each period that has ended.
func BuildSeries(ctx context.Context, client *cluster.Client, request SeriesRequest) (*SeriesProposal, error) {
	b := seriesBuilder{client: client, request: request, SeriesProposal: &SeriesProposal{
		Plan: &Series{Version: Version, Pattern: request.Source, MergeBy: request.MergeBy, Accept: request.Accept},
	}}
	if err := b.readMembers(ctx); err != nil {
		return nil, err
	}
	periods, err := b.group(ctx)
	if err != nil {
		return nil, err
	}
	for _, period := range periods {
		err := b.add(ctx, period)
		if reason, left := errors.AsType[unmergeable](err); left {
			b.leave(reason.Error(), textsOf(period.Names)...)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", period.Index, err)
		}
	}
	b.Differences = gravestFirst(b.Differences)
	return b.SeriesProposal, nil
}

// gravestFirst keeps what stops one step of a series from hiding behind a milder difference of that name in another.
func gravestFirst(all behaviour.Differences) behaviour.Differences {
	mild := func(d behaviour.Difference) bool { return d.Fate != behaviour.Stops }
	return slices.Concat(slices.DeleteFunc(slices.Clone(all), mild), all).Settle(nil)
}

func textsOf(names []dated.Name) (texts []string) {
	for _, name := range names {
		texts = append(texts, name.Text)
	}
	return texts
}

func (b *seriesBuilder) leave(reason string, indices ...string) {
	if at := slices.IndexFunc(b.Left, func(l Left) bool { return l.Reason == reason }); at >= 0 {
		b.Left[at].Indices = append(b.Left[at].Indices, indices...)
	} else if len(indices) > 0 {
		b.Left = append(b.Left, Left{indices, reason})
	}
}

func (b *seriesBuilder) readMembers(ctx context.Context) error {
	pattern := b.request.Source
	if slices.ContainsFunc(strings.Split(pattern, ","), func(part string) bool { return part == "*" || part == "_all" }) {
		return fmt.Errorf("a search of %s may not follow aliases, and would then miss documents during the cut-over; name the series, as in 'logs-*'", pattern)
	}
	indices, err := b.client.Indices(ctx, pattern)
	if err == nil && len(indices) == 0 {
		return fmt.Errorf("no index matches %q", pattern)
	}
	b.members = map[string]stored.Index{}
	for _, name := range sortedNames(indices) {
		index := indices[name]
		for alias := range index.Aliases {
			if BackupName(alias) == name { // as a rollback has left it
				name = alias
			}
		}
		switch {
		case index.DataStream != "":
			b.leave("they belong to a data stream, which rolls over by itself", name)
		case strings.HasPrefix(name, "."):
			b.leave("a pattern that starts with a dot also finds hidden indices, and so would see the copy", name)
		case index.Settings.Text(stored.HiddenSetting) == "true":
			b.leave("they are hidden", name)
		case len(name) > longestMember:
			b.leave(fmt.Sprintf("their names are over %d bytes long", longestMember), name)
		default:
			b.members[name] = index
		}
	}
	return err
}

// group also looks at the indices of each series that the pattern leaves out, as the newest may be among them.
func (b *seriesBuilder) group(ctx context.Context) ([]dated.Period, error) {
	names, undated, err := dated.Read(sortedNames(b.members), b.request.Order)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && len(b.Left) == 0 {
		return nil, fmt.Errorf("no index of %s has a date in its name, such as 2025.01.31; to merge them into one, plan with --to", b.request.Source)
	}
	b.leave("they have no month or day in their names", undated...)
	periods, unfit := dated.Periods(names, b.request.MergeBy, b.request.Now)
	b.leave("they cover a week or a month already", textsOf(unfit)...)

	patterns := map[string]bool{}
	for _, name := range names {
		patterns[name.Series()] = true
	}
	// If those are forbidden or ambiguous, the pattern's own newest period is left, which is safe.
	others, _ := b.client.Aliases(ctx, slices.Sorted(maps.Keys(patterns))...)
	wider, _, _ := dated.Read(slices.Collect(maps.Keys(others)), b.request.Order)
	whole, _ := dated.Periods(wider, b.request.MergeBy, b.request.Now)
	for i, period := range periods {
		if at := slices.IndexFunc(whole, func(other dated.Period) bool { return other.Index == period.Index }); at >= 0 {
			periods[i].Current = period.Current && whole[at].Current
		}
	}
	return periods, nil
}

func (b *seriesBuilder) add(ctx context.Context, period dated.Period) error {
	texts := textsOf(period.Names)
	p := &Plan{
		Version: Version, Cluster: Cluster{b.client.Info.Name, b.client.Info.UUID}, Source: texts[0] + ".." + texts[len(texts)-1],
		Alias: period.Index + wholeSuffix, Target: Target{Index: period.Index}, Period: &Period{}, Accept: slices.Clone(b.request.Accept),
	}
	sources := map[string]stored.Index{}
	for _, name := range period.Names {
		index := b.members[name.Text]
		sources[index.Name], p.Period.Indices = index, append(p.Period.Indices, Member{name.Text, name.Start})
	}
	if err := b.checkMergeable(ctx, period, p, sources); err != nil {
		return err
	}
	one := builder{Proposal: &Proposal{Plan: p, Indices: sortedNames(sources)}, client: b.client, to: b.client, request: b.request.Request, sources: sources}
	for _, step := range []func(context.Context) error{
		one.checkSources, one.readSamples, one.checkIDs, one.defineTarget, one.size, one.chooseTimeField, one.reviewPeriod, one.compare,
	} {
		if err := step(ctx); err != nil {
			if _, refusal := errors.AsType[*cluster.Error](err); refusal || cluster.IsTransient(err) || ctx.Err() != nil {
				return err
			}
			return unmergeable{err}
		}
	}
	p.Accept = nil // the series has the list
	b.Plan.Periods, b.Differences = append(b.Plan.Periods, p), append(b.Differences, one.Differences...)
	b.Periods = append(b.Periods, PeriodProposal{period.Index, texts, one.Docs, one.Before, one.After, p.Period.TimeField})
	return nil
}

func (b *seriesBuilder) checkMergeable(ctx context.Context, period dated.Period, p *Plan, sources map[string]stored.Index) error {
	if period.Current {
		return unmergeable{fmt.Errorf("their %s is still being written", b.request.MergeBy)}
	}
	for _, index := range sortedNames(sources) {
		for _, name := range slices.Sorted(maps.Keys(sources[index].Aliases)) {
			if sources[index].Aliases[name].Writes() && !strings.HasSuffix(name, wholeSuffix) {
				return unmergeable{fmt.Errorf("%s is still being written, through the alias %s", index, name)}
			}
		}
	}
	names := slices.AppendSeq([]string{p.Target.Index}, maps.Values(p.Period.Backups(sortedNames(sources))))
	switch taken, err := b.client.Aliases(ctx, names...); {
	case err != nil:
		return err
	case len(taken) > 0:
		name := p.Target.Index
		if at := slices.IndexFunc(names, func(name string) bool { _, exists := taken[name]; return exists }); at >= 0 {
			name = names[at]
		}
		return unmergeable{fmt.Errorf("the name %s is taken, as by an earlier merge", name)}
	case len(sources) == 1:
		return unmergeable{fmt.Errorf("no other index is in the same %s", b.request.MergeBy)}
	}
	return nil
}

// checkIDs finds a series whose indices reuse ids, such as daily copies of one table, before anything is copied.
func (b *builder) checkIDs(ctx context.Context) error {
	var ids []string
	window := b.sources[b.Indices[0]].ResultWindow()
	for _, index := range b.sources {
		window = min(window, index.ResultWindow())
	}
	for _, doc := range b.samples {
		ids = append(ids, doc.ID)
	}
	if len(ids) == 0 {
		return nil
	}
	docs, err := b.client.DocsByID(ctx, b.Indices, slices.Compact(slices.Sorted(slices.Values(ids))), window)
	holders := map[string][]string{}
	for _, doc := range docs {
		holders[doc.ID] = append(holders[doc.ID], doc.Index)
	}
	for _, id := range slices.Sorted(maps.Keys(holders)) {
		if indices := holders[id]; len(indices) > 1 {
			return fmt.Errorf("one index holds one document per id, but %q is in %s", id, words.List(slices.Sorted(slices.Values(indices)), 2))
		}
	}
	return err
}

func (b *builder) reviewPeriod(ctx context.Context) error {
	if err := b.Plan.check(); err != nil {
		return err
	}
	_, err := b.Plan.CheckAliases(ctx, Catalogs{b.client, b.client}, b.sources)
	return err
}
