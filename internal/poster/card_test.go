package poster

import (
	"bytes"
	"image/color"
	"math"
	"strings"
	"testing"
)

var (
	englishText = CardText{"Get your stickers", []string{"Scan", "Send a selfie"}, "Or send:"}
	kazakhText  = CardText{"Стикерлеріңізді алыңыз", []string{"Сканерлеңіз", "Селфи жіберіңіз", "Күтіңіз"}, "Немесе:"}
)

func TestRenderQRCodeScans(t *testing.T) {
	if _, err := RenderQRCode(strings.Repeat("x", 5000)); err == nil {
		t.Error("a link of 5000 bytes was accepted")
	}
	assertQRCodeScans(t, requireNoError(RenderQRCode(testLink)), testLink)
}

func TestRenderTableCardScans(t *testing.T) {
	long := strings.Repeat("Очень длинно ", 40)
	for name, card := range map[string]Card{
		"typical":       {"Gala", Theme{}, testLink, "@gala_bot", "K7M2QX", []CardText{englishText}},
		"link only":     {Link: testLink},
		"two languages": {"Gala", Theme{black, newLogo()}, testLink, "gala.example", "K7M2QX", []CardText{englishText, kazakhText}},
		"long text": {strings.Repeat("🎉", 200), Theme{Color: white}, testLink + strings.Repeat("x", 58), long, strings.Repeat("W", 64),
			[]CardText{{long, []string{long, long, long, long, long}, long}}},
	} {
		t.Run(name, func(t *testing.T) {
			file := requireNoError(RenderTableCard(card))
			decodePage(t, file)
			assertQRCodeScans(t, file, card.Link)
		})
	}
}

func TestRenderTableCardShowsThemeAndSecondLanguage(t *testing.T) {
	card := Card{Theme: Theme{testColor, newLogo()}, Link: testLink, Code: "K7", Texts: []CardText{englishText, kazakhText}}
	file := requireNoError(RenderTableCard(card))
	page := decodePage(t, file)
	assertShowsColor(t, page, testColor)
	assertShowsColor(t, page, logoColor)
	card.Texts[1].Steps = []string{"Сканерлеңіз", "Селфи жіберіңіз", "Алыңыз"}
	if bytes.Equal(file, requireNoError(RenderTableCard(card))) {
		t.Error("the last step of the second language is not drawn")
	}
}

func TestRenderTableCardInvalidInputReturnsError(t *testing.T) {
	for name, card := range map[string]Card{
		"no link":         {},
		"corrupt logo":    {Link: testLink, Theme: Theme{Logo: []byte("GIF")}},
		"three languages": {Link: testLink, Texts: make([]CardText, 3)},
	} {
		if _, err := RenderTableCard(card); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestComputeContrastMatchesWCAGValues(t *testing.T) {
	for sample, expected := range map[color.RGBA]float64{black: 21, white: 1, {0x76, 0x76, 0x76, 0xff}: 4.54, {0xff, 0, 0, 0xff}: 4} {
		if actual := ComputeContrast(sample, white); math.Abs(actual-expected) > 0.01 {
			t.Errorf("contrast of %v on white is %.2f, expected %.2f", sample, actual, expected)
		}
	}
}

func TestChosenColorsAreReadableForAnyEventColor(t *testing.T) {
	for index := range 16 * 16 * 16 {
		sample := color.RGBA{uint8(index >> 8 * 17), uint8(index >> 4 & 15 * 17), uint8(index & 15 * 17), 0xff}
		assertContrast := func(name string, first, second color.RGBA, minContrast float64) {
			if actual := ComputeContrast(first, second); actual < minContrast {
				t.Fatalf("%s for %v has contrast %.2f, expected at least %.2f", name, sample, actual, minContrast)
			}
		}
		assertContrast("text", ChooseTextColor(sample), sample, 4.5)
		for _, background := range []color.RGBA{white, darkText, sample} {
			assertContrast("accent", ChooseAccentColor(sample, background), background, 4.5)
		}
		letterColor, strokeColor := chooseCaptionColors(sample)
		assertContrast("caption", letterColor, strokeColor, 3)
		assertContrast("sticker outline", white, chooseStickerBackground(sample), 1.25)
	}
	if actual := ChooseAccentColor(testColor, white); actual != testColor {
		t.Errorf("the readable accent %v became %v", testColor, actual)
	}
}
