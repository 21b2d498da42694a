// Package words spells numbers, sizes, lists and shell commands the same way in every message.
package words

import (
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Number spells n with thousands separators.
func Number[N ~int | ~int64](n N) string { return humanize.Comma(int64(n)) }

// Count spells n with its noun: "1 shard", "80 shards", "40 indices".
func Count[N ~int | ~int64](n N, noun string) string {
	plural := ""
	if stem, ok := strings.CutSuffix(noun, "index"); ok {
		plural = stem + "indices"
	} else if strings.HasSuffix(noun, "search") || strings.HasSuffix(noun, "refresh") {
		plural = noun + "es"
	}
	return Number(n) + " " + english.PluralWord(int(n), noun, plural)
}

// Bytes spells a size as the engines mean it: 1 GB is 1024 MB.
func Bytes(n int64) string {
	size := humanize.IBytes(uint64(max(n, 0)))
	return strings.NewReplacer("iB", "B", ".0 ", " ").Replace(size)
}

// Duration spells d with about three significant digits.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return threeDigits(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return threeDigits(float64(d)/float64(time.Millisecond)) + " ms"
	default:
		return threeDigits(float64(d)/float64(time.Microsecond)) + " µs"
	}
}

func threeDigits(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

// List names up to most items and counts the rest: "a, b and 38 more".
func List(items []string, most int) string {
	if len(items) <= most {
		return english.WordSeries(items, "and")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Number(len(items)-most))
}

// Command spells a command line that is safe to paste into a shell, whatever its arguments hold.
func Command(args ...string) string { return shellescape.QuoteCommand(args) }
