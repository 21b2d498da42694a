package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"esctl/analyzers"
	"esctl/internal/config"
	"esctl/internal/input"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/workload"
	"esctl/internal/workload/summary"
	"esctl/profiles"
)

// profileSide is a search to profile, or a profile that was saved.
type profileSide struct {
	analyzers.Search
	sent       searchfile.Search // how its file says that it is sent
	bodyFile   string
	savedFile  string
	report     *profiles.Report // nil until it is measured
	notChecked []string
}

func (s *profileSide) take(search searchfile.Search, path string) {
	s.Body, s.sent, s.bodyFile = search.Body, search, path
}

// profileSides reads every file before the cluster is asked anything.
func (a *app) profileSides(ctx context.Context, o profileOptions) (sides []*profileSide, err error) {
	first := &profileSide{Search: analyzers.Search{Target: o.target}}
	if o.query != "" {
		search, err := a.profiledSearch(ctx, o)
		if err != nil {
			return nil, err
		}
		first.take(search, o.query)
		first.Target = cmp.Or(first.Target, search.Target)
	}
	if o.from == "" && strings.Trim(first.Target, ", ") == "" {
		return nil, fmt.Errorf("%s names no index; give one, as in: esctl profile products -q search.json", input.Name(o.query))
	}
	if o.from != "" {
		if err := a.readSide(first, o.from, false); err != nil {
			return nil, err
		}
	}
	if len(o.against) == 0 {
		return []*profileSide{first}, nil
	}

	second := &profileSide{}
	for _, name := range o.against {
		if err := a.readAgainst(second, name); err != nil {
			return nil, fmt.Errorf("--against: %w", err)
		}
	}
	if second.report == nil {
		second.Target = cmp.Or(second.Target, second.sent.Target, first.Target)
		if second.Body == nil {
			second.Body, second.sent, second.bodyFile = first.Body, first.sent, first.bodyFile
		}
		if second.Target == "" || second.Body == nil {
			return nil, errors.New("--against needs both a target and a search body here, as the saved profile names neither; give it twice")
		}
	}
	return []*profileSide{first, second}, nil
}

// profiledSearch is the search that -q names: the only one there, or the slowest of a shape.
func (a *app) profiledSearch(ctx context.Context, o profileOptions) (searchfile.Search, error) {
	if info, err := os.Stat(o.query); o.shape == "" && (err != nil || !info.IsDir()) {
		search, err := searchfile.One(ctx, o.query, a.stdin)
		if !errors.Is(err, searchfile.ErrSeveral) {
			return search, err
		} else if search.Kind != searchfile.Log || o.query == input.Stdin {
			return search, fmt.Errorf("%w; pick one with --shape, by the id that esctl workload summary gives it", err)
		}
	}
	digest := summary.NewDigest()
	if _, err := searchfile.Stream(ctx, []string{o.query}, a.stdin, digest.Add); err != nil {
		return searchfile.Search{}, err
	}
	example, err := digest.Example(o.shape)
	if err != nil {
		return searchfile.Search{}, fmt.Errorf("%s: %w", input.Name(o.query), err)
	}
	a.stderr.Line("Profiling the search at %s, the slowest of its shape.", example.Place)
	if example.Rewritten {
		a.stderr.Line("A shard rewrote it before logging it, so a range in it may have lost its bounds.")
	}
	return searchfile.FromLog(example), nil
}

// readAgainst takes name for a file if there is one or it is spelled like one, and otherwise for a target.
func (a *app) readAgainst(side *profileSide, name string) error {
	var named profileSide
	info, err := os.Stat(name)
	if name == input.Stdin || err == nil && !info.IsDir() || strings.ContainsAny(name, `/\`) || strings.HasSuffix(strings.ToLower(name), ".json") {
		if err := a.readSide(&named, name, true); err != nil {
			return err
		}
	} else if named.Target = strings.Trim(name, ", "); named.Target == "" {
		return errors.New("the name is empty")
	}

	switch {
	case named.report != nil && side.Target == "" && side.Body == nil && side.report == nil:
		*side = named
	case named.report == nil && side.report == nil && named.Body != nil && side.Body == nil:
		side.take(named.sent, named.bodyFile)
	case named.report == nil && side.report == nil && named.Target != "" && side.Target == "":
		side.Target = named.Target
	default:
		return errors.New("give one saved profile, or at most one target and one search body")
	}
	return nil
}

// readSide reads a saved profile into side or, if orBody allows it, a search body.
func (a *app) readSide(side *profileSide, path string, orBody bool) error {
	data, err := input.Read(path, a.stdin, profiles.MaxBytes)
	if err != nil {
		return err
	}
	report, err := profiles.Read(data)
	if err != nil && orBody && len(data) <= searchfile.MaxBytes {
		searches, _ := searchfile.Parse(input.Name(path), data)
		if len(searches) == 1 && (errors.Is(err, profiles.ErrNoProfile) || workload.IsSearch(searches[0].Body.String())) {
			side.take(searches[0], path)
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name(path), err)
	}
	side.report, side.savedFile, side.Target = &report, path, report.Target
	side.Body = cmp.Or(side.Body, report.Body)
	return nil
}

func (s *profileSide) advised(settings config.Config, preset analyzers.Preset) view.ProfiledSearch {
	s.Shards = s.report.Total
	if s.Body == nil {
		s.notChecked = []string{"the search body, as the saved profile does not hold it; pass -q with --from"}
	} else if s.savedFile != "" {
		s.notChecked = []string{fieldChecks + "a saved profile has no mappings"}
	}
	search := view.ProfiledSearch{
		Label: input.Name(s.savedFile), Report: *s.report, NotChecked: s.notChecked, Note: s.report.Contradiction(),
		Findings: analyzers.Advise(*s.report, s.Search, preset),
	}
	if s.savedFile == "" {
		search.Label = input.Name(cmp.Or(s.bodyFile, "the saved search")) + " on " + s.Target
	}
	for i := range search.Findings {
		if f := &search.Findings[i]; f.Line > 0 && s.bodyFile != "" && s.sent.Kind != searchfile.Log {
			f.File = input.Name(s.bodyFile)
		} else {
			f.Line, f.Column = 0, 0
		}
	}
	search.Findings, _ = settings.Filter(search.Findings)
	return search
}
