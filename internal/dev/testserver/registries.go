package testserver

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// registries puts a server together from conda-forge and Maven Central, through their own clients.
type registries struct {
	cache
	conda string // the client's path
}

func (r registries) install(release Release, secured bool) (installation, error) {
	javaHome, err := r.jdk(release.java())
	if err != nil {
		return installation{}, err
	}
	name := release.fileName()
	if secured {
		name += "-secured"
	}
	home, err := r.once(filepath.Join("servers", name), func(home string) error {
		if err := r.core(release, home); err != nil {
			return err
		}
		return r.plugins(release, secured, installation{home: home, javaHome: javaHome})
	})
	return installation{home: home, javaHome: javaHome}, err
}

// core is the server without plugins. From conda-forge it has every module; the makers' builds on Maven Central have few.
func (r registries) core(release Release, home string) error {
	if release.Is(OpenSearch, "2") {
		prefix, err := r.environment("opensearch="+release.Version, "--no-deps")
		if err != nil {
			return err
		}
		return os.CopyFS(home, os.DirFS(filepath.Join(prefix, "libexec", "opensearch")))
	}
	artifact := fmt.Sprintf("org.%[1]s.distribution.integ-test-zip:%[1]s:%[2]s", release.Engine, release.Version)
	return r.unzip(artifact, release.fileName(), home)
}

func (r registries) plugins(release Release, secured bool, into installation) error {
	dir := filepath.Join(into.home, "plugins")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if release.Engine == Elasticsearch {
		return compileStandIns(release, secured, into)
	}
	if !release.hasMavenPlugins() {
		return nil
	}
	add := func(plugin, folder, to string) error {
		return r.unzip(fmt.Sprintf("org.opensearch.plugin:%s:%s.0", plugin, release.Version), folder, filepath.Join(to, plugin))
	}
	if err := add("opensearch-knn", ".", dir); err != nil || !secured {
		return err
	}
	return errors.Join(add("opensearch-security", ".", dir), add("opensearch-security", "config", filepath.Join(into.home, "config")))
}

func (r registries) jdk(version int) (string, error) {
	prefix, err := r.environment(fmt.Sprintf("openjdk=%d", version))
	return filepath.Join(prefix, "lib", "jvm"), err
}

// environment installs one conda package in a folder of its own.
func (r registries) environment(spec string, flags ...string) (string, error) {
	return r.once(filepath.Join("conda", strings.ReplaceAll(spec, "=", "-")), func(prefix string) error {
		announce(spec, "conda-forge", prefix)
		args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec}
		return run(exec.Command(r.conda, append(args, flags...)...))
	})
}

// unzip fetches the zip of a Maven artifact and copies one folder of it to dir.
func (r registries) unzip(artifact, folder, dir string) error {
	file := strings.Split(artifact, ":")[1] + ".zip"
	fetched, err := r.once(filepath.Join("maven", strings.ReplaceAll(artifact, ":", "-")), func(into string) error {
		announce(artifact, "Maven Central", into)
		fetch := []string{"dependency:copy", "-Dartifact=" + artifact + ":zip", "-DoutputDirectory=" + into, "-Dmdep.stripVersion"}
		sum, pinned := pinnedSums[artifact]
		if !pinned {
			return r.maven(append(fetch, "--strict-checksums")...)
		}
		// Maven's own plugin has no pin, so it is fetched first, and must have the registry's sums.
		if err := r.maven("dependency:help", "--strict-checksums"); err != nil {
			return err
		}
		if err := r.maven(fetch...); err != nil {
			return err
		}
		return checkSum(filepath.Join(into, file), sum)
	})
	if err != nil {
		return err
	}
	archive, err := zip.OpenReader(filepath.Join(fetched, file))
	if err != nil {
		return err
	}
	defer archive.Close()
	files, err := fs.Sub(archive, folder)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// maven prefers the user's own Maven, which knows their mirrors and certificates.
func (r registries) maven(args ...string) error {
	args = append([]string{"--batch-mode", "--quiet"}, args...)
	command := exec.Command("mvn", args...)
	if command.Err != nil {
		prefix, err := r.environment("maven=3")
		if err != nil {
			return err
		}
		command = exec.Command(filepath.Join(prefix, "bin", "mvn"), args...)
		command.Env = append(os.Environ(), "JAVA_HOME="+filepath.Join(prefix, "lib", "jvm"))
	}
	command.Dir = string(r.cache)
	return run(command)
}
