package dated

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var now = time.Date(2025, 6, 15, 12, 0, 0, 0, time.UTC)

func TestSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"logs-2024.03.05":              "2024-03-05T00 logs-2024.03",
		"logs-2024-03-05":              "2024-03-05T00 logs-2024-03",
		"logs_2024_03_05":              "2024-03-05T00 logs_2024_03",
		"logs20240305":                 "2024-03-05T00 logs202403",
		"logs-2024.3.5":                "2024-03-05T00 logs-2024.03",
		"logs-2024.03.05.17":           "2024-03-05T17 logs-2024.03",
		"logs-2024.03.05-17":           "2024-03-05T17 logs-2024.03",
		"logs-2024030517":              "2024-03-05T17 logs-202403",
		"2024.03.05-web":               "2024-03-05T00 2024.03-web",
		"logs-2024.03.05-000012":       "2024-03-05T00 logs-2024.03",
		"filebeat-7.10.12-2024.03.05":  "2024-03-05T00 filebeat-7.10.12-2024.03",
		"app-01-02-2024-03-05":         "2024-03-05T00 app-01-02-2024-03",
		"logs-25.03.2024":              "2024-03-25T00 logs-2024.03",
		"logs-03-25-2024":              "2024-03-25T00 logs-2024-03",
		"logs-25032024":                "2024-03-25T00 logs-202403",
		"logs-2024.03":                 "2024-03-01T00",
		"logs-202403":                  "2024-03-01T00",
		"logs-2024.w10":                "2024-03-04T00",
		"logs-2024.23":                 "2024-06-03T00",
		"logs":                         "",
		"logs-000012":                  "",
		"logs-2024":                    "",
		"logs-2024.02.30":              "",
		"customer-12345678901234-data": "",
	} {
		names, _, err := Read([]string{text}, "")
		got := ""
		if len(names) > 0 {
			got = names[0].Start.Format("2006-01-02T15")
		}
		if periods, _ := Periods(names, Month, now); len(periods) > 0 {
			got += " " + periods[0].Index
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestAmbiguousNamesAreRefused(t *testing.T) {
	for _, c := range []struct {
		texts string
		order Order
		want  string
	}{
		{"a-01.02.2024 a-03.02.2024", "", "a-03.02.2024 is ambiguous: it may be 3 February 2024 (--date-order dmy) or 2 March 2024 (--date-order mdy)"},
		{"a-01.02.2024 b-13.02.2024", "", "a-01.02.2024 is ambiguous"},
		{"a-24.03.05", "", "5 March 2024 (--date-order ymd) or 24 March 2005 (--date-order dmy)"},
		{"a-240305", "", "a-240305 is ambiguous"},
		{"a-13.02.2024 a-02.13.2024", "", "no one order"},
		{"a-13.02.2024", MDY, "in the order mdy"},
		{"a-2024.01.01-to-2024.01.31", "", "two dates"},
		{"a-01.02.2024 a-13.02.2024", "", "first: 2024-02-01"},
		{"a-01.02.2024", MDY, "first: 2024-01-02"},
		{"a-24.03.05", YMD, "first: 2024-03-05"},
	} {
		names, _, err := Read(strings.Fields(c.texts), c.order)
		got := fmt.Sprint(err)
		if err == nil {
			got = "first: " + names[0].Start.Format(time.DateOnly)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.texts, got, c.want)
		}
	}
}

func TestTheCurrentPeriodOfEachSeriesIsMarked(t *testing.T) {
	texts := strings.Fields("a-2025.04.01 a-2025.04.02 a-2025.05.01 a-2025.05.02 a-2099.01.01 b-2025.05.30 b-2025.05.31 b-2025.06.01 b-2025.06.02")
	names, _, _ := Read(texts, "")
	periods, _ := Periods(names, Month, now)
	var ended []string
	for _, period := range periods {
		if !period.Current {
			ended = append(ended, period.Index)
		}
	}
	if want := []string{"a-2025.04", "b-2025.05"}; !slices.Equal(ended, want) {
		t.Errorf("got %v, want %v", ended, want)
	}
}

// A period's name reads back as a date no later than its days, so that it can be merged again by year.
func TestEveryDayLiesInItsPeriod(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		date := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 0, rapid.IntRange(0, 20000).Draw(t, "day"))
		layout := rapid.SampledFrom([]string{"2006.01.02", "2006-01-02", "20060102", "2006.1.2"}).Draw(t, "layout")
		unit := rapid.SampledFrom([]Unit{Week, Month}).Draw(t, "unit")
		names, _, err := Read([]string{"x-" + date.Format(layout)}, "")
		if err != nil || len(names) != 1 || !names[0].Start.Equal(date) {
			t.Fatalf("read %v as %v, %v", date, names, err)
		}
		index, end := names[0].period(unit)
		merged, _, err := Read([]string{index}, "")
		if err != nil || len(merged) != 1 || merged[0].Start.After(date) || !end.After(date) || merged[0].Start.Year() != date.Year() {
			t.Fatalf("%v is in %s, which ends at %v and reads as %v, %v", date, index, end, merged, err)
		}
		if year, week := date.ISOWeek(); unit == Week && year == date.Year() && !strings.HasSuffix(index, fmt.Sprintf("w%02d", week)) {
			t.Fatalf("%v is in week %d, not in %s", date, week, index)
		}
	})
}
