package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxEnvFileBytes = 1 << 20

// godotenv expands $ and \, which would corrupt the password pa$S and the path C:\new. These
// replace them with control characters while it parses. In double quotes, \" and \\ are escapes.
var (
	literalMasker      = strings.NewReplacer(`$`, "\x01", `\`, "\x02")
	doubleQuotedMasker = strings.NewReplacer(`\"`, "\x03", `\\`, "\x02", `$`, "\x01", `\`, "\x02")
	unmasker           = strings.NewReplacer("\x01", `$`, "\x02", `\`, "\x03", `"`)
)

var (
	lineBreakPattern = regexp.MustCompile(`\r\n|\r|\n`)
	// commentPattern finds an unquoted value's comment at the first #; godotenv would use the last.
	commentPattern = regexp.MustCompile(`(?:[\s\pZ]#|^#\s).*`)
	// ambiguousCommentPattern matches the ends of "Party #1" and "Room # 5".
	ambiguousCommentPattern = regexp.MustCompile(`^[\s\pZ]?#(?:[^\s#]|\s*\d)`)
	// curlyQuotesPattern matches a whole value in the quotes that word processors and phones substitute.
	curlyQuotesPattern      = regexp.MustCompile(`^(?:[“„”]([^“„”"]*)[”“"]|[‘’]([^‘]*)[’'])(?:\s+#.*)?$`)
	shellKeywordPattern     = regexp.MustCompile(`^(?:export|set)\s+`)
	invalidCharacterPattern = regexp.MustCompile(`[\x00-\x08\x{FFFD}]`)
	referencePattern        = regexp.MustCompile(`\$\{\w+\}`)
	// printableNamePattern matches the unknown names that cannot be part of a secret.
	printableNamePattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,39}$`)
)

// sourcedValue is a variable's text and where it was written.
type sourcedValue struct{ text, source string }

// envFile is the result of parsing a .env file.
type envFile struct {
	values   map[string]sourcedValue
	errs     ValidationErrors
	warnings []string
}

// readEnvFile treats a missing file as empty. It parses line by line, so that each error has a
// line number and hides no other error.
func readEnvFile(path string) envFile {
	file := envFile{values: map[string]sourcedValue{}}
	text, err := readTextFile(path)
	if pathErr, isPathErr := errors.AsType[*fs.PathError](err); isPathErr && !errors.Is(err, fs.ErrNotExist) {
		file.errs = ValidationErrors{{Source: path, Cause: "cannot be read: " + pathErr.Err.Error()}}
		return file
	}
	if len(text) > maxEnvFileBytes || strings.Contains(text, "\x00") {
		file.errs = ValidationErrors{{Source: path, Cause: "is not a plain text file of under 1 MB; save it as UTF-8 text"}}
		return file
	}
	names := listVariableNames()
	for i, line := range lineBreakPattern.Split(text, -1) {
		if line = trimInvisible(line); line != "" && line[0] != '#' {
			file.addLine(line, fmt.Sprintf("%s line %d", path, i+1), names)
		}
	}
	return file
}

// readTextFile decodes up to maxEnvFileBytes+1 bytes of UTF-8, or of UTF-16 with a byte order mark.
func readTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxEnvFileBytes+1))
	return string(text), err
}

// addLine records the value, error or warning of one line. names lists the known variables.
func (f *envFile) addLine(line, source string, names []string) {
	writtenName, rawValue, hasEquals := strings.Cut(line, "=")
	writtenName = trimInvisible(shellKeywordPattern.ReplaceAllString(writtenName, ""))
	name := strings.ToUpper(writtenName)
	addError := func(variable, cause string) { f.errs = append(f.errs, ValidationError{variable, source, cause}) }
	switch {
	case !hasEquals:
		firstWord, _, _ := strings.Cut(name, " ")
		addError(findNearMiss(firstWord, names), "is not of the form NAME=value; keep each setting on one line, and start a comment with #")
	case slices.Contains(names, name):
		text, err := parseValue(rawValue)
		switch earlier := f.values[name]; {
		case err != nil:
			addError(name, err.Error())
		case earlier.text == "":
			f.values[name] = sourcedValue{text, source}
		case text != "" && text != earlier.text:
			addError(name, "has another value in "+earlier.source+"; keep one of the two lines")
		}
	default:
		if intendedName := findNearMiss(name, names); intendedName != "" {
			addError(intendedName, "seems to be meant here, but the name is spelled differently; correct it, or start a comment with #")
			return
		}
		if !printableNamePattern.MatchString(writtenName) {
			writtenName = "the name"
		}
		f.warnings = append(f.warnings, fmt.Sprintf("%s: %s is not a setting of this program, and is ignored", source, writtenName))
	}
}

// parseValue returns rawValue, the text after a line's "=", without its quotes and its comment.
func parseValue(rawValue string) (string, error) {
	text := trimInvisible(rawValue)
	if parts := curlyQuotesPattern.FindStringSubmatch(text); parts != nil && !invalidCharacterPattern.MatchString(text) {
		return trimInvisible(parts[1] + parts[2]), nil
	}
	isSingleQuoted, isDoubleQuoted := strings.HasPrefix(text, `'`), strings.HasPrefix(text, `"`)
	if !isSingleQuoted && !isDoubleQuoted {
		comment := commentPattern.FindString(rawValue)
		if ambiguousCommentPattern.MatchString(comment) {
			return "", errors.New("has a # that could be part of the value or start a comment; put the value in 'single quotes', or the comment on its own line")
		}
		text = strings.TrimSuffix(rawValue, comment)
	}
	masker := literalMasker
	if isDoubleQuoted {
		masker = doubleQuotedMasker
	}
	parsed, err := godotenv.Unmarshal("VALUE=" + masker.Replace(text))
	switch {
	case invalidCharacterPattern.MatchString(text):
		return "", errors.New("has characters that are not UTF-8; save the file with the encoding UTF-8")
	case referencePattern.MatchString(text) && !isSingleQuoted:
		return "", errors.New("seems to refer to a variable, and none is expanded here; write the value out, or put it in 'single quotes' to keep it as it is")
	case err != nil || len(parsed) != 1: // err quotes the value, so it is dropped
		return "", errors.New("has a quote that is not closed, or text after the closing one; put the whole value in 'single quotes' on one line")
	}
	return trimInvisible(unmasker.Replace(parsed["VALUE"])), nil
}
