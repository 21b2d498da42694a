package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"esctl/internal/input"
	"esctl/internal/migrate"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/sizing"
	"esctl/internal/view"
)

type migratePlanOptions struct {
	request plan.Request
	mapping mappingOptions
	merge   mergeOptions
	tenants string
	where   string
	out     string
	tuning  tuning
	format  render.Format
}

func newMigratePlan(a *app) *cobra.Command {
	var options migratePlanOptions
	cmd := &cobra.Command{
		Use:   "plan SOURCE --to INDEX",
		Short: "Write a migration's plan to a file; changes nothing on the cluster",
		Long: `Work out how the indices behind SOURCE become one, and write a plan that you can read and edit.
It changes nothing on the cluster.

--nest turns an object that has a field for every attribute into nested name/value entries. Without
the flag, esctl looks for such an object itself; --no-nest turns that off.

Changes are applied in this order: --jq, --rename, --mapping and --type, --keep and --drop, --nest.
A later flag must use the field names that an earlier one gave.

If only the number of shards changes, by a factor that the engine allows, the plan reuses the segments:
the run blocks writes for a moment, clones the source, and splits or shrinks the clone.
--reindex turns that off.`,
		Example: `  # A new analyzer, or anything else that a template says
  esctl migrate plan products --mapping templates/ --to products-v2

  # A new name and a new type
  esctl migrate plan products --rename qty=stock --type stock=long --to products-v2

  # Flat attributes become nested entries
  esctl migrate plan products --nest attrs --to catalogue --out plan.yaml

  # Seller and price must match in the same offer
  esctl migrate plan products --nested offers --to catalogue

  # A slim index of the filter and sort fields
  esctl migrate plan products --keep title,price,attrs.color --to filters

  # One tenant leaves a pool: the source is its filtered alias
  esctl migrate plan shop-tenant-acme --to shop-acme

  # Daily indices become one for each month
  esctl migrate plan 'logs-*' --merge-by month

  # Only the number of shards changes
  esctl migrate plan orders --no-nest --shards 12 --to orders-12

  # Each tenant goes to its pool or its own index
  esctl migrate plan products --tenants tenants.json`,
		Args:    arguments(1, 1),
		PreRunE: exclusive("nest", "no-nest"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.request.Source = args[0]
			if !cmd.Flags().Changed("replicas") {
				options.request.Replicas = -1
			}
			if options.merge.by != "" || options.merge.order != "" {
				return runMigratePlanSeries(cmd, a, options)
			}
			return runMigratePlan(cmd.Context(), a, options)
		},
	}
	flags, request := cmd.Flags(), &options.request
	flags.StringVar(&request.Target, "to", "", "the `index` to create")
	flags.StringVar(&options.tenants, "tenants", "", "split SOURCE as this `file` from plan tenants says, in place of --to")
	flags.StringVar(&options.where, "where", "", "move only the documents that the query in this `file` matches")
	flags.BoolVar(&request.KeepRouting, "keep-routing", false, "a tenant that leaves a pool keeps its alias's routing, and so stays in one shard")
	flags.StringVar(&options.out, "out", "plan.yaml", "the `file` to write")
	flags.StringSliceVar(&request.Nest, "nest", nil, "`fields` to nest: attribute objects, arrays of objects, or a pattern such as 'attr_*'")
	flags.StringSliceVar(&request.KeepFlat, "keep-flat", nil, "attributes that also get an ordinary field: `fields` or patterns")
	flags.BoolVar(&request.NoAutoFlat, "no-auto-flat", false, "keep only the --keep-flat attributes as ordinary fields; searches may then rank differently")
	flags.BoolVar(&request.NoNest, "no-nest", false, "do not look for an attribute object")
	flags.StringSliceVar(&request.Nested, "nested", nil, "`fields` to map as nested while their documents stay as they are")
	flags.StringSliceVar(&request.Keep, "keep", nil, "copy only these `fields` or patterns")
	flags.StringSliceVar(&request.Drop, "drop", nil, "do not copy these `fields` or patterns")
	options.mapping.addFlags(cmd)
	options.merge.addFlags(cmd)
	flags.StringSliceVar(&request.Types, "type", nil, "convert a field's values, and check each: `field=type`")
	flags.StringSliceVar(&request.Renames, "rename", nil, "give a field or object another name: `old=new`")
	flags.StringVar(&request.JQ, "jq", "", "pass each document through this jq `program`")
	addParsedFlag(cmd, &request.Shards, "shards", "`number` of primary shards (default from the size)", between(1, sizing.MaxPrimaries))
	addParsedFlag(cmd, &request.Replicas, "replicas", "`number` of replicas (default from the nodes and the source)", between(0, mostReplicas))
	flags.StringVar(&request.Alias, "alias", "", "the `name` that will serve the target (default the source's)")
	flags.StringVar(&request.ReadAlias, "read-alias", "", "a `name` for readers, which cutover --reads points at the target ahead of the writers")
	flags.BoolVar(&request.Adopt, "adopt", false, "use an existing index as the target, such as a restored snapshot, and make it match the source")
	flags.BoolVar(&request.Reindex, "reindex", false, "index every document again, even if only the number of shards changes")
	flags.StringVar(&request.Backup, "backup", "", "if SOURCE is an index and not an alias, keep its backup under this `name` (default SOURCE.backup)")
	flags.StringSliceVar(&request.LeaveAliases, "leave-alias", nil, "`aliases` that stay on the old indices")
	flags.StringArrayVarP(&request.Queries, "query", "q", nil, "searches that the cut-over must find unchanged: `paths` of files or folders")
	addAcceptFlag(cmd, &request.Accept)
	options.tuning.addFlags(cmd)
	addOutputFlag(cmd, &options.format)
	return cmd
}

func runMigratePlan(ctx context.Context, a *app, options migratePlanOptions) error {
	if options.request.Target == "" && options.tenants == "" {
		return errors.New("name the index to create with --to")
	}
	if options.out == input.Stdin {
		return errors.New("--out must name a file, because a cache is kept beside it")
	}
	if err := checkReplaceable(ctx, a, options.out); err != nil {
		return err
	}
	var err error
	if options.request.Tenants, err = a.readTenantPlan(options.tenants); err != nil {
		return err
	}
	if options.request.Where, err = a.readWhere(ctx, options.where); err != nil {
		return err
	}
	options.request.SearchFiles = options.request.Queries
	if options.request.Queries, err = plan.RelativeQueries(options.request.Queries, options.out); err != nil {
		return err
	}
	settings, preset, err := options.tuning.load()
	if err != nil {
		return err
	}
	if options.request.Template, err = options.mapping.read(ctx, a, settings); err != nil {
		return err
	}
	ends, err := a.connectNewEnds(ctx)
	if err != nil {
		return err
	}
	if err := access.Check(ctx, ends.From, access.For(access.Plan, access.Names{Source: options.request.Source})); err != nil {
		return err
	}
	options.request.Limits, options.request.Finders = preset.Shards, migrate.Finders(ends)
	if moves, err := plan.BuildMoves(ctx, ends, options.request); err != nil {
		return err
	} else if moves != nil {
		return saveMoves(a, options, moves)
	}
	proposal, err := plan.Build(ctx, ends, options.request)
	if err != nil {
		return err
	}
	if err := proposal.Plan.Save(options.out); err != nil {
		return err
	}
	proposal.File = options.out
	if err := render.Print(a.stdout, options.format, proposal, view.Proposal); err != nil || proposal.Differences.Err(behaviour.Planning) == nil {
		return err
	}
	return errFailed
}

func saveMoves(a *app, options migratePlanOptions, proposal *plan.MovesProposal) error {
	if len(proposal.Moves) > 0 {
		if err := proposal.Plan.Save(options.out); err != nil {
			return err
		}
		proposal.File = options.out
	}
	return cmp.Or(render.Print(a.stdout, options.format, proposal, view.MovesProposal), failedIf(proposal.Differences.Err(behaviour.Planning) != nil))
}

// checkReplaceable refuses to overwrite anything but a plan that has not begun.
func checkReplaceable(ctx context.Context, a *app, path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil //nolint:nilerr // saving says what is wrong with the path
	}
	existing, err := plan.Load(path)
	if series, is := errors.AsType[plan.SeriesError](err); is {
		return checkSeriesReplaceable(ctx, a, series.Series, path)
	}
	if err != nil {
		return fmt.Errorf("%s exists, and is not a valid plan; delete it, or choose another --out", path)
	}
	env, err := a.migrationEnv(ctx, migrate.Options{})
	if err != nil {
		return err
	}
	begun, err := migrate.HasBegun(ctx, env, existing, path)
	if err != nil {
		return fmt.Errorf("%s may belong to a migration that has begun: %w\nDelete it, or choose another --out", path, err)
	}
	if begun {
		return fmt.Errorf("%s belongs to a migration that has begun; abort it, or choose another --out", path)
	}
	return nil
}
