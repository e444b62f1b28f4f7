package sticker

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sticker-bot/internal/sticker/matte"
	"sticker-bot/internal/testcorpus"
)

func readCorpusFile(t testing.TB, directory, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testcorpus.FindDirectory(t, directory), name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decodeCorpusSheet(t testing.TB, directory, name string) *Sheet {
	t.Helper()
	sheet, err := DecodeSheet(readCorpusFile(t, directory, name))
	if err != nil {
		t.Fatal(err)
	}
	return sheet
}

// TestCutCorpusMatchesIndex finds the figures of each real sheet with its own grid as the hint, with no hint, and
// with wrong ones. The index expects "cut", "refuse" or "either".
func TestCutCorpusMatchesIndex(t *testing.T) {
	for _, directory := range []string{"sheets", "regressions/sheets"} {
		for _, line := range strings.Split(strings.TrimSpace(string(readCorpusFile(t, directory, "INDEX.tsv"))), "\n")[1:] {
			fields := strings.Split(line, "\t")
			name, expected, expectedCount := fields[0], fields[1], fields[3]
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				grid, err := ParseGrid(fields[2])
				if err != nil {
					t.Fatal(err)
				}
				sheetMatte, err := matte.New(decodeCorpusSheet(t, directory, name).pixels)
				if err != nil {
					if expected == "cut" {
						t.Fatal(err)
					}
					return
				}
				for _, hint := range []Grid{grid, {}, {3, 3}, {4, 4}} {
					figures, _, err := selectValidFigures(sheetMatte, hint)
					if err != nil && expected == "cut" || err == nil && (expected == "refuse" || strconv.Itoa(len(figures)) != expectedCount) {
						t.Errorf("hint %s: found %d figures with error %v, expected %s of %s", hint, len(figures), err, expected, expectedCount)
					}
				}
			})
		}
	}
}
