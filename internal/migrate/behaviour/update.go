package behaviour

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// resets are what an update must state to take a parameter of the root away, as leaving it out changes nothing.
var resets = map[string]string{
	"dynamic_templates": `[]`, "_meta": `{}`, "date_detection": `true`, "numeric_detection": `false`,
	"dynamic_date_formats": `["strict_date_optional_time", "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis"]`,
}

// Update is the two requests that close gaps in an index; one that is not needed is nil. The objects around
// a field are restated as the index has them or, if it lacks them, as other does.
func Update(index, other Definition, toClose []Gap) (update Definition) {
	u := updater{stated: map[string]*jsontree.Node{}, index: index.Mappings, other: other.Mappings}
	for _, g := range toClose {
		if g.kind != setting {
			u.close(g)
			continue
		}
		if update.Settings == nil {
			update.Settings = stored.Settings{}
		}
		update.Settings[g.key] = g.want.value
	}
	update.Mappings = u.stated[""]
	return update
}

type updater struct {
	stated       map[string]*jsontree.Node // by the keys that lead there
	index, other *jsontree.Node
}

// state returns the update's object at a place. A field is restated with its parameters, or the server would read those as changed.
func (u *updater) state(at []string) *jsontree.Node {
	id := strings.Join(at, "\x00")
	if u.stated[id] != nil {
		return u.stated[id]
	}
	node := jsontree.NewObject()
	if isField := len(at) > 0 && len(at)%2 == 0; isField {
		for key, value := range cmp.Or(u.index.Get(at...), u.other.Get(at...)).All() {
			if key != "properties" {
				node.Set(key, value.Clone())
			}
		}
		if node.Get("type") == nil { // without its properties, the server would not know it for an object
			node.Set("type", jsontree.NewString("object"))
		}
	}
	if len(at) > 0 {
		parent, key := u.state(at[:len(at)-1]), at[len(at)-1]
		if restated := parent.Get(key); restated != nil { // a multi-field, which came with its leaf
			node = restated
		}
		parent.Set(key, node)
	}
	u.stated[id] = node
	return node
}

func (u *updater) close(g Gap) {
	holder, value := u.state(g.at), g.want.value.Clone()
	switch {
	case g.kind == field:
		holder.Members = append(holder.Members, jsontree.Member{Key: g.key, Value: value})
		return
	case value != nil:
	case g.key == "dynamic":
		value = u.inherited(g.at)
	case g.owner != "":
		holder.Delete(g.key)
		return
	case len(g.at) == 0 && resets[g.key] != "":
		value, _ = jsontree.Parse([]byte(resets[g.key])) // constants
	default:
		value = &jsontree.Node{Kind: jsontree.Null}
	}
	if signature := u.index.Get("_meta", OwnerKey); g.name == "mapping:_meta" && signature != nil {
		value.Set(OwnerKey, signature)
	}
	holder.Set(g.key, value)
}

// inherited is the dynamic that an object should have if it states none. Once stated, it cannot be taken away.
func (u *updater) inherited(at []string) *jsontree.Node {
	for end := len(at) - 2; end >= 0; end -= 2 {
		if dynamic := u.other.Get(append(slices.Clip(at[:end]), "dynamic")...); dynamic != nil {
			return dynamic
		}
	}
	return jsontree.NewString("true")
}
