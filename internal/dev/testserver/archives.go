package testserver

import (
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var makersSites = map[Engine]string{
	Elasticsearch: "https://artifacts.elastic.co/downloads/elasticsearch",
	OpenSearch:    "https://artifacts.opensearch.org/releases/bundle/opensearch",
}

// archives installs the maker's own archive, which has every module and a JDK.
type archives struct {
	cache
	site     string
	os, arch string // as Go names them
}

func (a archives) install(release Release) (installation, error) {
	address, err := a.address(release)
	if err != nil {
		return installation{}, err
	}
	home, err := a.once(filepath.Join("archives", release.fileName()), func(home string) error {
		announce(release.String(), address, home)
		archive := home + ".tar.gz"
		defer os.Remove(archive)
		if err := downloadChecked(address, archive); err != nil {
			return err
		}
		if err := os.Mkdir(home, 0o755); err != nil {
			return err
		}
		return run(exec.Command("tar", "-xzf", archive, "-C", home, "--strip-components=1"))
	})
	installed := installation{home: home, javaHome: filepath.Join(home, "jdk")}
	if a.os == "darwin" {
		installed.javaHome = filepath.Join(home, "jdk.app", "Contents", "Home")
	}
	if release.Engine == OpenSearch {
		installed.plain = Settings{"plugins.security.disabled": true}
	}
	return installed, err
}

func (a archives) address(release Release) (string, error) {
	switch {
	case release.Engine == Elasticsearch && (a.os == "linux" || a.os == "darwin"):
		if arch, ok := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[a.arch]; ok {
			return fmt.Sprintf("%s/%s-%s-%s.tar.gz", a.site, release.fileName(), a.os, arch), nil
		}
	case release.Engine == OpenSearch && a.os == "linux":
		if arch, ok := map[string]string{"amd64": "x64", "arm64": "arm64"}[a.arch]; ok {
			return fmt.Sprintf("%s/%s/%s-linux-%s.tar.gz", a.site, release.Version, release.fileName(), arch), nil
		}
	}
	return "", fmt.Errorf("no archive of %s runs on %s/%s: install micromamba, choose another release in ESCTL_TEST_VERSION, or name a server in %s",
		release, a.os, a.arch, urlVariable)
}

// downloadChecked saves a file, and compares it with the SHA-512 sum that is published beside it.
func downloadChecked(address, path string) error {
	var published strings.Builder
	if err := download(address+".sha512", &published); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha512.New()
	if err := download(address, io.MultiWriter(file, hash)); err != nil {
		return err
	}
	got := hex.EncodeToString(hash.Sum(nil))
	if want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " "); got != want {
		return fmt.Errorf("%s has the SHA-512 sum %s, but %.128q is published; it was not installed", address, got, want)
	}
	return nil
}

func download(address string, into io.Writer) error {
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", address, response.Status)
	}
	_, err = io.Copy(into, response.Body)
	return err
}
