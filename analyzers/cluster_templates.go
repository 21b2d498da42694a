package analyzers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
)

// A fault that came from a template returns with the next index, so its fix changes the template too.

// editTemplates offers edit a copy of each template that makes the indices, and puts back those that it changed.
func (c *Cluster) editTemplates(indices []*capture.Index, comment string, edit func(layers []*mapping.Template) *mapping.Template) (steps []runbook.Step) {
	if c.Missing(stored.PartIndexTemplates) != "" {
		return []runbook.Step{runbook.Note("The templates could not be read. If one makes these indices, change it likewise.")}
	}
	done := map[string]bool{}
	for _, index := range indices {
		layers := c.TemplatesOf(index)
		key := ""
		for _, layer := range layers {
			key += string(layer.Kind) + " " + layer.Name + "\n"
		}
		if done[key] || len(layers) == 0 {
			continue
		}
		done[key] = true
		for i, layer := range layers {
			layers[i] = &mapping.Template{Name: layer.Name, Kind: layer.Kind, Named: true, Body: layer.Body.Clone()}
		}
		if changed := edit(layers); changed != nil && !done[string(changed.Kind)+changed.Name] {
			done[string(changed.Kind)+changed.Name] = true
			steps = append(steps, runbook.PutTemplate(changed, comment))
		}
	}
	return steps
}

// ownLayer is the template to change for these indices alone. What an application installed is
// overwritten by its next upgrade, so there it is the component that is meant for users, if one exists.
func ownLayer(layers []*mapping.Template) *mapping.Template {
	top := layers[len(layers)-1]
	for _, layer := range slices.Backward(layers) {
		if top.Managed() && strings.HasSuffix(layer.Name, "@custom") {
			return layer
		}
	}
	return top
}

// templateSetting is the value that the layers give a setting, and the layer that gives it.
func templateSetting(layers []*mapping.Template, name string) (string, *mapping.Template) {
	for _, layer := range slices.Backward(layers) {
		if value := mapping.ReadSettings(layer.Block().Get("settings")).Get(strings.TrimPrefix(name, "index.")); value != nil {
			return value.Text(), layer
		}
	}
	return "", nil
}

const forNextIndex = "The next index would get the same problem from its template, so change that too:"

// setInTemplates gives the next indices some settings, where wanted says so of the first one's present value.
func (c *Cluster) setInTemplates(indices []*capture.Index, settings *jsontree.Node, wanted func(present string) bool) []runbook.Step {
	return c.editTemplates(indices, forNextIndex, func(layers []*mapping.Template) *mapping.Template {
		present, source := templateSetting(layers, settings.Members[0].Key)
		if !wanted(present) {
			return nil
		}
		layer := ownLayer(layers)
		if slices.Index(layers, source) > slices.Index(layers, layer) {
			layer = source
		}
		runbook.SetInTemplate(layer, settings)
		return layer
	})
}

// undoInTemplates takes a setting out of the template that gives it a bad value.
func (c *Cluster) undoInTemplates(indices []*capture.Index, name, bad string) []runbook.Step {
	return c.editTemplates(indices, forNextIndex, func(layers []*mapping.Template) *mapping.Template {
		present, source := templateSetting(layers, name)
		if !strings.HasPrefix(present, bad) {
			return nil
		}
		runbook.SetInTemplate(source, runbook.Object(name, nil))
		return source
	})
}

// clearInTemplates repeats a change of settings in the template that gives the first of them.
func (c *Cluster) clearInTemplates(indices []*capture.Index, changes *jsontree.Node) []runbook.Step {
	return c.editTemplates(indices, forNextIndex, func(layers []*mapping.Template) *mapping.Template {
		_, source := templateSetting(layers, changes.Members[0].Key)
		if source != nil {
			runbook.SetInTemplate(source, changes)
		}
		return source
	})
}

// templateForSeries makes a template for each dated series among the indices that has none. It is a legacy
// template, which any composable one that comes later overrides.
func (c *Cluster) templateForSeries(indices []*capture.Index, block *jsontree.Node) (steps []runbook.Step) {
	bare := selectIndices(indices, func(i *capture.Index) bool {
		return c.home[i] != nil && c.home[i].timeBased && len(c.TemplatesOf(i)) == 0
	})
	_, series := capture.NamedAlike(bare)
	for _, pattern := range slices.Sorted(maps.Keys(series)) {
		if !strings.Contains(pattern, "*") || c.Missing(stored.PartIndexTemplates) != "" || !c.Templates.Known() {
			continue
		}
		body := runbook.Object("index_patterns", []string{pattern})
		body.Members = append(body.Members, block.Members...)
		name := cmp.Or(strings.Trim(strings.ReplaceAll(pattern, "*", ""), "-_."), "series") + "-esctl"
		steps = append(steps, runbook.PutTemplate(&mapping.Template{Name: name, Kind: mapping.Legacy, Body: body}, "No template makes these indices. This new template applies the fix to the next one:"))
	}
	return steps
}
