package poster

import (
	"bytes"
	"image"
	"image/color"
	"strings"
	"testing"

	"sticker-bot/internal/sticker"
)

func TestAddCaptionKeepsArtworkUncoveredAndMarginsTransparent(t *testing.T) {
	artworkColor := color.RGBA{0xd0, 0x60, 0x20, 0xff}
	for text, artwork := range map[string]image.Rectangle{
		"Hi!": image.Rect(24, 24, 488, 488),
		"Әйгерім ❤️ Нұрсұлтан":  image.Rect(130, 24, 380, 488),
		"ألف مبروك":             image.Rect(24, 150, 488, 360),
		strings.Repeat("W", 30): image.Rect(200, 200, 300, 300),
	} {
		captioned := requireNoError(sticker.Decode(requireNoError(AddCaption(newSticker(artwork, artworkColor), text, testColor))))
		if captioned.Rect != image.Rect(0, 0, 512, 512) {
			t.Fatalf("%q: bounds are %v", text, captioned.Rect)
		}
		figure, figureArea := findColor(captioned, artworkColor, 1)
		caption, captionArea := findColor(captioned, testColor, 1)
		if captionArea < 1000 || caption.Min.Y < figure.Max.Y {
			t.Errorf("%q: the caption has %d pixels in %v; the figure is in %v", text, captionArea, caption, figure)
		}
		// Artwork with a covered bottom edge would be shorter than its width implies.
		if expected := figure.Dx() * artwork.Dy() / artwork.Dx(); figure.Dy() < expected-4 || figureArea < artwork.Dx()*artwork.Dy()*2/5 {
			t.Errorf("%q: artwork %v became %v, with %d pixels", text, artwork, figure, figureArea)
		}
		for offset := 3; offset < len(captioned.Pix); offset += 4 {
			if point := image.Pt(offset/4%512, offset/4/512); captioned.Pix[offset] > 0 && !point.In(captioned.Rect.Inset(stickerMargin-2)) {
				t.Fatalf("%q: the margin is not transparent at %v", text, point)
			}
		}
	}
}

func TestAddCaptionWithoutVisibleTextReturnsSticker(t *testing.T) {
	for _, text := range []string{"", " ", "🎉"} {
		if original := getTestPack()[0]; !bytes.Equal(requireNoError(AddCaption(original, text, testColor)), original) {
			t.Errorf("%q changed the sticker", text)
		}
	}
}

func TestAddCaptionInvalidInputReturnsError(t *testing.T) {
	if _, err := AddCaption(getTestPack()[0], strings.Repeat("a", 31), testColor); err == nil {
		t.Error("a caption of 31 characters was accepted")
	}
	if _, err := AddCaption([]byte("RIFF"), "Hi", testColor); err == nil {
		t.Error("a corrupt sticker was accepted")
	}
}

func BenchmarkAddCaption(b *testing.B) {
	original := getTestPack()[0]
	for b.Loop() {
		requireNoError(AddCaption(original, "See you on the dance floor!", testColor))
	}
}
