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
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
)

// ReadSurroundings reads the templates, pipelines and policies that bear on a scene.
func ReadSurroundings(ctx context.Context, client *cluster.Client, scene Scene, intent *behaviour.Intent) (behaviour.Surroundings, error) {
	s := surveyor{client: client, Scene: scene, intent: intent, around: behaviour.Surroundings{
		Templates: map[string][]behaviour.Template{}, Absent: map[string]string{}, Managed: map[string]behaviour.Managed{},
	}}
	steps := []func(context.Context) error{s.readISM, s.readILM}
	if !scene.Back {
		steps = append(steps, s.readTemplates, s.findPipelines)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return s.around, err
		}
	}
	return s.around, nil
}

type surveyor struct {
	Scene
	client *cluster.Client
	intent *behaviour.Intent
	around behaviour.Surroundings
}

func (s *surveyor) readTemplates(ctx context.Context) error {
	var names []string
	if s.Target == nil {
		names = s.Plan.TargetNames()
	}
	if _, meant := s.intent.Source.RollsOver(); meant && behaviour.NextName(s.Plan.Target.Index) != "" {
		names = append(names, behaviour.NextName(s.Plan.Target.Index), behaviour.NextName(s.intent.Source.Leader.Index))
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
	for setting, name := range s.intent.NewPipelines() {
		switch definition, err := s.client.Pipeline(ctx, name, setting != searchPipeline); {
		case cluster.IsNotFound(err) || err == nil && definition == nil:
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
	names := sortedNames(s.Sources)
	if s.Target != nil {
		names = append(names, s.Plan.TargetNames()...)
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
	return s.client.TryISM(ctx, inUse, s.Plan.Target.Index)
}

// readILM asks for the one thing that settings do not show: when an index was rolled over. If ILM does not say, that is a difference.
func (s *surveyor) readILM(ctx context.Context) error {
	rolled := slices.DeleteFunc(sortedNames(s.Sources), func(name string) bool { return !behaviour.RolledOver(s.Sources[name]) })
	if len(rolled) == 0 {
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
