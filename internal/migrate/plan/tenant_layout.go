package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// layout is the part of a plan that says where each tenant's alias goes.
type layout struct {
	Alias        string       `json:"alias"`
	LeaveAliases []string     `json:"leave_aliases,omitzero"`
	Tenants      *Tenancy     `json:"tenants"`
	Targets      []listedPart `json:"targets"`
	// Unlisted are the derived aliases that the old indices had, and that the plan does not make.
	Unlisted Derived `json:"unlisted,omitzero"`
}

// listedPart has the tenants that a Part leaves out of results.
type listedPart struct {
	Part   Part     `json:"part"`
	Routed []string `json:"routed,omitzero"`
	Spread []string `json:"spread,omitzero"`
}

// Layout spells that part of a plan with tenants, with those of the old indices' aliases that the plan does not list.
func (p *Plan) Layout(old Derived) (string, error) {
	l := layout{Alias: p.Alias, LeaveAliases: p.LeaveAliases, Tenants: p.Tenants, Unlisted: maps.Clone(old)}
	for name := range p.Directory().Made() {
		delete(l.Unlisted, name)
	}
	for _, part := range p.Targets {
		l.Targets = append(l.Targets, listedPart{part, part.Routed, part.Spread})
	}
	spelled, err := json.Marshal(l, json.Deterministic(true))
	return string(spelled), err
}

// FromLayout gives a plan that is good only for moving the tenants' aliases, and those that it does not list.
func FromLayout(spelled string) (*Plan, Derived, error) {
	var l layout
	err := json.Unmarshal([]byte(spelled), &l)
	if err == nil && (l.Tenants == nil || len(l.Targets) == 0) {
		err = errors.New("it has no tenants")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the tenants' layout in the journal is damaged: %w", err)
	}
	p := &Plan{Alias: l.Alias, LeaveAliases: l.LeaveAliases, Tenants: l.Tenants, Target: Target{Index: l.Targets[0].Part.Index}}
	for _, listed := range l.Targets {
		listed.Part.Routed, listed.Part.Spread = listed.Routed, listed.Spread
		p.Targets = append(p.Targets, listed.Part)
	}
	return p, l.Unlisted, p.checkTenants()
}

// Without is the plan for what is left once some of its targets, but not all, are deleted. Every tenant keeps its home.
func (p *Plan) Without(deleted []string) *Plan {
	p.Directory() // which the two share, so it must be made from this one
	rest := *p
	rest.Targets = slices.DeleteFunc(slices.Clone(p.Targets), func(part Part) bool { return slices.Contains(deleted, part.Index) })
	rest.Target.Index, rest.Target.Shards = rest.Targets[0].Index, rest.Targets[0].Shards
	return &rest
}
