// Command withserver runs a command with ESCTL_TEST_URL naming a real server. Unless that variable
// is already set, it starts the release in ESCTL_TEST_VERSION on loopback first and stops it afterwards.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/testserver"
)

func main() {
	var options testserver.Options
	flag.StringVar(&options.Heap, "heap", "1g", "the server's heap")
	flag.IntVar(&options.Nodes, "nodes", 1, "how many nodes to start")
	flag.BoolVar(&options.Brief, "brief", false, "start faster, at the cost of peak speed")
	withSecured := flag.Bool("with-secured", false, "also start a secured server, if the release can be secured")
	flag.Parse()

	var wanted []testserver.Options
	if os.Getenv("ESCTL_TEST_URL") == "" {
		wanted = append(wanted, options)
		if *withSecured && testserver.Chosen().Securable() {
			wanted = append(wanted, testserver.Options{Secured: true, Brief: options.Brief})
		}
	}
	if err := run(wanted, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "withserver:", err)
		os.Exit(1)
	}
}

func run(wanted []testserver.Options, args []string) error {
	if len(args) == 0 {
		return errors.New("usage: withserver [flags] COMMAND [ARG...]")
	}
	// Outlive an interrupt, so that the servers are always stopped.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr, command.Env = os.Stdin, os.Stdout, os.Stderr, os.Environ()
	clusters, err := startAll(wanted)
	for _, cluster := range clusters {
		if cluster != nil {
			defer cluster.Stop()
			command.Env = append(command.Env, cluster.Variables()...)
		}
	}
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Process.Signal(<-signals) }()
	return command.Wait()
}

// startAll returns nil in the place of a cluster that failed to start.
func startAll(wanted []testserver.Options) ([]*testserver.Cluster, error) {
	clusters := make([]*testserver.Cluster, len(wanted))
	var group errgroup.Group
	for i, options := range wanted {
		if options.Secured {
			fmt.Fprintln(os.Stderr, "Starting", testserver.Chosen(), "with security")
		} else {
			fmt.Fprintln(os.Stderr, "Starting", testserver.Chosen())
		}
		group.Go(func() (err error) {
			clusters[i], err = testserver.Start(options)
			return err
		})
	}
	return clusters, group.Wait()
}
