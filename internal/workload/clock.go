package workload

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// timeLayouts all put the year first or spell the month, so none is ambiguous. Each also takes a
// fraction after a point or a comma.
var timeLayouts = [...]string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 UTC", "2006/01/02 15:04:05",
	"20060102T150405Z0700", "02/Jan/2006:15:04:05 -0700", time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT",
}

// clock reads times, trying first the layout that worked last. A time without a zone is UTC.
type clock struct {
	layout int
	text   string // the last, which the next shard often repeats
	time   time.Time
}

func (c *clock) parse(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if text == c.text {
		return c.time, nil
	}
	if !strings.Contains(text, ":") {
		if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 0 && number < math.MaxInt64 {
			return fromEpoch(number), nil
		}
	}
	for range timeLayouts {
		if parsed, err := time.ParseInLocation(timeLayouts[c.layout], text, time.UTC); err == nil {
			c.text, c.time = text, parsed.UTC()
			return c.time, nil
		}
		c.layout = (c.layout + 1) % len(timeLayouts)
	}
	return time.Time{}, fmt.Errorf("cannot read the time %.40q; write it like 2026-01-31T09:30:00Z, or as Unix time", text)
}

// fromEpoch takes seconds, or a finer unit if seconds would be past the year 5000.
func fromEpoch(number float64) time.Time {
	for number >= 1e11 {
		number /= 1000
	}
	return time.UnixMicro(int64(math.Round(number * 1e6))).UTC()
}

// parseTook reads a duration from its two spellings. The one with a unit is finer below a second
// and coarser above; without a unit it is milliseconds.
func parseTook(spelled, millis string) (time.Duration, bool) {
	fine, hasFine := parseDuration(spelled)
	whole, hasWhole := parseDuration(millis)
	if hasWhole && (!hasFine || fine.Truncate(time.Millisecond) != whole) {
		return whole, true
	}
	return fine, hasFine
}

func parseDuration(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	digits := strings.TrimRightFunc(text, func(r rune) bool { return r > '9' })
	var unit time.Duration
	switch text[len(digits):] {
	case "nanos", "ns":
		unit = time.Nanosecond
	case "micros", "us", "µs":
		unit = time.Microsecond
	case "ms", "":
		unit = time.Millisecond
	case "s":
		unit = time.Second
	case "m":
		unit = time.Minute
	case "h":
		unit = time.Hour
	case "d":
		unit = 24 * time.Hour
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	nanos := math.Round(number * float64(unit))
	if err != nil || unit == 0 || !(nanos >= 0) || nanos > float64(longestTook) {
		return 0, false
	}
	return time.Duration(nanos), true
}

// longestTook keeps sums of durations far from overflowing.
const longestTook = 30 * 24 * time.Hour
