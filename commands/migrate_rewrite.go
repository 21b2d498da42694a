package commands

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/searches"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/words"
)

type migrateRewriteOptions struct {
	queries []string
	out     string
	format  render.Format
}

func newMigrateRewrite(a *app) *cobra.Command {
	var options migrateRewriteOptions
	cmd := &cobra.Command{
		Use:   "rewrite PLAN [-q FILE|DIR]",
		Short: "Print the equivalent of a search for the new index",
		Long: `Print the search that gives the same answer on the new index. It needs no cluster.

An _msearch file stays one, and a slow log or query log becomes a query log. Several files are printed
as one object, by name, or saved under --out. Notes on standard error say where the response, the
scoring or the answer changes. A search that cannot be rewritten faithfully is left out, with an error
that points at the clause. Without -q, the searches are those under "queries" in the plan.`,
		Example: `  esctl migrate rewrite plan.yaml -q search.json
  esctl migrate rewrite plan.yaml -q searches/ --out rewritten/
  esctl migrate rewrite plan.yaml -q slowlog.json > queries.ndjson`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return options.run(cmd.Context(), a, args[0]) },
	}
	addSearchesFlag(cmd, &options.queries)
	cmd.Flags().StringVar(&options.out, "out", "", "save each file under this `folder`, with the name it has")
	addChoiceFlag(cmd, &options.format, "output", "o", "`format`; table and markdown show each search with its notes", render.JSON, render.YAML, render.Table, render.Markdown)
	return cmd
}

func (o migrateRewriteOptions) run(ctx context.Context, a *app, path string) error {
	if o.out == input.Stdin {
		o.out = ""
	}
	p, queries, err := loadPlanAndSearches(path, o.queries)
	if err != nil {
		return err
	}
	files, anyFolder, err := searchfile.Find(queries)
	if err != nil {
		return err
	}
	batch := searches.NewBatch(p.Rewriter(), a.stdin)
	forPeople := o.out == "" && (o.format == render.Table || o.format == render.Markdown)
	switch {
	case o.out != "":
		err = o.save(ctx, a, batch, files)
	case o.format == render.JSON && len(files) == 1 && !anyFolder:
		out := bufio.NewWriter(a.stdout.Out)
		batch.Rewrite(ctx, files[0], searchWriter(out))
		err = out.Flush()
	default:
		err = o.print(ctx, a, batch, files, anyFolder || len(files) > 1, forPeople)
	}
	if !forPeople {
		for _, note := range batch.Notes() {
			a.stderr.Line("%s", note)
		}
	}
	return errors.Join(err, batch.Err())
}

// searchWriter writes searches in the format of the file they came from.
func searchWriter(w io.Writer) func(searches.Rewritten) error {
	return func(s searches.Rewritten) error {
		if s.Kind == searchfile.Single {
			return render.Printer{Out: w}.JSON(s.Result.Body)
		}
		for _, line := range s.Lines() {
			if _, err := fmt.Fprintln(w, render.Clean(line.String())); err != nil {
				return err
			}
		}
		return nil
	}
}

func (o migrateRewriteOptions) print(ctx context.Context, a *app, batch *searches.Batch, files []searchfile.File, several, forPeople bool) error {
	var all []searches.Rewritten
	byFile := jsontree.NewObject()
	for _, file := range files {
		lines := jsontree.NewArray()
		batch.Rewrite(ctx, file, func(s searches.Rewritten) error {
			if all = append(all, s); s.Kind == searchfile.Single {
				lines = s.Result.Body
			} else {
				lines.Items = append(lines.Items, s.Lines()...)
			}
			return nil
		})
		if !lines.Is(jsontree.Array) || lines.Len() > 0 {
			byFile.Members = append(byFile.Members, jsontree.Member{Key: file.Path, Value: lines})
		}
	}
	switch {
	case len(all) == 0:
		return nil
	case forPeople:
		return render.Print(a.stdout, o.format, all, view.Rewritten)
	case !several:
		byFile = byFile.Members[0].Value
	}
	return render.Print(a.stdout, o.format, byFile, nil)
}

func (o migrateRewriteOptions) save(ctx context.Context, a *app, batch *searches.Batch, files []searchfile.File) error {
	paths, err := searches.Destinations(files, o.out)
	if err != nil {
		return err
	}
	saved := 0
	for i, file := range files {
		if err := os.MkdirAll(filepath.Dir(paths[i]), 0o750); err != nil {
			return err
		}
		err := input.Save(paths[i], func(w io.Writer) error {
			if batch.Rewrite(ctx, file, searchWriter(w)) == 0 {
				return errFailed
			}
			return nil
		})
		if err == nil {
			saved++
		} else if !errors.Is(err, errFailed) {
			return err
		}
	}
	a.stderr.Line("Saved %s of %s under %s.", words.Number(saved), words.Count(len(files), "file"), o.out)
	return nil
}
