package commands

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/input"
	"esctl/internal/render"
	"esctl/internal/runbook"
	"esctl/internal/shardplan"
	"esctl/internal/sizing"
	"esctl/internal/tenants"
	"esctl/internal/view"
)

type planTenantsOptions struct {
	planOptions
	source     string
	by         string
	hints      tenants.Hints
	decimal    string
	policy     tenants.Policy
	aliases    string
	previous   string
	out        string
	shrinkNode string
	changed    func(flag string) bool
}

func newPlanTenants(a *app) *cobra.Command {
	var o planTenantsOptions
	cmd := &cobra.Command{
		Use:   "tenants FILE | TARGET --by FIELD",
		Short: "Give large tenants their own index, and pool the small ones",
		Long: `Lay out a store that many tenants share: an index of its own for each large tenant,
and pooled indices for the rest.

Sizes come from a CSV or JSON file, or are measured on TARGET with --by. Save the plan with
--out; given as --previous, it keeps the next plan from moving more tenants than it must.
It exits 1 if the plan does not fit.`,
		Example: `  esctl plan tenants sizes.csv --nodes 6 --out plan.json
  esctl plan tenants products --by tenant_id -o console
  esctl plan tenants sizes.csv --nodes 8 --previous plan.json --out next.json
  esctl plan tenants sizes.csv --nodes 6 --pools 32 --assign modulo \
      --pool-shards-per-node 2 --always-round-up`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.source, o.changed = args[0], cmd.Flags().Changed
			return a.planTenants(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.by, "by", "", "measure TARGET by this tenant `field`")
	flags.StringVar(&o.previous, "previous", "", "the plan `file` in use now; the new plan moves as few of its tenants as it can")
	flags.StringVar(&o.out, "out", "", "save the plan to this `file`; - prints only the plan")
	flags.StringVar(&o.name, "name", "", "`prefix` of the new indices and aliases (default TARGET, or tenants)")
	flags.StringVar(&o.policy.Field, "field", "", "the `field` that aliases filter on (default --by, or tenant_id)")
	addParsedFlag(cmd, &o.policy.OwnAbove, "own-above", "`size` from which a tenant gets its own index (default 10gb)", parseSize)
	addParsedFlag(cmd, &o.policy.Pools, "pools", "`number` of pools (default from the data)", between(1, tenants.MaxPools))
	addParsedFlag(cmd, &o.policy.PoolShardsPerNode, "pool-shards-per-node", "give each pool this `number` of primaries per node", between(0, sizing.MaxPrimaries))
	addChoiceFlag(cmd, &o.policy.Assign, "assign", "", "`how` an id picks its pool", tenants.ByHash, tenants.ByModulo)
	flags.BoolVar(&o.policy.AlwaysRoundUp, "always-round-up", false, "round the shards of a tenant's own index up to a multiple of the nodes, however small the tenant")
	flags.BoolVar(&o.policy.NoRouting, "no-routing", false, "spread every pooled tenant over its pool's shards")
	addChoiceFlag(cmd, &o.aliases, "aliases", "", "`which` tenants get an alias", "auto", "all", "own")
	flags.StringVar(&o.shrinkNode, "shrink-node", "", "the `node` that gathers an index's shards, if the printed requests shrink one")
	o.addFlags(cmd)
	flags.StringVar(&o.hints.IDColumn, "id-column", "", "`name` of the file's column or key with the tenant")
	flags.StringVar(&o.hints.SizeColumn, "size-column", "", "`name` of the column or key with the size")
	flags.StringVar(&o.hints.DocsColumn, "docs-column", "", "`name` of the column or key with the number of documents")
	addParsedFlag(cmd, &o.hints.Unit, "unit", "`unit` for sizes that the file gives without one (default bytes)", func(name string) (int64, error) {
		if unit, known := sizing.ByteUnit(name); known {
			return unit, nil
		}
		return 0, errors.New("use b, kb, mb, gb or tb")
	})
	addChoiceFlag(cmd, &o.decimal, "decimal", "", "the file's decimal `mark`", "auto", "point", "comma")
	return cmd
}

func (a *app) planTenants(ctx context.Context, o planTenantsOptions) error {
	if o.by == "" && sameFile(o.out, o.source) {
		return errors.New("--out would overwrite the file of sizes")
	}
	previous, err := a.readTenantPlan(o.previous)
	if err != nil {
		return err
	}
	var (
		list     []tenants.Tenant
		warnings []string
		facts    shardplan.Facts
		client   *cluster.Client
	)
	if o.by == "" {
		list, err = a.readTenants(o)
	} else if facts, client, err = a.readPlanFacts(ctx, "", capture.Options{Target: o.source}); err == nil {
		progress := render.NewProgress(a.stderr, a.now)
		list, warnings, err = tenants.Measure(ctx, client, facts.State, o.by, func(done, total int64) { progress.Advance("measuring", done, total) })
		progress.Clear()
	}
	if err != nil {
		return err
	}
	rule, err := o.ruleFor(len(list), facts, previous)
	if err != nil {
		return err
	}
	tenants.Grow(list, o.growth)
	plan, err := tenants.Lay(list, rule, previous)
	if err != nil {
		return err
	}
	plan.Warnings = warnings
	if facts.State != nil && previous == nil {
		plan.Before = tenants.Present(facts.State, rule.Cluster.Nodes)
	}

	var steps []runbook.Step
	if o.wantsRequests() {
		setup := tenants.Setup{ShrinkNode: o.shrinkNode}
		if client != nil && previous == nil {
			setup.Settings, setup.Mappings, err = tenants.ReadDefinition(ctx, client, o.source)
		}
		if err == nil {
			steps, err = plan.Steps(setup)
		}
	}
	if err == nil && o.out == input.Stdin {
		return cmp.Or(plan.Write(a.stdout.Data()), checkFit(&plan.Fit))
	}
	if err == nil && o.out != "" {
		err = input.Save(o.out, plan.Write)
	}
	switch {
	case err != nil:
		return err
	case o.wantsRequests():
		for _, warning := range warnings {
			a.stderr.Line("%s", warning)
		}
		err = a.printSteps(o.format, steps, &plan.Fit)
	default:
		err = render.Print(a.stdout, o.format, plan, view.TenantPlan(either(o.by != "", o.source, ""), o.out))
	}
	return cmp.Or(err, checkFit(&plan.Fit))
}

func (o planTenantsOptions) ruleFor(count int, facts shardplan.Facts, previous *tenants.Plan) (rule tenants.Rule, err error) {
	rule.Cluster, rule.Others = shardplan.Room(facts.State, o.hardware, facts.AllShards)
	if rule.Cluster.Nodes == 0 {
		return rule, errors.New("pass --nodes, the number of data nodes")
	}
	settings, preset, err := o.tuning.load()
	if err != nil {
		return rule, err
	}
	circumstances := tenants.Circumstances{
		Tenants: count, Nodes: rule.Cluster.Nodes, Measured: either(o.by != "", o.source, ""), Preset: preset.Name, Previous: previous,
	}
	if rule.Policy, err = o.choices(facts).Policy(circumstances); err != nil {
		return rule, err
	}
	preset, err = settings.Preset(rule.Preset)
	rule.Limits = preset.Shards
	return rule, err
}

func (o planTenantsOptions) choices(facts shardplan.Facts) tenants.Choices {
	return tenants.Choices{
		Prefix: o.name, Field: cmp.Or(o.policy.Field, o.by), Preset: o.tuning.preset, Engine: o.engineOf(facts.State),
		Pools: o.policy.Pools, OwnAbove: o.policy.OwnAbove, Replicas: o.replicas,
		Assign:            either(o.changed("assign"), o.policy.Assign, ""),
		PoolShardsPerNode: either(o.changed("pool-shards-per-node"), &o.policy.PoolShardsPerNode, nil),
		AlwaysRoundUp:     either(o.changed("always-round-up"), &o.policy.AlwaysRoundUp, nil),
		NoRouting:         either(o.changed("no-routing"), &o.policy.NoRouting, nil),
		PooledAliases:     either(o.aliases != "auto", new(o.aliases == "all"), nil),
	}
}

func (a *app) readTenants(o planTenantsOptions) ([]tenants.Tenant, error) {
	data, err := input.Read(o.source, a.stdin, tenants.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; to measure an index, pass --by FIELD", o.source)
	} else if err != nil {
		return nil, err
	}
	if bytes.Count(data, []byte("\n")) >= manyRecords {
		a.keepHeapTight()
	}
	o.hints.Mark = map[string]sizing.DecimalMark{"point": sizing.Point, "comma": sizing.Comma}[o.decimal]
	list, err := tenants.Read(data, o.hints)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name(o.source), err)
	}
	return list, nil
}

func (a *app) readTenantPlan(path string) (*tenants.Plan, error) {
	if path == "" {
		return nil, nil
	}
	data, err := input.Read(path, a.stdin, tenants.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	plan, err := tenants.Load(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name(path), err)
	}
	return plan, nil
}
