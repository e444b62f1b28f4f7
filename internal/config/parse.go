package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sticker-bot/locales"
)

var (
	secretPattern = regexp.MustCompile(`^[\w:.+/=~-]+$`)
	modelPattern  = regexp.MustCompile(`^[\w:./@-]+$`)
	hostPattern   = regexp.MustCompile(`^[\w.:%-]*$`)

	parseRequestsPerMinute = newIntegerParser(0, 1_000_000, "auto", "learned", "learnt")
	parseAdminLanguage     = newEnumParser("en or ru", map[string]locales.Language{
		"en": locales.English, "english": locales.English, "ru": locales.Russian, "russian": locales.Russian, "русский": locales.Russian,
	})
)

// trimInvisible trims the white space and format characters that come with pasted text.
func trimInvisible(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\u200b\u200e\u200f\u202a\u202c\u2060\ufeff", r)
	})
}

func parseVerbatim[T ~string](text string) (T, error) { return T(text), nil }

// newEnumParser returns a parser for the lowercase keys of values. expectedText lists them in its error.
func newEnumParser[T any](expectedText string, values map[string]T) func(string) (T, error) {
	return func(text string) (T, error) {
		value, isFound := values[strings.ToLower(text)]
		if !isFound {
			return value, errors.New("must be " + expectedText)
		}
		return value, nil
	}
}

// newIntegerParser returns a parser for integers from minValue to maxValue. Each of zeroKeywords parses as 0.
func newIntegerParser(minValue, maxValue int, zeroKeywords ...string) func(string) (int, error) {
	return func(text string) (int, error) {
		if slices.Contains(zeroKeywords, strings.ToLower(text)) {
			return 0, nil
		}
		value, err := strconv.Atoi(text)
		if err != nil || value < minValue || value > maxValue {
			return 0, fmt.Errorf("must be a whole number from %d to %d, in digits alone, or empty for the default", minValue, maxValue)
		}
		return value, nil
	}
}

// ParseSecret validates the characters of a pasted token or key. A valid one needs no quotes in a .env file.
func ParseSecret(text string) (Secret, error) {
	if text = trimInvisible(text); !secretPattern.MatchString(text) {
		return "", errors.New("contains a space, a quote or another character that no key has; paste it again, alone and complete")
	}
	return Secret(text), nil
}

// parseModels parses a comma-separated list, and drops duplicates.
func parseModels(text string) ([]string, error) {
	var models []string
	for item := range strings.SplitSeq(strings.TrimRight(text, ", "), ",") {
		model := trimInvisible(item)
		if !modelPattern.MatchString(model) {
			return nil, errors.New("must be model ids from the provider's docs, separated by commas, or empty for the default")
		}
		if !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	return models, nil
}

func parseUserIDs(text string) ([]int64, error) {
	var ids []int64
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;[]"'`, r) }) {
		id, err := strconv.ParseInt(item, 10, 64)
		if err != nil || id <= 0 {
			return nil, errors.New("must be numeric user ids, separated by commas; send /id to the bot to get yours (a group's negative id goes in ADMIN_CHAT_ID)")
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func parseChatID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.NewReplacer("−", "-", "–", "-").Replace(text), 10, 64)
	if err != nil || id == 0 {
		return 0, errors.New("must be one numeric chat id, such as -1001234567890; send /id in that chat to get it")
	}
	return id, nil
}

// parseListenAddress parses HOST:PORT, or a port alone, which listens on loopback.
func parseListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || !hostPattern.MatchString(host) {
		return "", errors.New("must be a host and a port, such as 127.0.0.1:8080, with no http:// before them")
	}
	return text, nil
}

// parseHTTPURL returns nil unless text is an http or https URL with no query or fragment. It removes trailing slashes.
func parseHTTPURL(text string) *url.URL {
	parsed, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || strings.ContainsAny(text, "?# ") {
		return nil
	}
	return parsed
}

// newBaseURLParser returns a parser for a service's URL, which gets defaultPath if it has no path.
func newBaseURLParser(defaultPath string) func(string) (string, error) {
	return func(text string) (string, error) {
		parsed := parseHTTPURL(text)
		if parsed == nil {
			return "", errors.New("must be a URL such as https://proxy.example.com" + defaultPath + ", or empty for the real service")
		}
		if parsed.Path == "" {
			parsed.Path = defaultPath
		}
		return parsed.String(), nil
	}
}

func parsePublicURL(text string) (string, error) {
	parsed := parseHTTPURL(text)
	if parsed == nil || parsed.Path != "" || parsed.User != nil {
		return "", errors.New("must be a URL such as https://stickers.example.com, with no path, query or password")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	if parsed.Scheme != "https" && parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		return "", errors.New("must begin with https://, because guests upload photos to it; http:// is accepted only for localhost")
	}
	return parsed.String(), nil
}
