package load

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// finalPipeline names the one pipeline that a write cannot skip. The documents have been through it already.
const finalPipeline = "index.final_pipeline"

func finalPipelineOf(settings stored.Settings) string {
	if name := settings.Text(finalPipeline); name != "_none" {
		return name
	}
	return ""
}

// prepare finds or makes the index, and refuses one whose documents are not this import's.
func (l *loader) prepare(ctx context.Context) (err error) {
	if l.index, err = l.findIndex(ctx); err != nil {
		return err
	}
	var resumed bool
	if l.state, resumed, err = readState(l.job.StatePath, l.index.UUID()); err != nil {
		return err
	}
	if l.job.Merge {
		l.state = state{Version: stateVersion, IndexUUID: l.index.UUID()}
	} else if !resumed {
		if err := l.checkEmpty(ctx); err != nil {
			return err
		}
	}
	return l.state.save(l.job.StatePath)
}

func (l *loader) findIndex(ctx context.Context) (stored.Index, error) {
	name := l.job.Index
	if strings.ContainsAny(name, "*,") || name == "_all" {
		return stored.Index{}, fmt.Errorf("%s is not the name of one index", name)
	}
	indices, err := l.client.RawIndices(ctx, name)
	if cluster.IsNotFound(err) {
		if l.job.Definition == nil {
			return stored.Index{}, fmt.Errorf("there is no index %s; create it, or pass --mapping with the file that esctl export --mapping saved", name)
		}
		if err := l.job.Translations.Err(behaviour.Planning); err != nil {
			return stored.Index{}, err
		}
		l.result.Translations = l.job.Translations
		settings := maps.Clone(l.job.Definition.Settings)
		settings[finalPipeline] = jsontree.NewString("_none")
		if err := l.client.CreateIndex(ctx, name, settings, l.job.Definition.Mappings); err != nil {
			return stored.Index{}, fmt.Errorf("cannot create %s: %w", name, err)
		}
		indices, err = l.client.RawIndices(ctx, name)
	}
	index, isIndex := indices[name]
	if err == nil && (!isIndex || index.DataStream != "") {
		err = fmt.Errorf("%s is an alias or part of a data stream; name an ordinary index", name)
	}
	return index, err
}

func (l *loader) checkEmpty(ctx context.Context) error {
	if err := l.client.Refresh(ctx, l.index.Name); err != nil {
		return err
	}
	docs, err := l.client.CountDocs(ctx, l.index.Name)
	if err == nil && docs > 0 {
		return fmt.Errorf("%s already holds %s; to add to those, and replace any that the file has in a later version, pass --merge",
			l.index.Name, words.Count(docs, "document"))
	}
	return err
}

func (l *loader) setFinalPipeline(ctx context.Context) error {
	if l.job.Definition == nil || finalPipelineOf(l.job.Definition.Settings) == "" || l.index.Settings.Text(finalPipeline) != "_none" {
		return nil
	}
	return l.client.PutSettings(ctx, stored.Settings{finalPipeline: l.job.Definition.Settings[finalPipeline]}, l.index.Name)
}
