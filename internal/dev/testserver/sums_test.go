package testserver

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAZipMustHaveItsPinnedSum(t *testing.T) {
	const sumOfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	path := filepath.Join(t.TempDir(), "server.zip")
	for content, accepted := range map[string]bool{"abc": true, "abd": false, "": false} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := checkSum(path, sumOfABC); (err == nil) != accepted {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
