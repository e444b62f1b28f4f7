package bot

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"sticker-bot/internal/event"
)

func FuzzExtractAndNormalizeCode(f *testing.F) {
	for _, seed := range []string{"ab-cd 23", "РАRТУ7", "t.me/b?start=x?start=y", "https://example.com/e/party7 today", "/e/", "\xff", "ſ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		typed, isLink := extractCode(text)
		if !strings.Contains(text, typed) || isLink && strings.ContainsFunc(typed, unicode.IsSpace) || !isLink && typed != text {
			t.Errorf("extractCode(%q) = %q, %t", text, typed, isLink)
		}
		code := event.NormalizeCode(typed)
		if event.NormalizeCode(code) != code || event.NormalizeCode(" "+strings.Join(strings.Split(code, ""), "-")) != code {
			t.Errorf("NormalizeCode(%q) = %q, which changes when normalized again", typed, code)
		}
	})
}

func FuzzParseStyleIndex(f *testing.F) {
	for _, seed := range []string{"", "1", "-1", "2", "1:1", "99999999999999999999"} {
		f.Add(seed)
	}
	styles := event.BuiltInStyles[:2]
	f.Fuzz(func(t *testing.T, text string) {
		if actual := parseStyleIndex(styles, text); !slices.Contains(styles, actual) {
			t.Errorf("parseStyleIndex(%q) = %q, expected one of %q", text, actual, styles)
		}
	})
}
