package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/export"
	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/load"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/words"
)

const (
	// exportMemory keeps the process under 100 MB.
	exportMemory = 60 << 20
	// exportPatience is how long an export waits out an overloaded or unreachable cluster.
	exportPatience = 30 * time.Second
)

type exportOptions struct {
	job     export.Job
	query   string
	out     string
	mapping string
}

func newExport(a *app) *cobra.Command {
	o := exportOptions{job: export.Job{Workers: 4}}
	cmd := &cobra.Command{
		Use:   "export TARGET",
		Short: "Write every match of a search as NDJSON or CSV",
		Long: `Write every document that matches a search, exactly once and in no particular order.
Writes that arrive after the export has begun are not included.

With --out, the file appears only when it is complete, and its name chooses the format and the
compression: .csv, .gz, .zst. A failed shard or an interruption is an error.`,
		Example: `  esctl export products -q in-stock.json --out products.ndjson.gz
  esctl export products --fields title,price,attrs.color --out products.csv
  esctl export 'logs-*' | jq ._source.message`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.job.Target = args[0]
			o.followFileName(cmd.Flags().Changed)
			return a.export(cmd.Context(), o)
		},
	}
	cmd.Flags().StringVarP(&o.query, "query", "q", "", "`file` with the search body (default every document)")
	cmd.Flags().StringVar(&o.out, "out", "", "the `file` to write (default standard output)")
	cmd.Flags().StringVar(&o.mapping, "mapping", "", "also save the mapping and settings in this `file`, for esctl import")
	cmd.Flags().StringSliceVar(&o.job.Fields, "fields", nil, "write only these `fields`, separated by commas; * is a wildcard")
	addChoiceFlag(cmd, &o.job.Format, "output", "o", "`format`", export.NDJSON, export.CSV, "json")
	addChoiceFlag(cmd, &o.job.Compression, "compress", "", "`compression`", export.None, export.Gzip, export.Zstd)
	addParsedFlag(cmd, &o.job.Workers, "workers", "`number` of pages to read at once", between(1, mostWorkers))
	addAllFlag(cmd, &o.job.Hidden)
	return cmd
}

// followFileName takes from the name of --out what the flags leave open.
func (o *exportOptions) followFileName(changed func(flag string) bool) {
	name := strings.ToLower(o.out)
	if packed, ok := map[string]export.Compression{".gz": export.Gzip, ".zst": export.Zstd}[filepath.Ext(name)]; ok {
		name = strings.TrimSuffix(name, filepath.Ext(name))
		o.job.Compression = either(changed("compress"), o.job.Compression, packed)
	}
	if o.job.Format == export.CSV || !changed("output") && filepath.Ext(name) == ".csv" {
		o.job.Format = export.CSV
	} else {
		o.job.Format = export.NDJSON
	}
}

func (a *app) export(ctx context.Context, o exportOptions) (err error) {
	toStdout := o.out == "" || o.out == input.Stdin
	switch {
	case toStdout && a.stdout.Terminal && o.job.Compression != export.None:
		return errors.New("cannot write compressed output to a terminal; pass --out FILE")
	case sameFile(o.out, o.query):
		return errors.New("--out would overwrite the search")
	case o.mapping != "" && (o.mapping == input.Stdin || sameFile(o.mapping, o.query) || filepath.Clean(o.mapping) == filepath.Clean(o.out)):
		return errors.New("--mapping needs a file of its own")
	}
	if o.job.Search, err = a.readExportSearch(ctx, o.query); err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	a.limitHeap(ctx, exportMemory, o.job.Workers)

	progress := render.NewProgress(a.stderr, a.now)
	defer progress.Clear()
	client = client.WithRetry(cluster.Retry{Patience: exportPatience, Notify: func(err error) { progress.Note("Trying again: %v", err) }})
	o.job.Progress = func(done, total int64) {
		if !toStdout || !a.stdout.Terminal { // or it would tear the documents
			progress.Advance("exporting", done, total)
		}
	}
	o.job.Note = func(sentence string) { progress.Note("%s", sentence) }
	started, written := a.now(), int64(0)
	if err := saveMapping(ctx, client, o); err != nil { // so that it fails before a long export
		return err
	}
	run := func(out io.Writer) (err error) {
		if written, err = export.Run(ctx, client, o.job, out); err != nil {
			return err
		}
		return saveMapping(ctx, client, o) // with the fields that came meanwhile
	}
	if !toStdout {
		err = input.Save(o.out, run)
	} else {
		signal.Ignore(syscall.SIGPIPE) // which would end the process with its views still open
		err = run(a.stdout.Data())
	}
	switch {
	case err == nil:
		progress.Note("Exported %s in %s.", words.Count(written, "document"), words.Duration(a.now().Sub(started)))
		return nil
	case written == 0:
		return cmp.Or(context.Cause(ctx), err)
	case toStdout:
		return fmt.Errorf("the export is incomplete after %s: %w", words.Count(written, "document"), cmp.Or(context.Cause(ctx), err))
	}
	return fmt.Errorf("%s was not written: %w", o.out, cmp.Or(context.Cause(ctx), err))
}

func saveMapping(ctx context.Context, client *cluster.Client, o exportOptions) error {
	if o.mapping == "" {
		return nil
	}
	definition, err := load.Describe(ctx, client, o.job.Target)
	if err != nil {
		return fmt.Errorf("cannot save a mapping for %s: %w", o.job.Target, err)
	}
	return input.Save(o.mapping, definition.Write)
}

func (a *app) readExportSearch(ctx context.Context, path string) (*jsontree.Node, error) {
	if path == "" {
		return jsontree.NewObject(), nil
	}
	given, err := searchfile.One(ctx, path, a.stdin)
	if err != nil {
		return nil, err
	}
	if given.Routing != "" {
		return nil, fmt.Errorf("%s: routing picks some of the shards, and export reads them all; remove it, and filter on _routing", given.Name())
	}
	search, ignored, err := export.Narrow(given.Body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name(path), err)
	}
	if len(ignored) > 0 {
		a.stderr.Line("Ignoring %s: export writes every match, in no order.", words.List(ignored, len(ignored)))
	}
	return search, nil
}
