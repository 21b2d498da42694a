package contexts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"esctl/internal/input"
	"esctl/internal/shell"
)

// Secret says where one is: "env:NAME", "file:PATH" or "command:LINE".
type Secret string

const (
	fromEnv     = "env"
	fromFile    = "file"
	fromCommand = "command"
)

// maxSecretBytes is more than the engines accept in all of a request's headers.
const maxSecretBytes = 64 << 10

// InVariable refers to an environment variable.
func InVariable(name string) Secret { return Secret(fromEnv + ":" + name) }

func (s Secret) split() (kind, place string) {
	kind, place, _ = strings.Cut(string(s), ":")
	return kind, place
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// check does not repeat s, which by mistake may be the secret itself.
func (s Secret) check() error {
	kind, place := s.split()
	if s == "" || kind == fromEnv && variableName.MatchString(place) || (kind == fromFile || kind == fromCommand) && place != "" {
		return nil
	}
	return errors.New("do not pass the secret itself; say where to read it: env:NAME, file:PATH or command:LINE")
}

func (s Secret) read(ctx context.Context, what string, getenv func(string) string) (string, error) {
	var data []byte
	var err error
	kind, place := s.split()
	source := place
	switch kind {
	case fromEnv:
		data, source = []byte(getenv(place)), "$"+place
	case fromFile:
		data, err = readFile(place, maxSecretBytes)
	case fromCommand:
		data, err = output(ctx, place)
		source = "the command's output"
	}
	secret := strings.Trim(string(data), "\r\n")
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot get the %s: %w", what, err)
	case secret == "":
		return "", fmt.Errorf("cannot get the %s: %s is empty", what, source)
	case strings.ContainsAny(secret, "\r\n"):
		return "", fmt.Errorf("cannot get the %s: %s has several lines, and must hold the secret alone", what, source)
	}
	return secret, nil
}

// output runs line in a shell. It may ask on the terminal, but gets none of esctl's standard input.
func output(ctx context.Context, line string) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := shell.Command(ctx, line)
	command.Stderr, command.WaitDelay = os.Stderr, time.Second
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = stdout.Close() }) // the shell's own children may hold it open
	data, err := input.Read(input.Stdin, stdout, maxSecretBytes)
	if err != nil {
		cancel()
		err = errors.New("it was interrupted, or printed more than a secret")
	}
	if err = cmp.Or(err, command.Wait()); err != nil {
		return nil, fmt.Errorf("the command failed: %w", err)
	}
	return data, nil
}
