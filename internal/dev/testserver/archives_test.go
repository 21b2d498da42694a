package testserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func tarball(t *testing.T, path string) []byte {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	if err := errors.Join(archive.AddFS(fstest.MapFS{path: {Data: []byte("java"), Mode: 0o755}}), archive.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestAnArchiveIsInstalledOnlyWithItsPublishedSum(t *testing.T) {
	for _, c := range []struct{ version, os, arch, path, java string }{
		{"8.19", "linux", "amd64", "elasticsearch-8.19.7-linux-x86_64.tar.gz", "elasticsearch-8.19.7/jdk/bin/java"},
		{"9.0", "darwin", "arm64", "elasticsearch-9.0.0-darwin-aarch64.tar.gz", "elasticsearch-9.0.0/jdk.app/Contents/Home/bin/java"},
		{"2.19", "linux", "amd64", "2.19.1/opensearch-2.19.1-linux-x64.tar.gz", "opensearch-2.19.1/jdk/bin/java"},
	} {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			site := t.TempDir()
			server := httptest.NewServer(http.FileServer(http.Dir(site)))
			defer server.Close()
			publish := func(name string, content []byte) {
				path := filepath.Join(site, name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			source, release := archives{cache(t.TempDir()), server.URL, c.os, c.arch}, ReleaseOf(c.version)
			refused := func(reason string) {
				t.Helper()
				if _, err := source.install(release); err == nil || !strings.Contains(err.Error(), reason) {
					t.Fatalf("got %v, want an error with %q", err, reason)
				}
			}

			good := tarball(t, c.java)
			publish(c.path, good)
			refused(".sha512: 404")
			publish(c.path+".sha512", fmt.Appendf(nil, "%x  %s\n", sha512.Sum512(good), filepath.Base(c.path)))
			publish(c.path, tarball(t, "another/bin/java"))
			refused("it was not installed")

			publish(c.path, good)
			for range 2 {
				installed, err := source.install(release)
				if err != nil {
					t.Fatal(err)
				}
				if _, err := os.Stat(filepath.Join(installed.javaHome, "bin", "java")); err != nil {
					t.Error(err)
				}
				server.Close() // the second time needs no download
			}
		})
	}
}

func TestASystemWithoutAnArchiveIsToldWhatToDo(t *testing.T) {
	_, err := archives{cache: cache(t.TempDir()), os: "darwin", arch: "arm64"}.install(ReleaseOf("2.19"))
	if err == nil || !strings.Contains(err.Error(), "install micromamba") {
		t.Errorf("got %v", err)
	}
}
