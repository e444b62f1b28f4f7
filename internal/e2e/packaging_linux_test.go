package e2e

import (
	"debug/elf"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var shouldTestPackaging = flag.Bool("packaging", false, "build and install the release files; needs root, dpkg and systemd's tools")

func skipUnlessPackaging(t *testing.T) {
	if !*shouldTestPackaging {
		t.Skip("needs -packaging")
	}
}

// runCommand returns a command's standard output and standard error, and ends the test if it fails.
func runCommand(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
	return string(output)
}

// findFile returns the only path in directory that matches pattern.
func findFile(t *testing.T, directory, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(directory, pattern))
	if err != nil || len(paths) != 1 {
		t.Fatalf("%s in %s matches %v, %v; expected one file", pattern, directory, paths, err)
	}
	return paths[0]
}

func readTextFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

// assertLicensesIncluded checks directory for the license texts that deploy/NOTICE refers to.
func assertLicensesIncluded(t *testing.T, directory string) {
	for pattern, expectedText := range map[string]string{
		"LICENSE": "MIT License", "deploy/NOTICE": "libheif", "licenses/go/LICENSE": "The Go Authors",
		"licenses/github.com/gen2brain/heic@*/lib/LICENSE.libheif":  "GNU LESSER GENERAL PUBLIC LICENSE",
		"licenses/github.com/gen2brain/heic@*/lib/LICENSE.libde265": "GNU LESSER GENERAL PUBLIC LICENSE",
		"licenses/codeberg.org/go-fonts/dejavu@*/LICENSE-DejaVu":    "Bitstream",
		"licenses/eliasnaur.com/font@*/roboto/ttfs/LICENSE":         "Apache License",
		"licenses/golang.org/x/image@*/font/gofont/ttfs/README":     "Bigelow & Holmes",
	} {
		assertContains(t, readTextFile(t, findFile(t, directory, pattern)), expectedText)
	}
}

func TestPackagingReleaseFiles(t *testing.T) {
	skipUnlessPackaging(t)
	outputDirectory := t.TempDir()
	runCommand(t, "env", "OUTPUT_DIR="+outputDirectory, "../../deploy/release.sh", "linux/"+runtime.GOARCH)
	assertContains(t, runCommand(t, "env", "-C", outputDirectory, "sha256sum", "--check", "SHA256SUMS"), ".deb: OK", ".tar.gz: OK")

	t.Run("archive has static binary and licenses", func(t *testing.T) {
		e := newUnconfiguredEnvironment(t)
		archivePath := findFile(t, outputDirectory, "*.tar.gz")
		runCommand(t, "tar", "-xf", archivePath, "-C", e.directory, "--strip-components=1")
		assertLicensesIncluded(t, e.directory)
		e.binaryPath = filepath.Join(e.directory, "sticker-bot")
		binary, err := elf.Open(e.binaryPath)
		requireNoError(t, err)
		defer binary.Close()
		if libraries, err := binary.ImportedLibraries(); err != nil || len(libraries) > 0 {
			t.Errorf("the binary needs %v, %v; expected no shared library", libraries, err)
		}
		e.assertRun(e.newProcess("--version"), 0, "sticker-bot v"+strings.Split(filepath.Base(archivePath), "_")[1]+" go1.")
		e.assertFirstRunMakesPack(e.newProcess())
	})
	for name, test := range map[string]func(*testing.T, *debianRoot){
		"package installs on new machine":      testNewInstallation,
		"package replaces manual installation": testUpgradeFromManualInstallation,
		"package keeps modified unit":          testUpgradeWithModifiedUnit,
	} {
		t.Run(name, func(t *testing.T) { test(t, newDebianRoot(t, findFile(t, outputDirectory, "*.deb"))) })
	}
}

// TestPackagingFromClone tests the last commit, without uncommitted changes.
func TestPackagingFromClone(t *testing.T) {
	skipUnlessPackaging(t)
	checkout, err := filepath.Abs("../..")
	requireNoError(t, err)
	clone, installDirectory := t.TempDir(), t.TempDir()
	runCommand(t, "git", "clone", "--depth=1", "file://"+checkout, clone)
	runCommand(t, "env", "-C", clone, "GOBIN="+installDirectory, "go", "install", ".")

	t.Run("go run", func(t *testing.T) {
		e := newUnconfiguredEnvironment(t)
		e.binaryPath, e.directory, e.variables = "go", clone, append(os.Environ(), e.variables...)
		e.assertFirstRunMakesPack(e.newProcess("run", "."))
	})
	t.Run("go install", func(t *testing.T) {
		requireNoError(t, os.RemoveAll(clone))
		e := newUnconfiguredEnvironment(t)
		e.binaryPath = filepath.Join(installDirectory, "sticker-bot")
		e.assertFirstRunMakesPack(e.newProcess())
	})
}
