// Package testcorpus locates the optional corpus of real sheets, photos and provider responses.
// The corpus is other people's work, so it is stored beside the checkout and not in it.
package testcorpus

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// FindDirectory returns the path of the corpus directory name. If it does not exist, the test is
// skipped, or fails when CI=true.
func FindDirectory(t testing.TB, name string) string {
	t.Helper()
	_, sourcePath, _, _ := runtime.Caller(0)
	directory := filepath.Join(filepath.Dir(sourcePath), "..", "..", "..", "shared", name)
	if _, err := os.Stat(directory); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the corpus: %v", err)
		}
		t.Skipf("no corpus of real %s", name)
	}
	return directory
}
