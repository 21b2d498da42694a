package access

import (
	"context"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/stored"
)

// Check returns a *Refusal if the user does not meet every need, or if that cannot be established. It
// changes none of the indices. On a cluster without security it only asks who the user is.
func Check(ctx context.Context, client *cluster.Client, needs []Need) error {
	security, err := client.Security(ctx)
	if err != nil || !security.Enabled() {
		return err
	}
	w, err := gather(ctx, client, needs)
	if err != nil {
		return err
	}
	refusal := &Refusal{User: security.User}
	if refusal.Lacks, err = security.Lacks(ctx, w.rights); err != nil {
		return err
	}
	if refusal.Restrictions, err = security.Restrictions(ctx, w.whole); err != nil {
		return err
	}
	// The rights that would tell are not asked for on journals, where only a known restriction counts.
	refusal.Restrictions = slices.DeleteFunc(refusal.Restrictions, func(r cluster.Restriction) bool {
		return r.Kind == cluster.Undetermined && stored.IsHelper(r.Index)
	})
	if len(refusal.Lacks) == 0 { // or most of them would be named twice
		if refusal.Excesses, err = security.Excesses(ctx, w.derived); err != nil {
			return err
		}
	}
	if refusal.empty() && len(w.rights[cluster.FlushIndex]) > 0 && len(w.rights[cluster.BlockIndex]) > 0 {
		if refusal.Lacks, err = security.Rehearse(ctx, w.rights[cluster.BlockIndex]); err != nil {
			return err
		}
	}
	if refusal.empty() {
		return nil
	}
	return refusal
}

// wants are the needs by kind, on the indices' own names.
type wants struct {
	rights  map[cluster.Right][]string
	whole   []string
	derived map[string][]string
}

func gather(ctx context.Context, client *cluster.Client, needs []Need) (wants, error) {
	w := wants{rights: map[cluster.Right][]string{}, derived: map[string][]string{}}
	for _, need := range needs {
		names := []string{need.Name}
		if need.Members {
			var err error
			if names, err = client.Members(ctx, need.Name); cluster.IsForbidden(err) {
				w.rights[cluster.ReadState] = []string{""}
			} else if err != nil {
				return w, err
			}
		}
		need.Whole = need.Whole || need.WholeByName && client.Info.Engine.Name == engine.Elasticsearch
		w.add(need, names)
	}
	return w, nil
}

func (w *wants) add(need Need, names []string) {
	var handles []string
	for _, name := range names {
		derived := need.Derived
		if len(need.ByHandle) > 0 {
			handles, derived = append(handles, anyHandle(name)), append(slices.Clip(derived), anyHandle(name))
		}
		if len(derived) > 0 {
			w.derived[name] = union(w.derived[name], derived)
		}
	}
	for _, right := range need.Rights {
		w.rights[right] = union(w.rights[right], names)
	}
	for _, right := range need.ByHandle {
		w.rights[right] = union(w.rights[right], handles)
	}
	if need.Whole {
		w.whole = union(w.whole, names)
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
