package workload

import (
	"errors"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
)

// record is a slow log line's values, as text.
type record struct {
	time, logger, node, user, id string
	subject                      string // "[index][shard]"; a request-level line has none
	took, tookMillis             string
	totalShards, shards, indices string
	source                       jsontree.Raw
}

// parsePlain reads "[time][level][logger] [node] [index][shard] took[...], ...".
func (p *lineParser) parsePlain(line string, e *entry) error {
	var r record
	rest := line
	for r.time == "" || r.time[0] < '0' || r.time[0] > '9' || !strings.HasPrefix(rest, "[") {
		var ok bool
		if r.time, rest, ok = bracketed(rest, "["); !ok {
			return errNotALog
		}
	}
	_, rest, _ = bracketed(rest, "[") // the level
	logger, rest, ok := bracketed(rest, "[")
	if !ok {
		return errNotALog
	}
	r.logger = strings.TrimSpace(logger)
	r.node, rest, _ = bracketed(rest, "[")
	e.plain = true
	if isIndexingLogger(r.logger) {
		return p.fillWrite(&r, rest, e)
	}
	if !isSearchLogger(r.logger) {
		return errUnrelated
	}
	if err := r.readMessage(rest); err != nil {
		return err
	}
	return p.fill(&r, e)
}

func isSearchLogger(name string) bool {
	return strings.HasPrefix(name, "i.s.s.") || strings.HasPrefix(name, "index.search.slowlog") ||
		name == "c.s.r.slowlog" || name == "cluster.search.request.slowlog"
}

// bracketed returns the text between opening, which ends in "[", and the next "]".
func bracketed(text, opening string) (inside, rest string, ok bool) {
	if _, text, ok = strings.Cut(text, opening); !ok {
		return "", "", false
	}
	return strings.Cut(text, "]")
}

// readMessage reads "[index][shard] took[...], ..., source[...], id[...]".
func (r *record) readMessage(message string) error {
	head, tail, ok := strings.Cut(message, " source[")
	if !ok {
		return errors.New("the line is cut short before the search")
	}
	subject, _, _ := strings.Cut(head, "took[")
	r.subject = strings.TrimSpace(subject)
	r.took, _, _ = bracketed(head, "took[")
	r.tookMillis, _, _ = bracketed(head, " took_millis[")
	r.totalShards, _, _ = bracketed(head, " total_shards[")
	r.shards, _, _ = bracketed(head, " shards[")
	r.indices, _, _ = bracketed(head, " indices[")

	// The source has brackets of its own, so its end is found from the right.
	end := 0
	if !strings.HasPrefix(tail, "]") {
		if end = strings.LastIndex(tail, "}], id[") + 1; end == 0 {
			end = len(tail) // setSource finds it the slow way, if there is one
			if trimmed := strings.TrimRight(tail, ", "); strings.HasSuffix(trimmed, "}]") {
				end = len(trimmed) - 1
			}
		}
		if end == 0 {
			return errBroken
		}
	}
	r.source = jsontree.Raw(tail[:end])
	r.id, _, _ = bracketed(tail[end:], " id[")
	return nil
}

// fill turns a record into an entry.
func (p *lineParser) fill(r *record, e *entry) (err error) {
	e.Slow, e.node, e.requestID, e.User = true, r.node, r.id, r.user
	if e.User == "" {
		e.User = r.id
	}
	if err := r.locate(e); err != nil {
		return err
	}
	if e.Time, err = p.clock.parse(r.time); err != nil {
		return err
	}
	if e.Took, e.Timed = parseTook(r.took, r.tookMillis); !e.Timed {
		return errors.New("the line does not say how long the search took")
	}
	return p.setSource(r.source, e)
}

// locate says which shard and phase the line speaks for.
func (r *record) locate(e *entry) error {
	if !strings.HasPrefix(r.subject, "[") {
		e.Target = strings.ReplaceAll(strings.Trim(r.indices, "[]"), " ", "")
		_, total, _ := strings.Cut(r.shards, "total:")
		total, _, _ = strings.Cut(total, ",")
		e.totalShards, _ = strconv.Atoi(strings.TrimSpace(total)) // 0 stands for unknown
		return nil
	}
	index, shard, _ := strings.Cut(strings.TrimSuffix(r.subject[1:], "]"), "][")
	number, err := strconv.Atoi(shard)
	if err != nil {
		return errors.New("the line names no [index][shard]")
	}
	e.Target, e.shard, e.phase = index, number, queryPhase
	if strings.HasSuffix(r.logger, "fetch") {
		e.phase = fetchPhase
	}
	e.totalShards, _ = strconv.Atoi(r.totalShards)
	return nil
}
