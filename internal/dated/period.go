package dated

import (
	"fmt"
	"slices"
	"time"
)

// Unit is the length of a period.
type Unit string

// The units.
const (
	day   Unit = "day"
	Week  Unit = "week"
	Month Unit = "month"
	Year  Unit = "year"
)

// Units lists those that indices can be merged by.
var Units = []Unit{Week, Month, Year}

// Period is the indices of one series in one week, month or year.
type Period struct {
	Index string // the name for them all
	Names []Name // oldest first
	// Current says that the period has not ended, or holds the newest index of its series.
	Current bool
}

// Periods groups names, which are oldest first. It leaves out those that fit in no period, as a week fits in no month.
func Periods(names []Name, unit Unit, now time.Time) (periods []Period, unfit []Name) {
	places, newest := map[string]int{}, map[string]int{}
	for _, name := range names {
		if name.covers != day && unit != Year {
			unfit = append(unfit, name)
			continue
		}
		index, end := name.period(unit)
		at, known := places[index]
		if !known {
			at, places[index] = len(periods), len(periods)
			periods = append(periods, Period{Index: index, Current: end.After(now)})
		}
		periods[at].Names = append(periods[at].Names, name)
		if name.Start.Before(now) { // a writer with a wrong clock does not make the others stop
			newest[name.Series()] = at
		}
	}
	for _, at := range newest {
		periods[at].Current = true
	}
	return periods, unfit
}

// period names the period's index as the series spells its dates, with the year first.
func (n Name) period(unit Unit) (index string, end time.Time) {
	year := n.Start.Year()
	date, end := fmt.Sprint(year), time.Date(year+1, 1, 1, 0, 0, 0, 0, time.UTC)
	switch unit {
	case Month:
		date, end = fmt.Sprintf("%d%s%02d", year, n.separator, n.Start.Month()), time.Date(year, n.Start.Month()+1, 1, 0, 0, 0, 0, time.UTC)
	case Week:
		// Weeks are ISO's, but end with the year, or a search of one year would find days of another.
		week := int(n.Start.Sub(firstMonday(year).AddDate(0, 0, -7)) / (7 * 24 * time.Hour))
		date, end = fmt.Sprintf("%d%sw%02d", year, n.separator, week), slices.MinFunc([]time.Time{end, weekStart(year, week+1)}, time.Time.Compare)
	}
	return n.Prefix + date + n.Suffix, end
}

// firstMonday starts ISO's week 1, which is the one with 4 January.
func firstMonday(year int) time.Time {
	fourth := time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC)
	return fourth.AddDate(0, 0, -(int(fourth.Weekday())+6)%7)
}

// weekStart is the first day that a week has in the year.
func weekStart(year, week int) time.Time {
	return slices.MaxFunc([]time.Time{firstMonday(year).AddDate(0, 0, 7*(week-1)), time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}, time.Time.Compare)
}
