package testserver

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed standins/*.java
var standIns embed.FS

// compileStandIns adds plugins for the two things that Elasticsearch's builds on Maven Central lack and no test can do without.
func compileStandIns(release Release, secured bool, into installation) error {
	var classes []string
	if release.AtLeast("8.19") {
		classes = append(classes, "RootEndpoint")
	}
	if secured {
		classes = append(classes, "SecurityAnalysis")
	}
	for _, class := range classes {
		if err := compilePlugin(release, class, into); err != nil {
			return err
		}
	}
	return nil
}

const pluginDescriptor = `name=esctl-%[1]s
description=A stand-in for tests
version=1
classname=esctl.%[1]s
java.version=17
elasticsearch.version=%[2]s
`

func compilePlugin(release Release, class string, into installation) error {
	work, err := os.MkdirTemp("", "esctl-plugin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	plugin := filepath.Join(into.home, "plugins", "esctl-"+class)
	if err := errors.Join(os.CopyFS(work, standIns), os.Mkdir(plugin, 0o755)); err != nil {
		return err
	}
	tool := func(name string, args ...string) error {
		return run(exec.Command(filepath.Join(into.javaHome, "bin", name), args...))
	}
	if err := tool("javac", "-proc:none", "-cp", filepath.Join(into.home, "lib", "*"), "-d", work, filepath.Join(work, "standins", class+".java")); err != nil {
		return err
	}
	if err := tool("jar", "--create", "--file", filepath.Join(plugin, "plugin.jar"), "-C", work, "esctl"); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(plugin, "plugin-descriptor.properties"), fmt.Appendf(nil, pluginDescriptor, class, release.Version), 0o644)
}
