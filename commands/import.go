package commands

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/input"
	"esctl/internal/load"
	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/translate"
	"esctl/internal/view"
)

type importOptions struct {
	job     load.Job
	file    string
	mapping mappingOptions
	from    engine.Engine
	accept  []string
	format  render.Format
}

func newImport(a *app) *cobra.Command {
	o := importOptions{job: load.Job{Workers: 4}}
	cmd := &cobra.Command{
		Use:   "import INDEX FILE",
		Short: "Load what esctl export or elasticdump wrote into an index",
		Long: `Load what esctl export or elasticdump wrote as NDJSON into an index, with the same ids,
routing and versions. The file may be compressed with gzip or zstd; - is standard input.

The exit code is 0 only if every document arrived. Those that were refused are listed.
If the import is cut short, the same command carries on. A mapping from another engine or
version is translated.`,
		Example: `  esctl import products products.ndjson.gz --mapping products.json
  esctl import products changes.ndjson --merge`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.job.Index, o.file = args[0], args[1]
			return a.runImport(cmd.Context(), o)
		},
	}
	o.mapping.addFlags(cmd)
	cmd.Flags().Func("from", "the `engine` that --mapping was written for, such as elasticsearch:7.17 (default what the file says)", func(text string) error {
		if err := o.from.UnmarshalText([]byte(text)); err != nil {
			return err
		}
		return o.from.CheckSupported()
	})
	cmd.Flags().StringArrayVar(&o.accept, "accept", nil, "create the index although translating its mapping causes the difference with this `name`")
	cmd.Flags().BoolVar(&o.job.Merge, "merge", false, "load into an index that has documents; a later version replaces an earlier one")
	cmd.Flags().StringVar(&o.job.StatePath, "state", "", "the `file` that records how far the import has come (default FILE.import)")
	addParsedFlag(cmd, &o.job.Workers, "workers", "`number` of requests to send at once", between(1, mostWorkers))
	addOutputFlag(cmd, &o.format)
	return cmd
}

func (a *app) runImport(ctx context.Context, o importOptions) error {
	file, err := input.Open(o.file, a.stdin)
	if err != nil {
		return input.Unreadable(o.file, err)
	}
	defer file.Close()
	var size int64
	if info, err := os.Stat(o.file); err == nil && o.file != input.Stdin && info.Mode().IsRegular() {
		size, o.job.StatePath = info.Size(), cmp.Or(o.job.StatePath, o.file+".import")
	}
	read := &countingReader{Reader: file}
	unpacked, err := input.Unpacked(bufio.NewReaderSize(read, 64<<10))
	if err != nil {
		return input.Unreadable(o.file, err)
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if err := a.readDefinition(ctx, &o, client.Info.Engine); err != nil {
		return err
	}

	progress := render.NewProgress(a.stderr, a.now)
	client = client.WithRetry(cluster.Retry{Patience: migrate.DefaultPatience, Notify: func(err error) { progress.Note("Trying again: %v", err) }})
	o.job.Progress = func(docs int64) {
		progress.Advance("importing", docs, int64(float64(docs)*float64(size)/float64(read.bytes)))
	}
	result, err := load.Run(ctx, client, o.job, input.Text(unpacked))
	if progress.Clear(); err != nil {
		return fmt.Errorf("cannot import %s: %w", input.Name(o.file), cmp.Or(context.Cause(ctx), err))
	}
	if err := render.Print(a.stdout, o.format, result, view.Imported); err != nil || result.Complete() {
		return err
	}
	return errFailed
}

// readDefinition gives the job what --mapping names, in the server's words.
func (a *app) readDefinition(ctx context.Context, o *importOptions, server engine.Engine) error {
	settings, _, err := new(tuning).load()
	if err != nil {
		return err
	}
	compose, err := o.mapping.read(ctx, a, settings)
	if err != nil || compose == nil {
		return err
	}
	template, err := compose(o.job.Index, engine.Only(cmp.Or(o.from, server)))
	if err == nil {
		o.job.Definition, o.job.Translations, err = load.Define(template, translate.Between{From: o.from, To: server}, o.accept)
	}
	if err != nil {
		return fmt.Errorf("--mapping: %w", err)
	}
	return nil
}

// countingReader tells how much of a file has been read, from which the number of its documents is estimated.
type countingReader struct {
	io.Reader
	bytes int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.bytes += int64(n)
	return n, err
}
