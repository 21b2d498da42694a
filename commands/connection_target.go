package commands

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/contexts"
	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
)

// addTargetFlags gives the commands below group a second connection. It shares nothing with the first but --timeout and --verbose.
func (a *app) addTargetFlags(group *cobra.Command) {
	c, flags := &a.target, group.PersistentFlags()
	c.prefix = "to-"
	settings := c.textSettings(&c.flags)
	for _, setting := range settings {
		flags.StringVar(setting.value, setting.flag, "", "for the target: "+setting.usage)
	}
	flags.StringVar(&c.context, "to-context", "", "for the target: the `name` of a saved connection; esctl migrate --help lists the other ways to connect")
	flags.BoolVar(&c.flags.Sniff, "to-sniff", false, "for the target: discover the cluster's nodes, and spread requests over them")
	flags.BoolVar(&c.uncompressed, "no-compression", false, "send and ask for plain bodies, though the target is on another cluster")
	_ = group.RegisterFlagCompletionFunc("to-context", a.completeContext) // this fails only for a flag that does not exist

	group.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		for _, setting := range settings {
			flags.Lookup(setting.flag).Hidden = !setting.common && cmd != group
		}
		flags.Lookup("to-sniff").Hidden, flags.Lookup("no-compression").Hidden = cmd != group, cmd != group
		group.Parent().HelpFunc()(cmd, args)
	})
}

var connectionWords = regexp.MustCompile(`--(url|context|cloud-id|sniff|proxy|username|[a-z-]+-from|(aws|ca|client)-[a-z]+)\b|ESCTL_(URL|CONTEXT|CLOUD_ID|USERNAME|PASSWORD|API_KEY|TOKEN)\b`)

// reword makes the advice in an error name this connection's flags and variables.
func (c *connection) reword(err error) error {
	if err == nil || c.prefix == "" || errors.Is(err, errNoCluster) {
		return err
	}
	prefixed := strings.NewReplacer("--", "--"+c.prefix, "ESCTL_", variableFor(c.prefix))
	return errors.New(connectionWords.ReplaceAllStringFunc(err.Error(), func(word string) string {
		if strings.HasPrefix(word, "--"+c.prefix) {
			return word
		}
		return prefixed.Replace(word)
	}))
}

// hasTargetFlags reports whether the command line itself says anything of the target's cluster.
func (a *app) hasTargetFlags() bool {
	return a.target.context != "" || a.target.flags != (contexts.Settings{})
}

var errNoTargetCluster = errors.New("the target's cluster is not named; pass --to-url or --to-context, or set ESCTL_TO_URL or ESCTL_TO_CONTEXT")

// connectTarget reaches the cluster that the user names for the target. No plan or journal has a say in where that is.
func (a *app) connectTarget(ctx context.Context) (*cluster.Client, error) {
	c := a.target
	c.flags.Timeout = a.connection.flags.Timeout
	client, err := a.connectBy(ctx, &c)
	switch a.target.config = c.config; {
	case errors.Is(err, errNoCluster):
		return nil, errNoTargetCluster
	case err != nil:
		return nil, fmt.Errorf("the target's cluster: %w", err)
	}
	return client, nil
}

// connectEnds reaches the clusters of a plan, and refuses any others.
func (a *app) connectEnds(ctx context.Context, p *plan.Plan) (cluster.Ends, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return cluster.Ends{}, err
	}
	ends := cluster.Alone(client)
	if err := p.CheckSourceCluster(client.Info); err != nil || !p.Across() && !a.hasTargetFlags() {
		return ends, err
	}
	if ends.To, err = a.connectTarget(ctx); err == nil { // a cluster that was rebuilt at its address has another uuid
		err = p.CheckClusters(ends.From.Info, ends.To.Info)
	}
	if err != nil && p.Across() {
		return ends, migrate.WithoutTarget(ctx, a.quickEnv(client), p, err)
	}
	if p.Across() && !a.target.uncompressed {
		ends.From, ends.To = ends.From.Compressed(), ends.To.Compressed()
	}
	return ends, err
}

// connectNewEnds reaches the clusters for a plan that is yet to be made.
func (a *app) connectNewEnds(ctx context.Context) (cluster.Ends, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return cluster.Ends{}, err
	}
	ends := cluster.Alone(client)
	switch ends.To, err = a.connectTarget(ctx); {
	case errors.Is(err, errNoTargetCluster) && !a.hasTargetFlags():
		return cluster.Alone(client), nil
	case err == nil && !ends.Across():
		err = fmt.Errorf("the target's cluster is the source's own, %s; to migrate within it, leave out --to-url, --to-context and their variables", client.Info.Identity())
	}
	return ends, err
}
