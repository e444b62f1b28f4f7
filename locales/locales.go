// Package locales holds the translations of every message that guests and admins read.
//
// Each directory is a language, named by its ISO 639 code, and its JSON files form that language's
// catalog: flat objects whose keys are written whole, as "area.name". A value is a message with
// named placeholders such as {name}, or an object of CLDR plural forms that [Count] selects from.
// Every language has the areas "guest" and "units". The other areas are for admins and exist in
// English and Russian; a key that a catalog lacks falls back to English.
//
// The catalogs other than English are model-translated. The Spanish "guest.or" is "u", the form
// that precedes an o sound, because the second provider in a consent notice is always OpenAI.
//
// The tests compare the catalogs with the project's Go source and templates, so code names a key
// either as the literal "area.name" or with [BuildKey] and a literal prefix that ends in a dot.
package locales

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
)

// Language is the code of a language that has a catalog. Any other value, including the zero
// value, translates to English.
type Language string

// The languages that also have the admin areas.
const (
	English Language = "en"
	Russian Language = "ru"
)

// ListLanguages returns the languages that have a catalog, sorted by code.
func ListLanguages() []Language { return slices.Sorted(maps.Keys(loadCatalogs())) }

// Match returns the most preferred language in code that has a catalog, or fallback if there is
// none. code is a language tag such as "pt-br", or the value of an Accept-Language header.
func Match(code string, fallback Language) Language {
	tags, _, _ := language.ParseAcceptLanguage(code) // an invalid code gives no tags
	for _, tag := range tags {
		base, _, _ := tag.Raw()
		if candidate := Language(base.String()); loadCatalogs()[candidate] != nil {
			return candidate
		}
	}
	return fallback
}

// NativeName returns the language's name in that language, such as "Русский".
func (l Language) NativeName() string { return l.Translate("units.native_name") }

// Key names a message, as "area.name".
type Key string

// BuildKey returns the key prefix+value. prefix must be a string literal that ends in a dot.
func BuildKey[T ~string](prefix Key, value T) Key { return prefix + Key(value) }

// Arg is the value of one placeholder.
type Arg struct {
	name, value string
	count       int
}

const countPlaceholder = "count"

// String replaces {name} with text. Placeholders inside text are not replaced.
func String(name, text string) Arg { return Arg{name: name, value: text} }

// Int replaces {name} with number.
func Int(name string, number int) Arg {
	return Arg{name: name, value: strconv.Itoa(number), count: number}
}

// Count replaces {count} with count and selects the plural form.
func Count(count int) Arg { return Int(countPlaceholder, count) }

// Translate returns the message for key as plain, unescaped text, with its placeholders replaced
// by args. It returns the key itself if no catalog has it.
func (l Language) Translate(key Key, args ...Arg) string {
	entry, isFound := loadCatalogs()[l][key]
	if !isFound {
		l = English
		if entry, isFound = loadCatalogs()[l][key]; !isFound {
			return string(key)
		}
	}
	count := 1
	replacements := make([]string, 0, 2*len(args))
	for _, arg := range args {
		replacements = append(replacements, "{"+arg.name+"}", arg.value)
		if arg.name == countPlaceholder {
			count = arg.count
		}
	}
	return strings.NewReplacer(replacements...).Replace(entry.selectMessage(l, count))
}
