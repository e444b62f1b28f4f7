package typeset

import (
	"bytes"
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/shaping"
)

var testBox = image.Rect(100, 100, 500, 200)

func assertTextFitsBox(t *testing.T, text string, style Style, box image.Rectangle) *image.Alpha {
	t.Helper()
	mask := RenderText(text, style, box)
	if !mask.Rect.In(box) {
		t.Errorf("%.40q covers %v, outside %v", text, mask.Rect, box)
	}
	return mask
}

// listGlyphs returns the glyphs of text on one line, from left to right.
func listGlyphs(text string) []font.GID {
	var ids []font.GID
	for _, glyph := range shapeParagraph([]rune(text), Display).wrapLines(1<<20, shaping.Never, AlignLeft).glyphs {
		ids = append(ids, glyph.id)
	}
	return ids
}

// listNominalGlyphs returns the unshaped glyph of each character of text.
func listNominalGlyphs(text string) []font.GID {
	var ids []font.GID
	for _, character := range text {
		id, _ := findFont(Display, character).NominalGlyph(character)
		ids = append(ids, id)
	}
	return ids
}

func TestRenderLongTextStaysInBox(t *testing.T) {
	for _, text := range []string{"<b>*_Аня", "Щедрый вечер у Юрия и Ёжика", strings.Repeat("Ш", 1000), strings.Repeat("a few words ", 100)} {
		if assertTextFitsBox(t, text, Style{MaxSize: 60}, testBox).Rect.Empty() {
			t.Errorf("%.40q is not drawn", text)
		}
	}
}

func TestFitBoxRandomTextKeepsEveryLetter(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("WaӘұΩςאבג7   ")
	for range 50 {
		characters := make([]rune, 1+random.IntN(80))
		for index := range characters {
			characters[index] = alphabet[random.IntN(len(alphabet))]
		}
		text, box := "x"+string(characters), image.Rect(0, 0, 40+random.IntN(600), 20+random.IntN(200))
		style := Style{Typeface(random.IntN(3)), 20 + random.IntN(80), Alignment(random.IntN(2))}
		assertTextFitsBox(t, text, style, box)
		normalized, _ := normalizeText(text)
		fitted, _ := shapeParagraph(normalized, style.Typeface).fitBox(style, box.Size())
		actual := 0
		for _, glyph := range fitted.glyphs {
			if outline, _ := glyph.face.GlyphDataOutline(glyph.id); glyph.id != 0 && len(outline.Segments) > 0 {
				actual++
			}
		}
		if expected := len([]rune(strings.ReplaceAll(text, " ", ""))); actual != expected {
			t.Errorf("%q in %v has %d visible glyphs, expected %d", text, box, actual, expected)
		}
	}
}

func TestRenderEmojiAndControlCharactersAreOmitted(t *testing.T) {
	style := Style{MaxSize: 60}
	if !bytes.Equal(RenderText("🎉 Мои\u0306 🥂\u200d \nвечер\x00👨‍👩‍👧🇰🇿⭐", style, testBox).Pix, RenderText("Мой вечер", style, testBox).Pix) {
		t.Error("the masks differ")
	}
	if mask := RenderText("🎉", style, testBox); !mask.Rect.Empty() {
		t.Errorf("an emoji covers %v", mask.Rect)
	}
}

func TestRenderUnsupportedCharacterIsVisible(t *testing.T) {
	if RenderText("\U00050000", Style{MaxSize: 60}, testBox).Rect.Empty() {
		t.Error("the missing-glyph box is not drawn")
	}
}

func TestShapeArabicJoinsLetters(t *testing.T) {
	// The presentation forms of the three letters (final, medial, initial), from left to right.
	if actual, expected := listGlyphs("بيت"), listNominalGlyphs("\ufe96\ufef4\ufe91"); !slices.Equal(actual, expected) {
		t.Errorf("glyphs are %v, expected %v", actual, expected)
	}
}

func TestShapeBidirectionalTextUsesVisualOrder(t *testing.T) {
	for text, visualOrder := range map[string]string{
		"אב":        "בא",
		"xאב12גדy":  "xדג12באy",
		"אבxy12גד":  "דגxy12בא",
		"12\u05d0x": "x\u05d012",
	} {
		if actual, expected := listGlyphs(text), listNominalGlyphs(visualOrder); !slices.Equal(actual, expected) {
			t.Errorf("glyphs of %+q are %v, expected %v", text, actual, expected)
		}
	}
}

func TestEmbeddedFontsCoverRequiredAlphabets(t *testing.T) {
	for _, bounds := range [][2]rune{{0x41, 0x24f}, {0x1e00, 0x1ef9}, {0x386, 0x3ce}, {0x400, 0x513}, {0x5d0, 0x5ea}, {0x621, 0x63a}, {0x641, 0x64a}} {
		for character := bounds[0]; character <= bounds[1]; character++ {
			for typeface, loadFont := range preferredFontLoaders[:Monospace] {
				if unicode.IsLetter(character) && !hasGlyph(loadFont(), character) && !hasGlyph(loadFallbackFont(), character) {
					t.Errorf("typeface %d lacks %#U", typeface, character)
				}
			}
		}
	}
}

func TestCheckReportsUnsupportedCharactersAndEmoji(t *testing.T) {
	for _, testCase := range []struct {
		text, unsupported string
		hasEmoji          bool
	}{
		{"Әйгерім ❤️ Нұрсұлтан", "", false},
		{"می\u200cخواهم שָׁלוֹם Việt 1️⃣", "", false},
		{"Gala 🎉", "", true},
		{"Gala ✅", "", true},
		{"a\U00050000b\U00050001\U00050000", "\U00050000\U00050001", false},
	} {
		if unsupported, hasEmoji := CheckText(testCase.text); string(unsupported) != testCase.unsupported || hasEmoji != testCase.hasEmoji {
			t.Errorf("CheckText(%q) = %q, %t; expected %q, %t", testCase.text, unsupported, hasEmoji, testCase.unsupported, testCase.hasEmoji)
		}
	}
}

func TestRenderCharacterOnlyInSystemFontUsesThatFont(t *testing.T) {
	t.Setenv("HOME", "/nonexistent")
	for _, candidate := range listSystemFonts() {
		for character := rune(0x900); character < 0xd7ff; character++ {
			if !unicode.IsLetter(character) || !candidate.characters.Contains(character) || candidate.load() == nil ||
				hasGlyph(preferredFontLoaders[Display](), character) || hasGlyph(loadFallbackFont(), character) {
				continue
			}
			unsupported, _ := CheckText(string(character))
			if glyphs := listGlyphs(string(character)); len(unsupported) > 0 || slices.Contains(glyphs, 0) {
				t.Errorf("%#U has glyphs %v; unsupported: %q", character, glyphs, unsupported)
			}
			return
		}
	}
	t.Skip("no system font has a letter that the embedded fonts lack")
}

func FuzzRender(f *testing.F) {
	for _, text := range []string{"Gala שלום 2027", "\u202eab\u2066c", "\u0301\u0301", "\u200d", "\xff👍🏽", "ألف مبروك"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		CheckText(text)
		assertTextFitsBox(t, text, Style{MaxSize: 60}, testBox)
	})
}
