package locales

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var placeholderPattern = regexp.MustCompile(`\{[^{}]*\}`)

func (e catalogEntry) listMessages() []string {
	if e.pluralForms == nil {
		return []string{e.message}
	}
	return slices.Collect(maps.Values(e.pluralForms))
}

// listPlaceholders returns the sorted placeholders of message. It adds {count} if hasCount is
// true, because a plural form may omit the number, as in "one more pack".
func listPlaceholders(message string, hasCount bool) []string {
	placeholders := placeholderPattern.FindAllString(message, -1)
	if hasCount {
		placeholders = append(placeholders, "{count}")
	}
	slices.Sort(placeholders)
	return slices.Compact(placeholders)
}

// listPluralForms returns the sorted plural categories that integers have in language.
func listPluralForms(language Language) []string {
	forms := map[string]bool{}
	for count := range 200 {
		forms[language.selectPluralForm(count)] = true
	}
	return slices.Sorted(maps.Keys(forms))
}

func isGuestKey(key Key) bool {
	return strings.HasPrefix(string(key), "guest.") || strings.HasPrefix(string(key), "units.")
}

func TestCatalogsHaveRequiredKeys(t *testing.T) {
	for _, language := range ListLanguages() {
		for key := range loadCatalogs()[English] {
			if _, isFound := loadCatalogs()[language][key]; !isFound && (language == Russian || isGuestKey(key)) {
				t.Errorf("%s is missing in %s", key, language)
			}
		}
	}
}

func TestEntriesMatchEnglishPlaceholdersAndPluralRules(t *testing.T) {
	for _, language := range ListLanguages() {
		expectedForms := listPluralForms(language)
		for key, entry := range loadCatalogs()[language] {
			englishEntry, isFound := loadCatalogs()[English][key]
			if !isFound {
				t.Errorf("%s is in %s but missing in en", key, language)
				continue
			}
			if actual := slices.Sorted(maps.Keys(entry.pluralForms)); entry.pluralForms != nil && !slices.Equal(actual, expectedForms) {
				t.Errorf("%s in %s has the forms %v, expected %v", key, language, actual, expectedForms)
			}
			expected := listPlaceholders(englishEntry.selectMessage(English, 1), englishEntry.pluralForms != nil)
			for _, message := range entry.listMessages() {
				if strings.TrimSpace(message) == "" {
					t.Errorf("%s is empty in %s", key, language)
				}
				if actual := listPlaceholders(message, entry.pluralForms != nil); !slices.Equal(actual, expected) {
					t.Errorf("%s has %v in %s and %v in en", key, actual, language, expected)
				}
			}
		}
	}
}

func TestCatalogsHaveNoDuplicateKeys(t *testing.T) {
	names, _ := fs.Glob(catalogFiles, "*/*.json")
	seen := map[string]string{}
	for _, name := range names {
		data, _ := catalogFiles.ReadFile(name)
		decoder := json.NewDecoder(bytes.NewReader(data))
		_, err := decoder.Token()
		for err == nil && decoder.More() {
			token, _ := decoder.Token()
			key, _ := token.(string)
			id := path.Join(path.Dir(name), key)
			if firstFile, isDuplicate := seen[id]; isDuplicate {
				t.Errorf("%s is defined in both %s and %s", key, firstFile, name)
			}
			seen[id] = name
			err = decoder.Decode(new(catalogEntry))
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSourceUsesExactlyTheCatalogKeys(t *testing.T) {
	keys := slices.Sorted(maps.Keys(loadCatalogs()[English]))
	used := map[Key]bool{}
	for literal, file := range findKeyLiterals(t, keys) {
		found := false
		for _, key := range keys {
			if string(key) == literal || strings.HasSuffix(literal, ".") && strings.HasPrefix(string(key), literal) {
				used[key], found = true, true
			}
		}
		if !found {
			t.Errorf("%s uses %q, which no catalog has", file, literal)
		}
	}
	for _, key := range keys {
		if !used[key] {
			t.Errorf("nothing uses %s", key)
		}
	}
}

// findKeyLiterals returns the quoted strings in the product's source that begin with one of the keys' areas,
// each mapped to a file that contains it.
func findKeyLiterals(t *testing.T, keys []Key) map[string]string {
	var areas []string
	for _, key := range keys {
		area, _, _ := strings.Cut(string(key), ".")
		areas = append(areas, regexp.QuoteMeta(area))
	}
	literalPattern := regexp.MustCompile(`"((?:` + strings.Join(slices.Compact(areas), "|") + `)\.[\w.]*)"`)
	sourcePattern := regexp.MustCompile(`\.(go|html|tmpl|gohtml)$`)
	fileNamePattern := regexp.MustCompile(`^\w+\.(html|tmpl|css|js|json|db|zip|png|jpg|webp|svg|csv)$`)
	commentPattern := regexp.MustCompile(`(?m)^\s*//.*`)

	literals := map[string]string{}
	project := os.DirFS("..")
	err := fs.WalkDir(project, ".", func(name string, _ fs.DirEntry, err error) error {
		if name == ".git" || name == "data" {
			return fs.SkipDir
		}
		if err != nil || !sourcePattern.MatchString(name) || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(project, name)
		for _, match := range literalPattern.FindAllStringSubmatch(commentPattern.ReplaceAllString(string(text), ""), -1) {
			if slices.Contains(keys, Key(match[1])) || !fileNamePattern.MatchString(match[1]) {
				literals[match[1]] = name
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return literals
}
