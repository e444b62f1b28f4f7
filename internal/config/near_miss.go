package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// findNearMiss returns the element of names that unknownName is probably a misspelling of, or "".
// It is at most two edits away (one for a short name such as DB_ADDR), or contains every word of
// unknownName, as TELEGRAM_BOT_TOKEN does for TELEGRAM_TOKEN.
func findNearMiss(unknownName string, names []string) string {
	const maxNameLength = 64
	if len(unknownName) > maxNameLength {
		return ""
	}
	closestName := slices.MinFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(unknownName, a) - levenshtein.ComputeDistance(unknownName, b)
	})
	if levenshtein.ComputeDistance(unknownName, closestName) <= min(2, len(unknownName)/4) {
		return closestName
	}
	words := strings.FieldsFunc(unknownName, func(r rune) bool { return strings.ContainsRune("_-. ", r) })
	for _, name := range names {
		nameWords := strings.Split(name, "_")
		if len(words) > 1 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(nameWords, word) }) {
			return name
		}
	}
	return ""
}
