// Package guard is a second process that lifts the write block if the one that set it is killed or
// suspended. Its standard input brings its orders, and then the parent's heartbeat.
package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
)

const (
	heartbeat = 250 * time.Millisecond
	// longestSilence is when a parent that is alive counts as suspended, as by Ctrl-Z.
	longestSilence = 4 * time.Second
)

type orders struct {
	Connection cluster.Config
	Remote     *cluster.Config // of the target, if that is on another cluster
	Key        journal.Key
	Token      string
	Lease      time.Duration
}

// Starter starts this program with args, which must make it call Serve. It hands over the clients' own
// connections, secrets and certificates included, through a pipe. So the guard runs no command and asks
// nothing, and a context that changes cannot mislead it.
func Starter(ends cluster.Ends, key journal.Key, lease time.Duration, args ...string) swap.Guard {
	return func(token string) (dismiss func(), err error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		guard := exec.Command(self, args...)
		detach(guard)
		pipe, err := guard.StdinPipe()
		if err == nil {
			err = guard.Start()
		}
		if err != nil {
			return nil, fmt.Errorf("cannot start the process that guards the write block: %w", err)
		}
		dismiss = func() {
			_ = guard.Process.Kill() // it may have ended already
			_ = guard.Wait()
		}
		o := orders{Connection: ends.From.Config(), Key: key, Token: token, Lease: lease}
		if ends.Across() {
			o.Remote = new(ends.To.Config())
		}
		if err := json.NewEncoder(pipe).Encode(o); err != nil {
			dismiss()
			return nil, fmt.Errorf("cannot reach the process that guards the write block: %w", err)
		}
		go func() {
			for err := error(nil); err == nil; time.Sleep(heartbeat) { // dismissing the guard closes the pipe
				_, err = pipe.Write([]byte{'\n'})
			}
		}()
		return dismiss, nil
	}
}

// Serve waits until the parent is dead or silent, then takes its lease and undoes what it left. A parent
// that wakes up afterwards can change nothing.
func Serve(ctx context.Context, parent io.Reader, options migrate.Options) error {
	var o orders
	if err := json.NewDecoder(parent).Decode(&o); err != nil {
		return fmt.Errorf("the guard process received no instructions: %w", err)
	}
	ended := make(chan struct{}, 2)
	silence := time.AfterFunc(longestSilence, func() { ended <- struct{}{} })
	go func() {
		for beats := make([]byte, 64); ; silence.Reset(longestSilence) {
			if _, err := parent.Read(beats); err != nil {
				ended <- struct{}{}
				return
			}
		}
	}()
	<-ended

	ctx = context.WithoutCancel(ctx)
	client, err := cluster.Connect(ctx, o.Connection)
	if err != nil {
		return err
	}
	options.Lease = o.Lease
	if o.Remote != nil {
		options.Reach = func(ctx context.Context) (*cluster.Client, error) { return cluster.Connect(ctx, *o.Remote) }
	}
	_, err = migrate.Recover(ctx, migrate.On(cluster.Alone(client), options), o.Key, o.Token)
	return err
}
