package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/tenants"
)

// TenantRouter sends each document to its tenant's home.
type TenantRouter struct {
	*Directory
	former map[string]reshape.Place // by tenant, where its alias wrote before the cut-over

	mu        sync.Mutex
	newcomers map[string]bool
}

// Place implements reshape.Router.
func (r *TenantRouter) Place(source stored.Doc) (reshape.Place, error) {
	id, err := r.TenantOf(source)
	if err != nil {
		return reshape.Place{}, err
	}
	home, err := r.Home(id)
	if err == nil && r.isNewcomer(id) {
		r.Welcome(id)
	}
	return home, err
}

func (r *TenantRouter) isNewcomer(id string) bool {
	_, listed := r.listed[id]
	return !listed && r.PooledAliases
}

// NewcomerOf is the tenant of a document that has a place, if that is a newcomer, or else "".
func (r *TenantRouter) NewcomerOf(source stored.Doc) string {
	if !r.PooledAliases {
		return ""
	}
	if id, err := r.TenantOf(source); err == nil && r.isNewcomer(id) {
		return id
	}
	return ""
}

// Welcome adds a tenant to the newcomers.
func (r *TenantRouter) Welcome(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newcomers == nil {
		r.newcomers = map[string]bool{}
	}
	if !r.newcomers[id] {
		r.newcomers[strings.Clone(id)] = true
	}
}

// Newcomers lists the tenants that this router has seen, that the plan does not list, and that are to have an alias.
func (r *TenantRouter) Newcomers() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.newcomers))
}

// Recall takes in links that the old indices had, so that a tenant's new documents return to where its alias will look.
func (r *TenantRouter) Recall(links []stored.AliasLink) {
	r.former = map[string]reshape.Place{}
	for _, link := range links {
		id, selects := r.selectedBy(link.Filter)
		if _, known := r.former[id]; selects && (!known || link.Writes()) {
			r.former[id] = reshape.Place{Index: link.Index, Routing: link.IndexRouting}
		}
	}
}

// Return implements reshape.Router. Of the originals with one id, a document's own is that of its tenant.
func (r *TenantRouter) Return(copied stored.Doc, held []stored.Doc) reshape.Place {
	id, _ := r.TenantOf(copied) // a write is carried back even if it names no tenant
	id = cmp.Or(id, r.owners[copied.Index])
	for _, original := range held {
		if owner, _ := r.TenantOf(original); owner == id {
			return reshape.Place{Index: original.Index, Routing: original.Routing}
		}
	}
	place, recalled := r.former[id]
	switch {
	case copied.Routing != "" && copied.Routing != id: // the writer's own choice
		place.Routing = copied.Routing
	case !recalled:
		place.Routing = r.sourceRouting(id)
	}
	return place
}

func (t *Tenancy) sourceRouting(id string) string {
	if t.SourceRouted && tenants.Routable(id) {
		return id
	}
	return ""
}

// TenantOf reads a document's one tenant. The id may share the document's memory.
func (t *Tenancy) TenantOf(doc stored.Doc) (id string, err error) {
	eachValue(gjson.Parse(doc.Source), t.Path, func(value gjson.Result) {
		text := value.Str
		if value.Type != gjson.String {
			text = value.Raw
		}
		if err != nil || text == "" {
			return
		}
		switch text, err = t.spell(text); {
		case id == "" || id == text:
			id = text
		case err == nil:
			err = fmt.Errorf("it has two tenants: %s is %.100q and %.100q", t.Path, id, text)
		}
	})
	switch {
	case err != nil:
		return "", err
	case id == "":
		return "", fmt.Errorf("it has no tenant: %s is missing or empty", t.Path)
	}
	return id, nil
}

// spell writes a value as the field indexes it. A field of whole numbers takes them in quotes, and cuts fractions off.
func (t *Tenancy) spell(value string) (string, error) {
	if !t.Numeric {
		return value, nil
	}
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		return strconv.FormatInt(n, 10), nil
	}
	const precision, mostBits = 256, 64
	number, _, err := big.ParseFloat(value, 10, precision, big.ToZero)
	if err != nil || number.IsInf() || number.MantExp(nil) > mostBits {
		return "", fmt.Errorf("its tenant, %.100q, is not a whole number", value)
	}
	whole, _ := number.Int(nil)
	return whole.String(), nil
}

// eachValue visits the values at a path, whether that is written as objects or as a key with dots, and through lists.
func eachValue(value gjson.Result, path string, visit func(gjson.Result)) {
	switch {
	case value.IsArray():
		value.ForEach(func(_, item gjson.Result) bool {
			eachValue(item, path, visit)
			return true
		})
	case value.IsObject() && path != "":
		value.ForEach(func(key, member gjson.Result) bool {
			rest, leads := strings.CutPrefix(path, key.Str)
			if leads && (rest == "" || rest[0] == '.') {
				eachValue(member, strings.TrimPrefix(rest, "."), visit)
			}
			return key.Str != path || strings.Contains(path, ".") // the engines refuse a key that comes twice
		})
	case path == "" && !value.IsObject() && value.Type != gjson.Null:
		visit(value)
	}
}
