package commands

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"esctl/internal/render"
)

// app is what every command is handed: streams, environment, clock and a way to connect.
type app struct {
	stdin      io.Reader
	stdout     render.Printer // results
	stderr     render.Printer // progress and notes
	getenv     func(string) string
	now        func() time.Time
	connection connection
	target     connection // of a migration to another cluster
}

// confirm asks before a change that matters, unless yes has answered already.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if file, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return errors.New("cannot ask for confirmation without a terminal; pass --yes to go ahead")
	}
	fmt.Fprintf(a.stderr.Out, "%s [y/N] ", render.Clean(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("cancelled; nothing was changed")
		}
		return nil
	}
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
