package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
)

// ReadSurroundings reads the templates, pipelines and policies that bear on a scene, each on its own cluster.
func ReadSurroundings(ctx context.Context, ends cluster.Ends, scene Scene, intent *behaviour.Intent) (behaviour.Surroundings, error) {
	s := surveyor{client: ends.To, Scene: scene, intent: intent, hasTarget: true, hasSources: !ends.Across()}
	around, err := s.survey(ctx)
	if err != nil || s.hasSources {
		return around, err
	}
	s.client, s.hasTarget, s.hasSources = ends.From, false, true
	old, err := s.survey(ctx)
	around.Old = &old
	return around, err
}

// surveyor reads one cluster.
type surveyor struct {
	Scene
	client                *cluster.Client
	hasTarget, hasSources bool
	intent                *behaviour.Intent
	around                behaviour.Surroundings
}

func (s *surveyor) survey(ctx context.Context) (behaviour.Surroundings, error) {
	s.around = behaviour.Surroundings{Templates: map[string][]behaviour.Template{}, Absent: map[string]string{}, Managed: map[string]behaviour.Managed{}}
	steps := []func(context.Context) error{s.readISM, s.readILM, s.readILMPolicy}
	if !s.Back {
		steps = append(steps, s.readTemplates, s.findPipelines)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return s.around, err
		}
	}
	return s.around, nil
}

func (s *surveyor) readTemplates(ctx context.Context) error {
	var names []string
	_, meant := s.intent.Source.RollsOver()
	next := behaviour.NextName(s.Plan.Target.Index)
	if s.hasTarget && s.Target == nil {
		names = s.Plan.TargetNames()
	}
	if s.hasTarget && meant && next != "" {
		names = append(names, next)
	}
	if s.hasSources && meant && next != "" {
		names = append(names, behaviour.NextName(s.intent.Source.Leader.Index))
	}
	for _, name := range names {
		effects, err := s.client.TemplateEffects(ctx, name, func(pattern string) bool { return mapping.Match(pattern, name) })
		if err != nil {
			return fmt.Errorf("cannot tell which templates match %s: %w", name, err)
		}
		s.around.Templates[name] = nil
		for _, effect := range effects {
			root, _ := (&mapping.Template{Kind: mapping.Bare, Body: effect.Mappings}).Mapping() // which some versions wrap in a type
			s.around.Templates[name] = append(s.around.Templates[name], behaviour.Template{
				Definition: behaviour.Definition{Settings: flatten(effect.Settings), Mappings: mapping.Expand(root)},
				Aliases:    slices.Sorted(maps.Keys(effect.Aliases)),
			})
		}
	}
	return nil
}

func (s *surveyor) findPipelines(ctx context.Context) error {
	if !s.hasTarget {
		return nil
	}
	for setting, name := range s.intent.NewPipelines() {
		switch definition, err := s.client.Definition(ctx, pipelineKind(setting), name); {
		case err == nil && definition == nil:
			s.around.Absent[setting] = "there is no such pipeline"
		case cluster.IsForbidden(err):
			s.around.Absent[setting] = "this user may not read pipelines to see that it exists"
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *surveyor) readISM(ctx context.Context) (err error) {
	if s.around.Policies, err = s.client.ISMPolicies(ctx); errors.Is(err, cluster.ErrNoISM) {
		return nil
	}
	s.around.ISM, s.around.OpenDistro = true, s.client.Info.Engine.Name == engine.Elasticsearch
	if err == nil && len(s.around.Policies) > 0 {
		err = s.explainISM(ctx)
	}
	if cluster.IsForbidden(err) {
		s.around.Forbidden, s.around.Managed, err = err.Error(), map[string]behaviour.Managed{}, nil
	}
	return err
}

func (s *surveyor) explainISM(ctx context.Context) error {
	var names []string
	tried := s.Plan.Target.Index
	if s.hasSources {
		names = sortedNames(s.Sources)
	}
	if !s.hasTarget {
		tried = names[0]
	} else if s.Target != nil {
		names = append(names, s.Plan.TargetNames()...)
	}
	if len(names) == 0 {
		return nil
	}
	explained, err := s.client.ExplainISM(ctx, names...)
	inUse := ""
	for name, index := range explained {
		policy := cmp.Or(index.Get("index.plugins.index_state_management.policy_id").Text(), index.Get("index.opendistro.index_state_management.policy_id").Text())
		if policy != "" {
			s.around.Managed[name], inUse = behaviour.Managed{Policy: policy, RolledOver: index.Get("rolled_over").Text() == "true"}, policy
		}
	}
	if err != nil || inUse == "" || s.Stage == behaviour.Planning { // one who only plans need not be allowed more
		return err
	}
	return s.client.TryISM(ctx, inUse, tried)
}

// readILM asks for the one thing that settings do not show: when an index was rolled over. If ILM does not say, that is a difference.
func (s *surveyor) readILM(ctx context.Context) error {
	rolled := slices.DeleteFunc(sortedNames(s.Sources), func(name string) bool { return !behaviour.RolledOver(s.Sources[name]) })
	if len(rolled) == 0 || !s.hasSources {
		return nil
	}
	dates, err := s.client.LifecycleDates(ctx, rolled...)
	for name, since := range dates {
		s.around.Managed[name] = behaviour.Managed{RolledOver: true, Since: since}
	}
	if cluster.IsTransient(err) {
		return err
	}
	return context.Cause(ctx)
}

// readILMPolicy reads the policy that would pass to another cluster. One that cannot be read counts as absent.
func (s *surveyor) readILMPolicy(ctx context.Context) error {
	name := s.Sources[s.intent.Source.Leader.Index].Settings.Text(behaviour.ILMPolicy)
	if name == "" || s.around.ISM || s.hasSources && s.hasTarget {
		return nil
	}
	policy, err := s.client.Definition(ctx, cluster.ILMPolicy, name)
	if s.around.Policies = map[string]*jsontree.Node{name: policy}; cluster.IsTransient(err) {
		return err
	}
	return context.Cause(ctx)
}
