package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

const (
	denseVector = "dense_vector"
	knnVector   = "knn_vector"
)

// vector is what the two engines' vector fields have in common, in Elasticsearch's words.
type vector struct {
	dims           *jsontree.Node
	element        string // float, byte or bit
	searched       bool   // for nearest neighbours, and not only by scripts
	similarity     string
	links, breadth int    // of the graph: m and ef_construction
	library        string // of OpenSearch
	exact          bool   // every vector is compared, with no graph
	compressed     bool
}

// spaces are OpenSearch's names for the similarities. Each pair scores alike. dot_product takes only vectors
// of length 1, for which it is the cosine.
var spaces = map[string]string{"l2_norm": "l2", "cosine": "cosinesimil", "dot_product": "cosinesimil", "max_inner_product": "innerproduct"}

func number(value *jsontree.Node, fallback int) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return fallback
}

// SpellVectors says "index" on the vectors of a mapping that no server has spelled, where that is From's default.
// Without From, it takes today's default for a target that has none of its own.
func (b Between) SpellVectors(root *jsontree.Node) {
	if indexed := b.From.Since(engine.Elasticsearch, 8, 11) || b.From.Name == "" && b.Lacks("types", denseVector); !indexed || b.Alike() {
		return
	}
	eachLeaf(root, func(definition *jsontree.Node, _ bool) {
		if definition.Get("type").Text() == denseVector && definition.Get("index") == nil {
			definition.Set("index", jsontree.NewBool(true))
		}
	})
}

// readDense reads a field as a server spells it, which says "index" unless its default was false.
func (t *translator) readDense(definition *jsontree.Node, inTemplate bool) vector {
	options, index := definition.Get("index_options"), definition.Get("index").Text()
	byDefault := definition.Get("similarity") != nil || inTemplate && t.From.Since(engine.Elasticsearch, 8, 11)
	v := vector{
		dims: definition.Get("dims"), element: cmp.Or(definition.Get("element_type").Text(), "float"),
		searched: index == "true" || index == "" && byDefault, similarity: cmp.Or(definition.Get("similarity").Text(), "cosine"),
		links: number(options.Get("m"), 16), breadth: number(options.Get("ef_construction"), 100),
		exact: strings.HasSuffix(options.Get("type").Text(), "flat"), compressed: strings.Contains(options.Get("type").Text(), "_"),
	}
	if !v.searched || v.element == "bit" {
		v.similarity = "l2_norm"
	}
	return v
}

func (t *translator) readKNN(definition *jsontree.Node) vector {
	settings, method := t.original.Settings, definition.Get("method")
	graph := method.Get("parameters")
	v := vector{
		dims: definition.Get("dimension"), element: strings.ToLower(cmp.Or(definition.Get("data_type").Text(), "float")),
		// A file may hold a mapping without its settings.
		searched: settings.Text("index.knn") == "true" || method != nil,
		links:    number(graph.Get("m"), 16), breadth: number(graph.Get("ef_construction"), 100),
		library: strings.ToLower(cmp.Or(method.Get("engine"), definition.Get("engine")).Text()), exact: method.Get("name").Text() == "flat",
		compressed: graph.Get("encoder") != nil && graph.Get("encoder", "name").Text() != "flat" || definition.Get("mode").Text() == "on_disk" ||
			cmp.Or(definition.Get("compression_level").Text(), "1x") != "1x",
	}
	space := cmp.Or(method.Get("space_type"), definition.Get("space_type"))
	if method == nil {
		space = cmp.Or(space, settings["index.knn.space_type"])
		v.links, v.breadth = settings.Int("index.knn.algo_param.m", v.links), settings.Int("index.knn.algo_param.ef_construction", v.breadth)
	}
	name := strings.ToLower(cmp.Or(space.Text(), "l2"))
	v.similarity = cmp.Or(map[string]string{"l2": "l2_norm", "hamming": "l2_norm", "cosinesimil": "cosine", "innerproduct": "max_inner_product"}[name], name)
	if v.element == "binary" {
		v.element = "bit"
	}
	return v
}

func (t *translator) readVector(definition *jsontree.Node, inTemplate bool) vector {
	if definition.Get("type").Text() == denseVector {
		return t.readDense(definition, inTemplate)
	}
	return t.readKNN(definition)
}

func (t *translator) vector(definition *jsontree.Node, at place) (indexed bool) {
	kind, v := definition.Get("type").Text(), t.readVector(definition, at.inTemplate)
	if model := definition.Get("model_id"); model != nil && (t.From.Name != "" || t.Lacks("types", kind)) {
		return t.unindex(definition, at, "The trained model "+model.Text()+" is in the old cluster")
	}
	if t.keepsVector(definition, v, at) {
		if kind == knnVector && definition.Get("method") != nil {
			t.Settings["index.knn"] = text("true")
		}
		if kind == knnVector && v.searched && t.scoresCosineUnlike(v, v.library) {
			t.note(Loss, at.fact, "%s keeps its neighbours, but their scores change: OpenSearch 2.19 changed the formula for cosinesimil.", at.subject()).Way = checkScores
		}
		return true
	}
	write := t.writeKNN
	if t.To.Name == engine.Elasticsearch {
		write = t.writeDense
	}
	translated, losses := write(v)
	if translated == nil {
		return t.unindex(definition, at, losses[0])
	}
	if meta := definition.Get("meta"); meta != nil {
		translated.Set("meta", meta)
	}
	*definition = *translated
	change := t.note(Same, at.fact, "%s is %s.", at.subject(), translated)
	if v.searched && v.compressed {
		change.Effect, change.What = Minor, change.What+" Its vectors are no longer compressed, so they take more memory."
	}
	if v.searched && v.exact {
		losses = append(losses, "Its neighbours were exact, and are now approximate")
	}
	if losses != nil {
		change.Effect, change.Way, change.What = Loss, checkScores+" "+defineIt, change.What+" "+strings.Join(losses, ". ")+"."
	}
	return true
}

const (
	checkScores = "Check any search that has a min_score, or adds other scores to the vector's."
	otherScores = "Its neighbours are the same, but their scores are not"
)

// keepsVector reports whether To takes a definition as it is, and means the same by it.
func (t *translator) keepsVector(definition *jsontree.Node, v vector, at place) bool {
	kind := definition.Get("type").Text()
	takesAll := func(table string, object *jsontree.Node) bool {
		return object == nil || !slices.ContainsFunc(object.Members, func(m jsontree.Member) bool { return !t.takes(table, m.Key, m.Value) })
	}
	options, method := definition.Get("index_options"), definition.Get("method")
	switch {
	case t.Lacks("types", kind) || !takesAll(kind, definition) || !takesAll("dense_vector.index_options", options) || !takesAll("knn_vector.method", method):
		return false
	case kind == denseVector && v.searched && !t.To.Since(engine.Elasticsearch, 8, 0): // which takes "index", and ignores it
		return false
	case kind == knnVector: // without a method, it takes its graph from settings that To may lack
		return method != nil || !slices.ContainsFunc([]string{"index.knn.space_type", "index.knn.algo_param.m", "index.knn.algo_param.ef_construction"},
			func(name string) bool { return t.original.Settings[name] != nil && t.Settings[name] == nil })
	case t.From.Name == "" || mapping.Find(t.written, at.path).Get("type").Text() == kind:
		return true
	}
	// From 8.11 a vector is indexed unless it says otherwise, and from 8.14 it is compressed.
	sameIndex := definition.Get("index") != nil || v.searched == t.To.Since(engine.Elasticsearch, 8, 11)
	return sameIndex && (!v.searched || options != nil || !t.To.Since(engine.Elasticsearch, 8, 14) || t.From.Since(engine.Elasticsearch, 8, 14))
}

// scoresCosineUnlike reports whether just one side scores a cosine as 1/(2-cos), as OpenSearch's native libraries did before 2.19.
func (t *translator) scoresCosineUnlike(v vector, library string) bool {
	older := func(e engine.Engine, library string) bool {
		return e.Name == engine.OpenSearch && !e.Since(engine.OpenSearch, 2, 19) && library != "lucene"
	}
	return spaces[v.similarity] == "cosinesimil" && t.From.Name != "" && older(t.From, v.library) != older(t.To, library)
}

// writeDense spells a field as the server gives it back. Without a field, the one loss is the reason.
func (t *translator) writeDense(v vector) (definition *jsontree.Node, losses []string) {
	definition = object("type", text(denseVector))
	if v.dims != nil {
		definition.Set("dims", jsontree.NewInt(int64(number(v.dims, 0))))
	}
	if v.element != "float" {
		if !slices.Contains([]string{"byte", "bit"}, v.element) || !t.takes(denseVector, "element_type", text(v.element)) {
			return nil, []string{t.To.String() + " has no vectors of " + v.element}
		}
		definition.Set("element_type", text(v.element))
	}
	if v.searched && (spaces[v.similarity] == "" || !t.To.Since(engine.Elasticsearch, 8, 0) || !t.takes(denseVector, "similarity", text(v.similarity))) {
		v.searched, losses = false, []string{t.To.String() + " cannot find neighbours by " + v.similarity + ", so only scripts can use it"}
	}
	if v.searched || t.To.Since(engine.Elasticsearch, 8, 11) {
		definition.Set("index", jsontree.NewBool(v.searched))
	}
	if !v.searched {
		return definition, losses
	}
	if t.scoresCosineUnlike(v, "lucene") || v.element == "bit" && t.From.Name != engine.Elasticsearch {
		losses = append(losses, otherScores)
	}
	return definition.Set("similarity", text(v.similarity)).Set("index_options", v.graph(object("type", text("hnsw")))), losses
}

func (v vector) graph(into *jsontree.Node) *jsontree.Node {
	return into.Set("m", jsontree.NewInt(int64(v.links))).Set("ef_construction", jsontree.NewInt(int64(v.breadth)))
}

// writeKNN is writeDense for OpenSearch.
func (t *translator) writeKNN(v vector) (definition *jsontree.Node, losses []string) {
	if v.dims == nil {
		return nil, []string{t.To.String() + " needs a vector's number of dimensions beforehand"}
	}
	definition = object("type", text(knnVector)).Set("dimension", v.dims)
	space := spaces[v.similarity]
	if v.element != "float" {
		dataType := map[string]string{"byte": "byte", "bit": "binary"}[v.element]
		if dataType == "" || !t.takes(knnVector, "data_type", text(dataType)) {
			return nil, []string{t.To.String() + " has no vectors of " + v.element}
		}
		if definition.Set("data_type", text(dataType)); v.element == "bit" {
			space = "hamming"
		}
	}
	if v.searched && space == "" {
		v.searched, losses = false, []string{t.To.String() + " cannot find neighbours by " + v.similarity + ", so only scripts can use it"}
	}
	if !v.searched && !t.searchesAnyVector() { // in an index that does, every vector gets a graph
		return definition, losses
	}
	library := t.library(v, space)
	unlikeFormula := v.element == "bit" && t.From.Name != engine.OpenSearch || v.element == "byte" && v.similarity == "dot_product"
	if v.searched && (t.scoresCosineUnlike(v, library) || unlikeFormula) {
		losses = append(losses, otherScores)
	}
	if v.element == "byte" && v.similarity == "dot_product" { // these need not have length 1
		space = "innerproduct"
	}
	t.Settings["index.knn"] = text("true")
	return definition.Set("method", object("engine", text(library)).Set("space_type", text(cmp.Or(space, "l2"))).
		Set("name", text("hnsw")).Set("parameters", v.graph(jsontree.NewObject()))), losses
}

// library prefers Lucene, which Elasticsearch uses too. A native library's vectors go to a native one, which keeps heeding ef_search.
func (t *translator) library(v vector, space string) string {
	native := t.From.Name == engine.OpenSearch && v.library != "lucene"
	switch {
	case space == "hamming", native && t.To.Since(engine.OpenSearch, 2, 19):
		return "faiss"
	case t.To.Since(engine.OpenSearch, 2, 13), t.To.Since(engine.OpenSearch, 2, 2) && space != "innerproduct":
		return "lucene"
	}
	return "nmslib"
}

func (t *translator) noteGraphs() {
	switch was, is := t.original.Settings.Text("index.knn") == "true", t.Settings.Text("index.knn") == "true"; {
	case is && !was:
		t.note(Same, "setting:index.knn", "index.knn is true, so that neighbours can be found.")
	case was && !is:
		t.note(Same, "setting:index.knn", "index.knn is left out: each vector field says for itself whether it is indexed.")
	}
}

func (t *translator) searchesAnyVector() (found bool) {
	eachLeaf(t.original.Mappings, func(definition *jsontree.Node, inTemplate bool) {
		kind := definition.Get("type").Text()
		found = found || (kind == denseVector || kind == knnVector) && t.readVector(definition, inTemplate).searched
	})
	return found
}

// eachLeaf visits the definitions that hold values, with those that dynamic templates give.
func eachLeaf(root *jsontree.Node, visit func(definition *jsontree.Node, inTemplate bool)) {
	for leaf := range mapping.Leaves(root) {
		visit(leaf.Definition, false)
	}
	for _, template := range mapping.DynamicTemplates(root) {
		if definition := template.Value.Get("mapping"); definition != nil {
			visit(definition, true)
			for _, multiField := range definition.Get("fields").All() {
				visit(multiField, true)
			}
		}
	}
}
