package locales

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
)

//go:embed */*.json
var catalogFiles embed.FS

type catalog map[Key]catalogEntry

// loadCatalogs merges each language's files. It panics on invalid JSON, which is a build error
// because the files are embedded.
var loadCatalogs = sync.OnceValue(func() map[Language]catalog {
	catalogs := map[Language]catalog{}
	fileNames, _ := fs.Glob(catalogFiles, "*/*.json")
	for _, fileName := range fileNames {
		code := Language(path.Dir(fileName))
		entries := catalogs[code]
		data, _ := catalogFiles.ReadFile(fileName)
		if err := json.Unmarshal(data, &entries); err != nil {
			panic(fmt.Sprintf("locales/%s: %v", fileName, err))
		}
		catalogs[code] = entries
	}
	return catalogs
})

// catalogEntry has either one message, or a message for each plural form.
type catalogEntry struct {
	message     string
	pluralForms map[string]string
}

func (e *catalogEntry) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &e.pluralForms)
	}
	return json.Unmarshal(data, &e.message)
}

func (e catalogEntry) selectMessage(catalogLanguage Language, count int) string {
	if e.pluralForms == nil {
		return e.message
	}
	return e.pluralForms[catalogLanguage.selectPluralForm(count)]
}

var pluralFormNames = map[plural.Form]string{
	plural.Zero: "zero", plural.One: "one", plural.Two: "two", plural.Few: "few", plural.Many: "many", plural.Other: "other",
}

// selectPluralForm returns the name of the CLDR plural category of the integer count.
func (l Language) selectPluralForm(count int) string {
	return pluralFormNames[plural.Cardinal.MatchPlural(language.Make(string(l)), max(count, -count), 0, 0, 0, 0)]
}
