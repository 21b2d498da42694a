package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/contexts"
)

// connection is what the flags say about the cluster, and what came of it.
type connection struct {
	prefix  string // of its flags and variables
	flags   contexts.Settings
	context string
	verbose bool
	// uncompressed is the target's, and holds for both.
	uncompressed bool

	config *cluster.Config // once resolved, so that a command for a secret runs only once
}

// textSetting is a flag that an environment variable can stand in for.
type textSetting struct {
	flag, usage string
	value       *string
	credential  bool
	common      bool // shown in every command's help
}

func (t textSetting) variable() string { return variableFor(t.flag) }

func variableFor(flag string) string {
	return "ESCTL_" + strings.ToUpper(strings.ReplaceAll(strings.TrimSuffix(flag, "-from"), "-", "_"))
}

func (t textSetting) isSecret() bool { return strings.HasSuffix(t.flag, "-from") }

// textSettings has no flag for a secret itself, as the process list would show it.
func (c *connection) textSettings(s *contexts.Settings) []textSetting {
	const places = ": env:NAME, file:PATH or command:LINE"
	settings := []textSetting{
		{flag: "url", value: &s.URL, common: true, usage: "the cluster's `URL`, or several separated by commas"},
		{flag: "cloud-id", value: &s.CloudID, usage: "an Elastic Cloud `ID`, instead of a URL"},
		{flag: "proxy", value: &s.Proxy, usage: "an HTTP or SOCKS5 proxy's `URL`"},
		{flag: "username", value: &s.Username, credential: true, usage: "user `name` for basic auth"},
		{flag: "password-from", value: (*string)(&s.Password), credential: true, usage: "read the password from this `place`" + places},
		{flag: "api-key-from", value: (*string)(&s.APIKey), credential: true, usage: "read the API key from this `place`" + places},
		{flag: "token-from", value: (*string)(&s.Token), credential: true, usage: "read the bearer token from this `place`" + places},
		{flag: "aws-region", value: &s.AWSRegion, credential: true, usage: "sign requests for Amazon OpenSearch Service in this `region`"},
		{flag: "aws-profile", value: &s.AWSProfile, credential: true, usage: "the AWS profile's `name`"},
		{flag: "ca-file", value: &s.CAFile, usage: "PEM `file` with the CA to trust"},
		{flag: "ca-fingerprint", value: &s.CAFingerprint, usage: "SHA-256 `sum` of the CA to trust"},
		{flag: "client-cert", value: &s.ClientCert, usage: "PEM `file` with a client certificate"},
		{flag: "client-key", value: &s.ClientKey, usage: "PEM `file` with the client certificate's key"},
	}
	for i := range settings {
		settings[i].flag = c.prefix + settings[i].flag
	}
	return settings
}

func (a *app) addConnectionFlags(root *cobra.Command) {
	c, flags := &a.connection, root.PersistentFlags()
	settings := c.textSettings(&c.flags)
	for _, setting := range settings {
		flags.StringVar(setting.value, setting.flag, "", setting.usage)
	}
	flags.StringVar(&c.context, "context", "", "the `name` of a saved connection; esctl --help lists the other ways to connect")
	flags.BoolVar(&c.flags.Sniff, "sniff", false, "discover the cluster's nodes, and spread requests over them")
	flags.Var(parsed[time.Duration]{&c.flags.Timeout, durationUpTo(longestWait)}, "timeout",
		fmt.Sprintf("give up on a request after this `time` (default %s)", cluster.DefaultTimeout))
	flags.BoolVar(&c.verbose, "verbose", false, "log each request, without secrets, to standard error")
	_ = root.RegisterFlagCompletionFunc("context", a.completeContext) // this fails only for a flag that does not exist

	// The rarer flags would bury a command's own.
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		for _, setting := range settings {
			flags.Lookup(setting.flag).Hidden = !setting.common && cmd != root && cmd.CommandPath() != "esctl context add"
		}
		help(cmd, args)
	})
}

var errNoCluster = errors.New("no cluster is named; pass --url, set ESCTL_URL, or save one with esctl context add")

// chooseConnection takes the cluster from the flags, else the environment, else the current context.
// A context is used whole or not at all, so credentials never meet a URL that they were not meant for.
// The target's connection has flags and variables of its own, and no current context.
func (a *app) chooseConnection(c *connection) (settings contexts.Settings, contextName string, err error) {
	flags, variable := c.flags, func(flag string) string { return a.getenv(variableFor(c.prefix + flag)) }
	name, direct := c.context, flags.URL != "" || flags.CloudID != ""
	if name != "" && direct {
		return settings, "", errors.New("--context names a cluster, and so does --url or --cloud-id; keep one")
	}
	if name == "" && !direct {
		name, direct = variable("context"), variable("url") != "" || variable("cloud-id") != ""
		if name != "" && direct {
			return settings, "", errors.New("ESCTL_CONTEXT names a cluster, and so does ESCTL_URL or ESCTL_CLOUD_ID; unset one")
		}
	}
	if direct {
		return a.withEnvironment(c), "", nil
	}
	if name == "" && c.prefix != "" {
		return settings, "", errNoCluster
	}

	file, err := contexts.Load(contexts.Path(a.getenv))
	if err != nil {
		return settings, "", err
	}
	if name = cmp.Or(name, file.Current); name == "" {
		return settings, "", errNoCluster
	}
	for _, setting := range c.textSettings(&flags) {
		if *setting.value != "" {
			return settings, "", fmt.Errorf("--%s does not apply to the context %q; pass --url too, or change the context with esctl context add --replace", setting.flag, name)
		}
	}
	settings, err = file.Get(name)
	settings.Sniff, settings.Timeout = settings.Sniff || flags.Sniff, cmp.Or(flags.Timeout, settings.Timeout)
	return settings, name, err
}

// withEnvironment fills in what the flags leave open. Flags that pick the cluster, or a kind of
// credentials, rule out the environment's other choices.
func (a *app) withEnvironment(c *connection) contexts.Settings {
	flags, merged := c.flags, c.flags
	for _, setting := range c.textSettings(&merged) {
		value := a.getenv(setting.variable())
		if *setting.value != "" || value == "" {
			continue
		}
		if setting.isSecret() {
			value = string(contexts.InVariable(setting.variable()))
		}
		*setting.value = value
		if setting.credential && len(flags.Credentials()) > 0 && len(merged.Credentials()) > len(flags.Credentials()) {
			*setting.value = ""
		}
	}
	if flags.URL != "" || flags.CloudID != "" {
		merged.URL, merged.CloudID = flags.URL, flags.CloudID
	}
	return merged
}

// namesCluster reports whether the user has pointed at a cluster, rightly or not.
func (a *app) namesCluster() bool {
	_, _, err := a.chooseConnection(&a.connection)
	return !errors.Is(err, errNoCluster)
}

// connect reaches the cluster. Offline commands never call it, so they never touch credentials.
func (a *app) connect(ctx context.Context) (*cluster.Client, error) {
	return a.connectBy(ctx, &a.connection)
}

func (a *app) connectBy(ctx context.Context, c *connection) (*cluster.Client, error) {
	if config := c.config; config != nil {
		return cluster.Connect(ctx, *config)
	}
	settings, name, err := a.chooseConnection(c)
	if err != nil {
		return nil, c.reword(err)
	}
	var client *cluster.Client
	config, err := settings.Resolve(ctx, a.getenv)
	if err == nil {
		config.Note = a.stderr.Line
		if a.connection.verbose {
			config.Log = a.stderr.Line
		}
		c.config = &config
		client, err = cluster.Connect(ctx, config)
	}
	switch {
	case err != nil && name != "":
		return nil, fmt.Errorf("context %s: %w", name, err)
	case cluster.IsUnauthorized(err):
		err = fmt.Errorf("%w; check ESCTL_USERNAME and ESCTL_PASSWORD, ESCTL_API_KEY or ESCTL_TOKEN", err)
	}
	return client, c.reword(err)
}
