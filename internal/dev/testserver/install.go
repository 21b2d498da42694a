package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

// installation is a server that is ready to start.
type installation struct {
	home, javaHome string
	plain          Settings // what it needs to run without security
}

// cache is the folder that keeps servers and tools between runs.
type cache string

// userCache is in the user's cache, except for root, whose home the unprivileged server cannot enter.
func userCache() (cache, error) {
	if os.Geteuid() == 0 {
		return "/var/cache/esctl", nil
	}
	dir, err := os.UserCacheDir()
	return cache(filepath.Join(dir, "esctl")), err
}

// once returns a folder of the cache, and has fill create it unless an earlier call finished doing so.
func (c cache) once(name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(string(c), name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	finished := filepath.Join(dir, ".finished")
	if _, err := os.Stat(finished); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(finished, nil, 0o644)
}

func install(release Release, secured bool) (installation, error) {
	if secured && !release.Securable() {
		return installation{}, fmt.Errorf("there is no security plugin for %s", release)
	}
	dir, err := userCache()
	if err != nil {
		return installation{}, err
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if conda, err := exec.LookPath(name); err == nil {
			return registries{dir, conda}.install(release, secured)
		}
	}
	return archives{dir, makersSites[release.Engine], runtime.GOOS, runtime.GOARCH}.install(release)
}

func announce(what, from, dir string) {
	fmt.Fprintf(os.Stderr, "Downloading %s from %s into %s\n", what, from, dir)
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(command.Args, " "), err, output)
	}
	return nil
}
