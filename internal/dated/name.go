// Package dated reads the dates in the names of indices, and sorts such indices into weeks, months or years. It is pure.
package dated

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"esctl/internal/words"
)

// Order is the order of year, month and day in a name.
type Order string

// The orders. The zero value stands for the one that the names show.
const (
	YMD Order = "ymd"
	DMY Order = "dmy"
	MDY Order = "mdy"
)

// Orders lists them.
var Orders = []Order{YMD, DMY, MDY}

// Name is the name of an index, taken apart.
type Name struct {
	Text           string
	Prefix, Suffix string    // around the date, without a rollover's counter
	Start          time.Time // in UTC
	covers         Unit      // day also stands for an hour
	separator      string
}

// Series is the pattern that the name shares with those of other dates.
func (n Name) Series() string { return n.Prefix + "*" + n.Suffix }

// spelling is one way to write a date, which is the one group of its expression.
type spelling struct {
	*regexp.Regexp
	covers Unit
	orders []Order // that it can be in
}

// spellings are tried in order, so that a version such as 7.10.12 is not taken for the date beside it.
var spellings = sync.OnceValue(func() (all []spelling) {
	add := func(covers Unit, date string, orders ...Order) {
		var either []string
		for _, separator := range []string{`\.`, `-`, `_`, ``} {
			either = append(either, strings.ReplaceAll(date, "~", separator))
		}
		all = append(all, spelling{regexp.MustCompile(`(?:^|\D)(` + strings.Join(either, "|") + `)(?:$|\D)`), covers, orders})
	}
	const year, hour = `(?:19|20)\d\d`, `(?:[._t-]?(?:[01]\d|2[0-3]))?`
	add(day, year+`~\d\d~\d\d`+hour, YMD)
	add(day, year+`[._-]\d\d?[._-]\d\d?`+hour, YMD)
	add(day, `\d\d~\d\d~`+year, DMY, MDY)
	add(Week, year+`~w\d\d`, YMD)
	add(Month, year+`~\d\d`, YMD)
	add(day, `\d\d~\d\d~\d\d`, YMD, DMY, MDY)
	return all
})

var (
	digits  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+`) })
	counter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-0\d{5}$`) })
)

// readings are what a name may mean, by order. There are none if it has no date.
func readings(text string) (found map[Order]Name, err error) {
	stem := counter().ReplaceAllString(text, "")
	for _, s := range spellings() {
		at := s.FindStringSubmatchIndex(stem)
		if at == nil {
			continue
		}
		date := stem[at[2]:at[3]]
		name := Name{Text: text, Prefix: stem[:at[2]], Suffix: stem[at[3]:]}
		if i := strings.IndexAny(date, "._-"); i >= 0 && i <= 4 {
			name.separator = date[i : i+1]
		}
		found = map[Order]Name{}
		for _, order := range s.orders {
			if name.Start, name.covers = s.read(date, order); !name.Start.IsZero() {
				found[order] = name
			}
		}
		switch {
		case len(found) > 0 && s.MatchString(name.Suffix):
			return nil, fmt.Errorf("%s has two dates in its name; leave it out of the pattern", text)
		case len(found) > 0:
			return found, nil
		case s.covers == day && len(s.orders) == 1: // and its first numbers are no month
			return nil, nil
		}
	}
	return nil, nil
}

// read gives the zero time for a date that the calendar lacks.
func (s spelling) read(date string, order Order) (time.Time, Unit) {
	yearAt, rest := 0, digits().FindAllString(date, -1)
	if order != YMD {
		yearAt = 2
	}
	var numbers []int
	for len(rest) > 0 {
		width := 2
		if len(numbers) == yearAt && len(s.orders) < len(Orders) {
			width = 4
		}
		width = min(width, len(rest[0]))
		n, _ := strconv.Atoi(rest[0][:width]) // digits
		if numbers, rest[0] = append(numbers, n), rest[0][width:]; rest[0] == "" {
			rest = rest[1:]
		}
	}
	switch y, n := numbers[0], numbers[1]; {
	case s.covers == Month && n >= 1 && n <= 12:
		return time.Date(y, time.Month(n), 1, 0, 0, 0, 0, time.UTC), Month
	case s.covers == Week && n <= 53, s.covers == Month && n > 12 && n <= 53 && len(date) > len("200601"): // as Logstash's xxxx.ww
		return weekStart(y, n), Week
	case s.covers != day:
		return time.Time{}, ""
	}
	numbers = append(numbers, 0) // the hour, if it has none
	at := func(part string) int { return numbers[strings.Index(string(order), part)] }
	year := at("y")
	if year < 100 {
		year += 2000
	}
	start := time.Date(year, time.Month(at("m")), at("d"), numbers[3], 0, 0, 0, time.UTC)
	if int(start.Month()) != at("m") || start.Day() != at("d") {
		return time.Time{}, ""
	}
	return start, day
}

// Read takes names apart, and returns them oldest first. All names of a series have one order, so a single 25.12.2024
// settles it. Where nothing does and order is not given, it refuses.
func Read(texts []string, order Order) (names []Name, undated []string, err error) {
	type reading = map[Order]Name
	unsettled, series := map[string][]reading{}, []string{}
	for _, text := range slices.Sorted(slices.Values(texts)) {
		found, err := readings(text)
		one := cmp.Or(found[YMD], found[DMY], found[MDY])
		switch {
		case err != nil:
			return nil, nil, err
		case len(found) == 0:
			undated = append(undated, text)
		case one.leadsWithYear():
			names = append(names, one)
		default:
			if unsettled[one.Series()] == nil {
				series = append(series, one.Series())
			}
			unsettled[one.Series()] = append(unsettled[one.Series()], found)
		}
	}
	for _, pattern := range series {
		settled, err := settle(unsettled[pattern], order)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, settled...)
	}
	slices.SortFunc(names, func(a, b Name) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Text, b.Text)) })
	return names, undated, nil
}

func (n Name) leadsWithYear() bool {
	date := strings.TrimSuffix(counter().ReplaceAllString(n.Text, "")[len(n.Prefix):], n.Suffix)
	return strings.HasPrefix(date, strconv.Itoa(n.Start.Year())) && (n.covers != day || len(date) > len("060102"))
}

// settle reads the names of one series in the one order that suits them all.
func settle(series []map[Order]Name, given Order) (names []Name, err error) {
	var texts, meanings []string
	for _, found := range series {
		texts = append(texts, cmp.Or(found[YMD], found[DMY], found[MDY]).Text)
	}
	orders := slices.DeleteFunc(slices.Clone(Orders), func(order Order) bool {
		return given != "" && order != given || slices.ContainsFunc(series, func(found map[Order]Name) bool { return found[order].Text == "" })
	})
	for _, order := range orders {
		meanings = append(meanings, fmt.Sprintf("%s (--date-order %s)", series[len(series)-1][order].Start.Format("2 January 2006"), order))
	}
	switch {
	case len(orders) > 1:
		return nil, fmt.Errorf("the date in %s is ambiguous: it may be %s; say which", texts[len(texts)-1], strings.Join(meanings, " or "))
	case len(orders) == 0 && given != "":
		return nil, fmt.Errorf("not all of %s have a date in the order %s", words.List(texts, 3), given)
	case len(orders) == 0:
		return nil, fmt.Errorf("no one order of year, month and day suits all of %s; narrow the pattern", words.List(texts, 3))
	}
	for _, found := range series {
		names = append(names, found[orders[0]])
	}
	return names, nil
}
