package workload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/cluster"
)

// ErrNothingToSend is for a log whose searches all had to be left out.
var ErrNothingToSend = errors.New("no search in the log can be sent again: each needs a scroll or a point in time, is cut short, or was rewritten by its shard")

// Unsendable says why s cannot be sent again, or is "".
func (s *Search) Unsendable() string {
	has := func(key string) bool {
		return strings.Contains(s.Body, `"`+key+`":`) && gjson.Get(s.Body, key).Exists()
	}
	switch {
	case s.Cut:
		return "the log holds only its start"
	case s.KNN:
		return "shards log a k-NN search without its k, candidates and filter; esctl workload record gets it whole"
	case has("pit") || has("slice"):
		return "it belongs to a scroll or a point in time, which is gone by now"
	}
	return ""
}

// Aim makes s search target, unless that is "", and checks that s can then be sent.
func (s *Search) Aim(target string) error {
	if target != "" {
		s.Target = target
		return cluster.CheckSearchable(target)
	}
	if s.Target == "" {
		return fmt.Errorf("%s names no index; say which to search with --target", s.Place)
	}
	if err := cluster.CheckSearchable(s.Target); err != nil {
		return fmt.Errorf("%s: %w", s.Place, err)
	}
	return nil
}

// Probe is s as a request.
func (s *Search) Probe() cluster.Probe {
	return cluster.Probe{Target: s.Target, Body: s.Body, Routing: s.Routing, Preference: s.Preference, RequestCache: s.RequestCache}
}
