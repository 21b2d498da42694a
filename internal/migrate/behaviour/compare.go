package behaviour

import (
	"cmp"
	"fmt"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// Duty is what an index must be ready for.
type Duty int

// The duties.
const (
	// Taking is that of a target that was just made or adopted. Nothing in it is anyone's choice yet, so every gap is to be closed.
	Taking Duty = iota
	Loading
	Serving
)

// Compare lists the gaps in the real target that esctl is to close, and the differences that it must not close.
func (i *Intent) Compare(target Definition, duty Duty) (toClose []Gap, found Differences) {
	wanted := i.loading
	if duty == Serving {
		wanted = i.serving
	}
	held := factsOf(target)
	for _, g := range gaps(held, wanted) {
		// A target is made as planned, so where it is not, the cause is the server or somebody's change to it.
		asPlanned := g.want.text == i.planned[g.name].text
		switch {
		case g.kind == field && g.want.text == "":
			if !i.Loose && i.Source.native(held[g.owner]) {
				found = append(found, g.stop("The target maps %s, which no source does. Searches find it, and new values must fit its type.", g.path))
			}
		case g.kind == field && g.have.text != "": // no engine changes a type
			found = append(found, g.stop("%s is %s on the target, but should be %s.", capital(g.subject()), g.have.shown(), g.want.shown()))
		case slices.Contains(paced, g.key) && g.kind == setting:
			if duty == Serving {
				toClose = append(toClose, g)
			}
		case duty == Taking:
			toClose = append(toClose, g)
		case duty == Serving && i.loading[g.name].text != g.want.text:
			toClose = append(toClose, g)
		case asPlanned && (i.respelt(g) || reshape.IsLimit(g.key) && g.tightens()): // a limit may be raised by hand, to let documents in
		case g.tightens() && duty == Loading:
		case !asPlanned, g.kind == field, g.isGate(), g.key == finalPipeline:
			toClose = append(toClose, g)
		default:
			found = append(found, g.stop("%s is %s on the target, but should be %s.", capital(g.subject()), g.have.shown(), g.want.shown()))
		}
	}
	return toClose, found
}

// respelt reports whether a gap may be only the server's own way with what a user or esctl wrote: it leaves
// defaults out, and fills others in. What comes from a source has been through that already.
func (i *Intent) respelt(g Gap) bool {
	switch {
	case g.kind == setting:
		return g.want.text == "" && g.have.text == spell(i.Source.Serving.Settings[g.key]) && g.key != finalPipeline
	case g.kind == field || g.key == "dynamic":
		return false
	case g.owner == "":
		return g.key != "_meta" && !i.Source.defines(g.fact, func(own *jsontree.Node) bool { return spell(own) == g.want.text }) && g.want.text != ""
	}
	owner := i.serving[g.owner]
	if i.beyondRespelling(g, owner.value) {
		return false
	}
	wanted := parametersOf(owner.value)
	return !i.Source.defines(owner, func(own *jsontree.Node) bool { return parametersOf(own) == wanted })
}

// changeable are parameters that a mapping update can change, and that no server fills in. Each has the values that a server may leave out.
var changeable = map[string][]string{
	"ignore_above": {"2147483647", "8191"}, "copy_to": {"[]"}, "fielddata": {"false"}, "eager_global_ordinals": {"false", "true"},
	"split_queries_on_whitespace": {"false"}, "search_analyzer": {"default"}, "search_quote_analyzer": {"default"}, "path": nil, "meta": {"{}"},
}

// beyondRespelling reports whether a gap in a field's parameter is one that no server makes by itself.
func (i *Intent) beyondRespelling(g Gap, wanted *jsontree.Node) bool {
	defaults, known := changeable[g.key]
	switch {
	case g.key == "ignore_malformed":
		return g.have.text == "true"
	case g.key == "norms":
		return g.have.text == "false" && wanted.Get("type").Text() == "text"
	case !known:
		return false
	case g.have.text != "":
		return true
	}
	inherited := []string{i.Serving.Settings.Text("index.mapping." + g.key), wanted.Get("analyzer").Text()}
	if g.key == "search_quote_analyzer" {
		inherited = append(inherited, wanted.Get("search_analyzer").Text())
	}
	return !slices.Contains(slices.Concat(defaults, inherited), g.want.text)
}

// parametersOf spells a field's definition without the fields below it.
func parametersOf(definition *jsontree.Node) string {
	bare := *definition
	bare.Members = slices.DeleteFunc(slices.Clone(bare.Members), func(m jsontree.Member) bool { return m.Key == "properties" || m.Key == "fields" })
	return spell(&bare)
}

// Left is what remains of a gap that the server was asked to close in an index, and has not. It may have given a reason.
func (i *Intent) Left(g Gap, index, reason string) Differences {
	if reason == "" && i.respelt(g) {
		return nil
	}
	d := g.stop("%s is %s on %s, and the cluster will not make it %s: %s", capital(g.subject()), g.have.shown(), index, g.want.shown(),
		cmp.Or(reason, "it accepts the request but changes nothing"))
	d.Way = "Undo the change on the other side or, if a limit is in the way, raise that on " + index + "."
	d.Late = g.kind != field // documents would be copied without it
	return Differences{d}
}

// Pending is what a gap is to someone who only looks. A follower adds new fields, and room for them, all the time.
func (i *Intent) Pending(g Gap, following bool) Differences {
	routine := g.kind == field || g.kind == setting && reshape.IsLimit(g.key)
	if routine && following || g.have.text == i.serving[g.name].text || i.respelt(g) {
		return nil
	}
	d := g.stop("%s is %s on the target, but should be %s.", capital(g.subject()), g.have.shown(), g.want.shown())
	d.Way = "esctl migrate run carries that over, or says why it cannot."
	return Differences{d}
}

// Back lists what has changed on the target since the cut-over, as gaps in the old indices, and the
// changes that have no place there.
func (i *Intent) Back(target Definition) (toClose []Gap, found Differences) {
	for _, g := range gaps(i.serving, factsOf(target)) {
		owner := i.serving[g.owner]
		sameKind := func(own *jsontree.Node) bool {
			return mapping.Field{Definition: own}.IsObject() == mapping.Field{Definition: owner.value}.IsObject()
		}
		switch {
		case g.kind == field && g.have.text != "", reshape.IsLimit(g.key) && g.tightens() && i.edited[g.name]: // as it was at the cut-over
		case g.kind != setting && i.respelt(Gap{g.fact, g.want, g.have}):
		case g.owner == "" || i.Source.defines(owner, sameKind):
			toClose = append(toClose, g)
		default:
			found = append(found, Difference{Name: g.name, Fate: Stops, What: fmt.Sprintf("Since the cut-over, %s has become %s. The old shape has no place for that.",
				g.subject(), g.want.shown()), Way: "Add its equivalent in the old shape to the old indices' mapping."})
		}
	}
	toClose, untranslatable := i.translateBack(toClose)
	return toClose, append(found, untranslatable...)
}

func (g Gap) stop(format string, args ...any) Difference {
	return Difference{Name: g.name, Fate: Stops, Late: true, What: fmt.Sprintf(format, args...),
		Way: "If the source or the target was changed by hand, change it back. Otherwise abort the migration, and plan it again."}
}

// String says what closing the gap does.
func (g Gap) String() string { return g.subject() + " is now " + g.want.shown() }

// ClosedIn reports whether an index has the wanted value already.
func (g Gap) ClosedIn(index Definition) bool {
	switch own := index.Mappings.Get(g.at...).Get(g.key); g.kind {
	case setting:
		return settingFact(g.key, index.Settings[g.key]).text == g.want.text
	case field:
		return spell(own) == spell(g.want.value)
	default:
		return spell(own) == g.want.text
	}
}

// isGate reports whether the gap is in a parameter that decides whether a document is taken.
func (g Gap) isGate() bool {
	return g.kind == parameter && slices.Contains([]string{"dynamic", "ignore_malformed", "coerce"}, g.key)
}

// Waits reports whether closing the gap could change or refuse a document that is still to be copied.
func (g Gap) Waits() bool { return g.tightens() || g.key == finalPipeline && g.want.text != "" }

func (g Gap) tightens() bool {
	switch {
	case g.kind == setting:
		return reshape.IsLimit(g.key) && reshape.Limit(g.key, g.want.value) < reshape.Limit(g.key, g.have.value)
	case g.key == "dynamic":
		return g.isGate() && g.want.text == "strict"
	}
	return g.isGate() && (g.want.text == "false" || g.have.text == "true")
}

// ofSearches are the parameters of a field that can be changed, and leave a document's terms as they are.
var ofSearches = []string{
	"meta", "search_analyzer", "search_quote_analyzer", "fielddata", "fielddata_frequency_filter", "eager_global_ordinals", "boost",
	"split_queries_on_whitespace", "norms", "path",
}

// Reindexes reports whether closing the gap changes how a document is indexed.
func (g Gap) Reindexes() bool {
	return g.kind == parameter && g.owner != "" && !g.isGate() && !slices.Contains(ofSearches, g.key)
}

// Uneven is the difference left by a gap that Reindexes, if it was closed while the copy was behind.
func Uneven(name string) Difference {
	return Difference{Name: name, Fate: Stops, Late: true,
		What: "This was changed in the source during the copy, and the target has taken the change. But documents written before it " +
			"and copied after it are indexed the new way in the target, and the old way in the source.",
		Way: "To index every document the new way, abort the migration and run it again."}
}
