package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"esctl/internal/jsontree"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// trial is a request that needs one right and can change nothing. Rights are checked before all
// else, so any answer but 403 shows that the right is held.
type trial struct {
	method string
	// In both, NAMES stands for the names, and ABSENT for one that no index has but the same roles cover.
	// SEVERAL is true or false.
	path, body string
	single     bool // takes one name
	// OpenSearch can be set to skip forbidden indices silently. Where it may, this is how the reply
	// shows an index that was not skipped.
	listed string
}

const (
	// neverMatches is a condition that no document meets.
	neverMatches    = "routing=esctl&if_seq_no=9007199254740991&if_primary_term=9007199254740991"
	profiledNothing = `{"size": 0, "profile": true, "track_total_hits": false, "terminate_after": 1}`
	noSuchAlias     = `{"remove": {"indices": NAMES, "alias": "esctl-probe-no-such-alias"}}`
)

var trials = map[Right]trial{
	Describe:     {method: http.MethodGet, path: "/NAMES?ignore_unavailable=true&filter_path=**.uuid"},
	ReadMappings: {method: http.MethodGet, path: "/NAMES/_mapping?ignore_unavailable=true&filter_path=error,status"},
	ReadAliases:  {method: http.MethodGet, path: "/NAMES/_alias?ignore_unavailable=SEVERAL", listed: `"%s"`},
	ReadStats:    {method: http.MethodGet, path: "/NAMES/_stats/docs?ignore_unavailable=SEVERAL&filter_path=indices.**.uuid", listed: `"%s"`},
	SearchDocs:   {method: http.MethodPost, path: "/NAMES/_search?ignore_unavailable=SEVERAL&pre_filter_shard_size=1000000&filter_path=profile.shards.id", body: profiledNothing, listed: "[%s]"},
	GetDocs:      {method: http.MethodGet, path: "/NAMES/_doc/esctl-probe?routing=esctl", single: true},
	// The body is no document, and require_alias keeps the index from being created.
	IndexDocs:    {method: http.MethodPut, path: "/NAMES/_doc/esctl-probe?require_alias=true&pipeline=_none&" + neverMatches, body: "[]", single: true},
	DeleteDocs:   {method: http.MethodDelete, path: "/NAMES/_doc/esctl-probe?" + neverMatches, single: true},
	RefreshIndex: {method: http.MethodPost, path: "/NAMES/_refresh?ignore_unavailable=true"},
	FlushIndex:   {method: http.MethodPost, path: "/ABSENT,NAMES/_flush?ignore_unavailable=false"},

	CreateIndex:    {method: http.MethodPut, path: "/NAMES", body: `{"settings": {"index.esctl_probe": 1, "index.hidden": true}}`, single: true},
	ChangeMapping:  {method: http.MethodPut, path: "/NAMES/_mapping", body: `{"properties": {"esctl_probe": {"type": "esctl_probe"}}}`},
	ChangeSettings: {method: http.MethodPut, path: "/NAMES/_settings", body: `{"index.esctl_probe": 1}`},
	BlockIndex:     {method: http.MethodPut, path: "/ABSENT,NAMES/_block/write?ignore_unavailable=false"},
	ChangeAliases:  {method: http.MethodPost, path: "/_aliases", body: `{"actions": [` + noSuchAlias + `]}`},
	CloneIndex:     {method: http.MethodPost, path: "/NAMES/_clone/NAMES", single: true},
	// OpenSearch wants the right to delete every index in a call that deletes one.
	DeleteIndex: {method: http.MethodPost, path: "/_aliases", body: `{"actions": [{"remove_index": {"index": ABSENT}}, ` + noSuchAlias + `]}`},

	ReadHealth:        {method: http.MethodGet, path: "/_cluster/health?filter_path=status"},
	ReadState:         {method: http.MethodGet, path: "/_cluster/state/version"},
	ReadDisks:         {method: http.MethodGet, path: "/_nodes/_local/stats/fs?filter_path=_nodes"},
	SimulateTemplates: {method: http.MethodPost, path: "/_index_template/_simulate_index/esctl-probe?filter_path=overlapping"},
	ReadTemplates:     {method: http.MethodGet, path: "/_template?filter_path=*.order"},
}

// trialBytes is the room for names in a URL.
const trialBytes = 3000

// tryRights tries each right on all its names at once, and name by name only if that is forbidden.
func (s *Security) tryRights(ctx context.Context, wanted map[Right][]string) (lacks []Lack, err error) {
	type attempt struct {
		right Right
		names []string
	}
	var attempts []attempt
	for right, names := range wanted {
		t, exists := trials[right]
		switch {
		case !exists: // only Elasticsearch knows it
		case right.OnCluster():
			attempts = append(attempts, attempt{right, []string{""}})
		default:
			for _, batch := range t.batches(names) {
				attempts = append(attempts, attempt{right, batch})
			}
		}
	}
	var mutex sync.Mutex
	err = parallel.Each(ctx, attempts, securityWorkers, func(ctx context.Context, a attempt) error {
		found, err := s.narrow(ctx, a.right, a.names)
		mutex.Lock()
		defer mutex.Unlock()
		lacks = append(lacks, found...)
		return err
	})
	return lacks, err
}

// batches divides names into as few requests as fit a URL.
func (t trial) batches(names []string) (batches [][]string) {
	longest := 0
	for _, name := range escape(names...) {
		longest = max(longest, len(name))
	}
	if t.single {
		longest = trialBytes
	}
	return slices.Collect(slices.Chunk(names, max(1, trialBytes/(longest+1))))
}

// narrow finds out on which of the names the right is missing.
func (s *Security) narrow(ctx context.Context, right Right, names []string) (lacks []Lack, err error) {
	t := trials[right]
	together, err := s.try(ctx, right, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !together.forbidden && !t.skipped(together, name) {
			continue
		}
		alone := together
		if len(names) > 1 {
			if alone, err = s.try(ctx, right, []string{name}); err != nil {
				return nil, err
			}
		}
		// An index that was skipped is forbidden, unless it turns out not to exist.
		if alone.forbidden || t.skipped(alone, name) || t.skipped(together, name) && alone.succeeded {
			lacks = append(lacks, Lack{right, name, s.grantFor(right, alone.text)})
		}
	}
	return lacks, nil
}

// verdict is how a trial ended. One that failed as it was meant to is neither forbidden nor has succeeded.
type verdict struct {
	forbidden, succeeded bool
	text                 string
}

func (t trial) skipped(v verdict, name string) bool {
	return v.succeeded && t.listed != "" && !strings.Contains(v.text, fmt.Sprintf(t.listed, name))
}

func (s *Security) try(ctx context.Context, right Right, names []string) (verdict, error) {
	t, absent := trials[right], stored.HelperName(names[0], "probe")
	list, _ := json.Marshal(names, lenient) // strings always encode
	inPath := strings.NewReplacer("NAMES", strings.Join(escape(names...), ","), "ABSENT", escape(absent)[0], "SEVERAL", strconv.FormatBool(len(names) > 1))
	inBody := strings.NewReplacer("NAMES", string(list), "ABSENT", string(jsontree.AppendString(nil, absent)))
	v, err := s.verdictOn(ctx, plainRequest{t.method, inPath.Replace(t.path), inBody.Replace(t.body)})
	if err != nil {
		return v, fmt.Errorf("cannot tell whether the user may %s: %w", right, err)
	}
	return v, nil
}

func (s *Security) verdictOn(ctx context.Context, request plainRequest) (verdict, error) {
	reply, err := s.client.fetch(ctx, request)
	if IsForbidden(err) || failedAsMeant(err) {
		return verdict{forbidden: IsForbidden(err), text: err.Error()}, nil
	}
	byShard := strings.Contains(string(reply), `"type":"security_exception"`)
	return verdict{forbidden: byShard, succeeded: !byShard && err == nil, text: string(reply)}, err
}

// missingActions is how OpenSearch says what it wanted, which may be a step of the request, such as indices:admin/refresh[s].
var missingActions = regexp.MustCompile(`no permissions for \[(\S.*?)\] and User`)

func (s *Security) grantFor(right Right, refusal string) string {
	if s.guard == elasticGuard {
		return rights[right].privilege
	}
	if named := missingActions.FindStringSubmatch(refusal); named != nil {
		return named[1]
	}
	return rights[right].action
}

// failedAsMeant reports whether a request failed in a way that only comes after the check of its rights.
func failedAsMeant(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch reply.Type {
	case "index_not_found_exception", "aliases_not_found_exception", "resource_already_exists_exception", "invalid_index_name_exception",
		"version_conflict_engine_exception", "document_missing_exception", "cluster_block_exception", "index_closed_exception":
		return true
	case "null_pointer_exception": // how OpenSearch 3 says that there is no index to clone
		return strings.Contains(reply.Error(), `"indexMetadata" is null`)
	case "": // no such document
		return reply.Status == http.StatusNotFound && strings.Contains(reply.Message, `"_index"`)
	}
	return strings.Contains(reply.Message, "esctl_probe") || isViewRefusal(err)
}
