package telegram_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"sticker-bot/bot/telegram"
)

func TestBuildSetTitleSanitizesAndTruncates(t *testing.T) {
	const family = "👨‍👩‍👧‍👦"
	repeat := strings.Repeat
	for _, testCase := range [][3]string{
		{"Anna", "Gala", "Anna · Gala"},
		{"<b>*_Аня", "Gala", "<b>*_Аня · Gala"},
		{" An\nna\u202e ", "Gala", "An na · Gala"},
		{"", "Gala", "Gala"},
		{"\u3164\u2800\u200b\u200d\u0301", "Gala", "Gala"},
		{"Anna", "", "Anna"},
		{"", " ", "Stickers"},
		{repeat("😀", 200), "Gala", repeat("😀", 28) + "… · Gala"},
		{repeat(family, 20), "Gala", repeat(family, 5) + "… · Gala"},
		{"Anna", repeat("e", 99), "Anna · " + repeat("e", 56) + "…"},
		{repeat("n", 99), repeat("e", 99), repeat("n", 29) + "… · " + repeat("e", 30) + "…"},
	} {
		assertEqual(t, "title", telegram.BuildSetTitle("", testCase[0], testCase[1]), testCase[2])
	}
}

func TestBuildSetTitleFillsTemplate(t *testing.T) {
	repeat := strings.Repeat
	for _, testCase := range []struct{ template, firstName, eventName, expected string }{
		{"{name} at {event}", "Anna", "Gala", "Anna at Gala"},
		{"{name} at {event}", "{event}", "{name}", "{event} at {name}"},
		{"{name} at {event}", "\u3164", "Gala", "Gala"},
		{"Our wedding", "", "", "Our wedding"},
		{"{event} 2027", "", repeat("e", 99), repeat("e", 58) + "… 2027"},
		{"{name}+{name} #gala", repeat("n", 99), "Gala", repeat("n", 27) + "…+" + repeat("n", 27) + "… #gala"},
		{"{name} " + repeat("t", 99), "Anna", "Gala", "Anna " + repeat("t", 58) + "…"},
	} {
		assertEqual(t, testCase.template, telegram.BuildSetTitle(testCase.template, testCase.firstName, testCase.eventName), testCase.expected)
	}
}

func FuzzBuildSetTitle(f *testing.F) {
	f.Add("{name} at {event}", "Anna", "Gala")
	f.Add(strings.Repeat("{name}{event}", 40), "😀\xff", "\u200d")
	f.Fuzz(func(t *testing.T, template, firstName, eventName string) {
		title := telegram.BuildSetTitle(template, firstName, eventName)
		if length := len(utf16.Encode([]rune(title))); length < 1 || length > 64 || !utf8.ValidString(title) || title != strings.TrimSpace(title) {
			t.Errorf("invalid title %q of %d UTF-16 code units", title, length)
		}
	})
}

func TestRandomSetNamesAndTitlesAreAcceptedUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	pieces := []string{"a", "Z", "7", "_", "-", "я", " ", "\n", "\xff", "😀", "🇵🇹", "\u200d", "\u0301", "\u3164", "\u202e", "<b>", "{name}", "{event}"}
	generateText := func() string {
		var text strings.Builder
		for range random.IntN(1 << random.IntN(9)) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	runInEnvironment(t, func(t *testing.T, env *environment) {
		for range 300 {
			set := newSet(1)
			set.Name, set.Title = telegram.BuildSetName(generateText(), username), telegram.BuildSetTitle(generateText(), generateText(), generateText())
			set.LoadStickers = func() ([]telegram.Sticker, error) { return newStickers(1, 1), nil }
			_, err := env.EnsureSet(t.Context(), set)
			requireNoError(t, err)
			createdSet, _ := env.server.GetStickerSet(set.Name)
			assertEqual(t, "title", createdSet.Title, set.Title)
			if count := len(utf16.Encode([]rune(set.Title))); count > 64 {
				t.Errorf("%q has %d UTF-16 code units", set.Title, count)
			}
			requireNoError(t, env.DeleteSet(t.Context(), set.Name))
		}
	})
}

func TestBuildLinksEncodeParameters(t *testing.T) {
	assertEqual(t, "link", telegram.BuildStartLink(username, "a-B_1"), "https://t.me/Party_bot?start=a-B_1")
	assertEqual(t, "link", telegram.BuildStartLink(username, ""), "https://t.me/Party_bot")
	assertEqual(t, "link", telegram.BuildShareLink("https://t.me/addstickers/a", "R&D 1+1"),
		"https://t.me/share/url?text=R%26D%201%2B1&url=https%3A%2F%2Ft.me%2Faddstickers%2Fa")
}
