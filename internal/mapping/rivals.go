package mapping

import (
	"cmp"
	"slices"
	"strings"
)

// Rival is a template of the same priority whose patterns overlap another's.
type Rival struct {
	Clash
	Template *Template
	Certain  bool // see Library.Together
	// Raises end the tie. The first is for the narrower template of the two. Any others are for
	// templates that win over it today, and must go on doing so.
	Raises []Raise
}

// Raise is a new priority for a template.
type Raise struct {
	Template *Template
	Priority int
}

// Rivals finds, for each composable template, one that it ties with and that it should win over:
// one with a wider pattern or, of equals, one that was added before it.
func (l *Library) Rivals() map[*Template]Rival {
	rivals := map[*Template]Rival{}
	for _, t := range l.patterned {
		for _, pattern := range t.Patterns() {
			if t.Kind == Composable {
				l.contest(claim{t, pattern}, rivals)
			}
		}
	}
	l.settle(rivals)
	return rivals
}

// narrowness counts the characters that a pattern fixes.
func narrowness(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }

// contest records the ties of one pattern. Two patterns can overlap only if the head of one starts
// the head of the other, so each pair is met from at least one side.
func (l *Library) contest(own claim, rivals map[*Template]Rival) {
	priority, text := own.template.Priority(), own.pattern.Text()
	tail := func(pattern string) string { return pattern[strings.LastIndexByte(pattern, '*')+1:] }
	for other := range l.claimsOn(own.head()) {
		theirs := other.pattern.Text()
		// Templates of one name replace each other.
		if !strings.HasSuffix(text, tail(theirs)) && !strings.HasSuffix(theirs, tail(text)) || other.template.Name == own.template.Name ||
			other.template.Kind != Composable || other.template.Priority() != priority {
			continue
		}
		narrow, wide := own, other
		if cmp.Or(narrowness(text)-narrowness(theirs), int(own.template.firstLine-other.template.firstLine)) < 0 {
			narrow, wide = other, own
		}
		example, plain, found := Overlap(narrow.pattern.Text(), wide.pattern.Text())
		if !found {
			continue
		}
		rival := Rival{Clash: Clash{narrow.pattern, wide.pattern, example, plain}, Template: wide.template, Certain: l.Together(own.template, other.template)}
		// With several patterns, each of two templates can have the narrower one. They still tie once.
		if known := rivals[narrow.template]; rival.weight() > known.weight() && rivals[wide.template].Template != narrow.template {
			rivals[narrow.template] = rival
		}
		if plain && narrow == own && (rival.Certain || text == theirs) && len(l.claims[other.head()]) > mostSettled {
			return
		}
	}
}

func (r Rival) weight() (weight int) {
	for i, counts := range []bool{r.Template != nil, r.Plain, r.Certain} {
		if counts {
			weight += 1 << i
		}
	}
	return weight
}

// mostSettled bounds the templates that are compared with all others.
const mostSettled = 200

// settle works out priorities that end every tie, and keep the order of templates that overlap.
func (l *Library) settle(rivals map[*Template]Rival) {
	if len(rivals) == 0 {
		return
	}
	tiedPattern := func(t *Template) int {
		if rival, tied := rivals[t]; tied {
			return narrowness(rival.Pattern.Text())
		}
		return -1
	}
	order := slices.DeleteFunc(slices.Clone(l.patterned), func(t *Template) bool { return t.Kind != Composable })
	slices.SortStableFunc(order, func(a, b *Template) int {
		return cmp.Or(cmp.Compare(a.Priority(), b.Priority()), tiedPattern(a)-tiedPattern(b))
	})
	var raised []Raise
	cause := map[*Template]*Template{} // the tied template whose raise set off another's
	for _, t := range order {
		priority := t.Priority()
		if _, tied := rivals[t]; tied {
			priority, cause[t] = priority+1, t
		}
		for _, below := range raised[:min(len(raised), mostSettled)] {
			if below.Priority >= priority && below.Template.Name != t.Name && l.overlapTogether(t, below.Template) {
				priority, cause[t] = below.Priority+1, cmp.Or(cause[t], cause[below.Template])
			}
		}
		if tied := cause[t]; tied != nil {
			rival := rivals[tied]
			rival.Raises = append(rival.Raises, Raise{t, priority})
			rivals[tied], raised = rival, append(raised, Raise{t, priority})
		}
	}
}

func (l *Library) overlapTogether(a, b *Template) bool { return a.Overlaps(b) && l.Together(a, b) }
