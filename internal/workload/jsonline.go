package workload

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
)

// jsonLine is the members of a line from a JSON slow log or a query log.
type jsonLine struct {
	record
	kind, message                     string
	routing, preference, requestCache string
	sampledMillis                     string
	body                              jsontree.Raw
	described                         bool   // it has members that describe a search
	searchKeys                        int    // members that belong in a search body
	unknown                           int    // members that do neither
	first                             string // the first member's name
}

func (p *lineParser) parseJSON(text string, e *entry) error {
	var line jsonLine
	likely := p.source
	if p.last.cut {
		likely = "" // it may be the start of a longer value
	}
	for key, value := range jsontree.RawMembers(text, likely) {
		switch line.first {
		case "":
			line.first = key
		case key:
			return errors.New("the line holds more than one record")
		}
		switch {
		case line.set(strings.TrimPrefix(key, "elasticsearch.slowlog."), value):
			line.described = true
		case isSearchKey(key):
			line.searchKeys++
		case key != "" && key[0] <= 'Z' && line.set(strings.ToLower(key), value):
			line.described = true
		default:
			line.unknown++
		}
	}
	switch {
	case isSearchLogger(line.logger) || strings.HasSuffix(line.kind, "search_slowlog"):
	case isIndexingLogger(line.logger) || strings.HasSuffix(line.kind, "indexing_slowlog"):
		return p.fillWrite(&line.record, line.message, e)
	case line.body.IsString() && strings.HasPrefix(line.message, "[") && line.totalShards != "":
	case line.logger != "" && line.message != "":
		return errUnrelated
	default:
		return p.fillQueryLog(text, &line, e)
	}
	line.subject, line.source = line.message, line.body
	if line.body == "" {
		line.source = cutSource(text)
	}
	if line.source == "" && (line.tookMillis == "" || !strings.HasSuffix(text, "}")) {
		if err := line.readMessage(line.message); err != nil {
			return err
		}
	}
	return p.fill(&line.record, e)
}

// set takes a member, and reports whether its name is a known one.
func (l *jsonLine) set(name string, value jsontree.Raw) bool {
	var field *string
	switch name {
	case "source", "body", "search", "request":
		if !l.hasSearchBody() {
			l.body = value
		}
		return true
	case "index", "indices", "target":
		field = &l.indices
	case "time", "timestamp", "@timestamp", "ts":
		field = &l.time
	case "user", "user.name", "user_id", "userId":
		field = &l.user
	case "took":
		field = &l.took
	case "took_millis", "took_ms":
		field = &l.tookMillis
	case "sampled_ms":
		field = &l.sampledMillis
	case "routing":
		field = &l.routing
	case "preference":
		field = &l.preference
	case "request_cache":
		field = &l.requestCache
	case "component", "log.logger":
		field = &l.logger
	case "type", "event.dataset":
		field = &l.kind
	case "node.name", "elasticsearch.node.name":
		field = &l.node
	case "message":
		field = &l.message
	case "id":
		field = &l.id
	case "total_shards":
		field = &l.totalShards
	case "shards":
		field = &l.shards
	default:
		return false
	}
	*field = value.Text()
	return true
}

func (p *lineParser) fillQueryLog(text string, line *jsonLine, e *entry) (err error) {
	body := text
	switch {
	case !strings.HasSuffix(text, "}"):
		return errBroken
	case line.body != "" && (line.searchKeys == 0 || line.hasSearchBody()):
		body = strings.TrimSpace(line.body.Text())
	case line.searchKeys == 0 && line.first != "":
		return errNoSearch
	case line.unknown > 0 && !gjson.Get(text, "[query,aggs,aggregations,knn,suggest].0").IsObject():
		return errNoSearch // a document that happens to have a size or a version
	case line.described:
		body = searchMembers(text)
	}
	if e.Body, err = checkBody(body); err != nil {
		return err
	}
	if line.searchKeys > 0 && !line.hasSearchBody() {
		if e.Body, err = unwrapQuery(e.Body, line.searchKeys); err != nil {
			return err
		}
	}
	if !IsSearch(e.Body) {
		return errNoSearch
	}
	e.bodyHash, e.wrapped = hash(e.Body), line.described
	e.User, e.Target, e.Routing, e.Preference = line.user, strings.ReplaceAll(line.indices, " ", ""), line.routing, line.preference
	if line.requestCache != "" {
		e.RequestCache = new(strings.EqualFold(line.requestCache, "true"))
	}
	if e.Took, e.Timed = parseTook(line.took, line.tookMillis); !e.Timed && cmp.Or(line.took, line.tookMillis) != "" {
		return errors.New(`"took" is neither milliseconds nor a time such as "1.5s"`)
	}
	var ok bool
	if e.Sampled, ok = parseDuration(line.sampledMillis); !ok && line.sampledMillis != "" {
		return errors.New(`"sampled_ms" is not a number of milliseconds`)
	}
	e.Time, err = p.clock.parse(line.time)
	return err
}

// searchMembers picks the body out of a line that mixes it with time, user and the like.
func searchMembers(line string) string {
	var body strings.Builder
	body.Grow(len(line))
	separator := byte('{')
	for key, value := range jsontree.RawMembers(line, "") {
		if isSearchKey(key) {
			body.WriteByte(separator)
			body.WriteString(`"` + key + `":`)
			body.WriteString(string(value))
			separator = ','
		}
	}
	body.WriteByte('}')
	return body.String()
}

// unwrapQuery serves logs that keep the whole body under "query".
func unwrapQuery(body string, members int) (string, error) {
	inner, ok := strings.CutPrefix(body, `{"query":`)
	if !ok {
		return body, nil
	}
	if inner[0] != '{' {
		return "", errors.New(`"query" is not a JSON object`)
	}
	// knn is both a clause and a part of a body.
	first, _, _ := strings.Cut(strings.TrimPrefix(inner, `{"`), `"`)
	if members == 1 && first != "knn" && isSearchKey(first) {
		return gjson.Get(body, "query").Raw, nil
	}
	return body, nil
}

func (l *jsonLine) hasSearchBody() bool { return l.body.IsObject() && IsSearch(string(l.body)) }

// IsSearch reports whether an object is empty or has a member that belongs in a search body.
func IsSearch(object string) bool {
	if strings.HasPrefix(object, `{"query":`) {
		return true
	}
	empty := true
	for key := range jsontree.RawMembers(object, "") {
		if empty = false; isSearchKey(key) {
			return true
		}
	}
	return empty
}

func isSearchKey(key string) bool {
	switch key {
	case "query", "size", "from", "sort", "aggs", "aggregations", "post_filter", "_source", "fields", "stored_fields",
		"docvalue_fields", "script_fields", "runtime_mappings", "derived", "highlight", "suggest", "collapse", "rescore",
		"search_after", "track_total_hits", "track_scores", "min_score", "terminate_after", "timeout", "explain", "profile",
		"version", "seq_no_primary_term", "indices_boost", "stats", "knn", "retriever", "rank", "sub_searches", "pit", "slice",
		"ext", "search_pipeline", "include_named_queries_score":
		return true
	}
	return false
}
