// Package publicdata finds, for tests, the data sets that others have published. They lie beside the project.
package publicdata

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the folder of a set. Where that is absent it skips the test, or in CI fails it.
func Path(t testing.TB, set string) string {
	t.Helper()
	root, _ := os.Getwd()
	for root != filepath.Dir(root) && !exists(filepath.Join(root, "go.mod")) {
		root = filepath.Dir(root)
	}
	path := filepath.Join(root, "..", "shared", "data", set)
	if !exists(path) {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("the public data set %s is not in ../shared/data", set)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
