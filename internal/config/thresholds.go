package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"esctl/analyzers"
	"esctl/internal/sizing"
)

// threshold reads one value, and returns the change that it makes to a preset.
type threshold func(text string) (func(*analyzers.Preset), error)

func thresholds() map[string]threshold {
	type preset = analyzers.Preset
	return map[string]threshold{
		"near_field_limit":  field(share, func(p *preset) *float64 { return &p.NearFieldLimit }),
		"template_shards":   field(count[int], func(p *preset) *int { return &p.Template.Shards }),
		"attribute_fields":  field(count[int], func(p *preset) *int { return &p.Template.AttributeFields }),
		"page_depth":        field(count[int], func(p *preset) *int { return &p.Search.PageDepth }),
		"terms_list":        field(count[int], func(p *preset) *int { return &p.Search.Terms }),
		"long_search":       field(duration, func(p *preset) *time.Duration { return &p.LongSearch }),
		"min_shard_size":    field(size, func(p *preset) *int64 { return &p.Shards.MinBytes }),
		"target_shard_size": field(size, func(p *preset) *int64 { return &p.Shards.TargetBytes }),
		"max_shard_size":    field(size, func(p *preset) *int64 { return &p.Shards.MaxBytes }),
		"max_shard_docs":    field(count[int64], func(p *preset) *int64 { return &p.Shards.MaxDocs }),
	}
}

func field[T any](read func(string) (T, error), of func(*analyzers.Preset) *T) threshold {
	return func(text string) (func(*analyzers.Preset), error) {
		value, err := read(text)
		return func(p *analyzers.Preset) { *of(p) = value }, err
	}
}

func share(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		value /= 100
	}
	if err != nil || !(value > 0 && value <= 1) {
		return 0, fmt.Errorf("%q is not a share, such as 0.8 or 80%%", text)
	}
	return value, nil
}

func count[N int | int64](text string) (N, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < 1 {
		return 0, fmt.Errorf("%q is not a whole number above zero", text)
	}
	return N(value), nil
}

func size(text string) (int64, error) {
	value, err := sizing.ParseBytes(text, 0, sizing.UnknownMark)
	if err == nil && value < 1 {
		return 0, fmt.Errorf("%q is not a size above zero, such as 30gb", text)
	}
	return value, err
}

func duration(text string) (time.Duration, error) {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return 0, fmt.Errorf("%q is not a time above zero, such as 10s", text)
	}
	return value, nil
}
