package poster

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sticker-bot/internal/sticker"
)

const testLink = "https://t.me/gala_stickers_bot?start=K7M2QX"

var (
	logoColor = color.RGBA{0x00, 0x90, 0x30, 0xff}
	testColor = color.RGBA{0x10, 0x40, 0xc0, 0xff}
)

func requireNoError[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSticker returns a WebP sticker whose artwork is a rectangle of fill, inside a white outline.
func newSticker(artwork image.Rectangle, fill color.Color) []byte {
	canvas := newCanvas(stickerSide, stickerSide, color.Transparent)
	fillRectangle(canvas, artwork.Inset(-outlineWidth), white)
	fillRectangle(canvas, artwork, fill)
	return requireNoError(sticker.Encode(flattenOnWhite(canvas)))
}

func getStickerColor(index int) color.RGBA {
	return color.RGBA{uint8(90 + 40*(index%5)), uint8(30 * (index / 5)), 0, 0xff}
}

// getTestPack returns 19 stickers, each with the color that getStickerColor gives its index.
var getTestPack = sync.OnceValue(func() [][]byte {
	stickers := make([][]byte, 19)
	for index := range stickers {
		stickers[index] = newSticker(image.Rect(64, 24+index, 448, 488), getStickerColor(index))
	}
	return stickers
})

func newLogo() []byte {
	logo := newCanvas(400, 200, color.Transparent)
	fillRectangle(logo, logo.Rect.Inset(20), logoColor)
	return requireNoError(encodePNG(logo))
}

// findColor returns the bounds and the number of the opaque pixels near expected, among every stride-th row and column.
func findColor(source image.Image, expected color.RGBA, stride int) (bounds image.Rectangle, sampleCount int) {
	isNear := func(actual uint32, expected uint8) bool {
		return max(int(actual>>8)-int(expected), int(expected)-int(actual>>8)) <= 10
	}
	for y := 0; y < source.Bounds().Dy(); y += stride {
		for x := 0; x < source.Bounds().Dx(); x += stride {
			if r, g, b, a := source.At(x, y).RGBA(); a == 0xffff && isNear(r, expected.R) && isNear(g, expected.G) && isNear(b, expected.B) {
				bounds, sampleCount = bounds.Union(image.Rect(x, y, x+1, y+1)), sampleCount+1
			}
		}
	}
	return bounds, sampleCount
}

func assertShowsColor(t *testing.T, source image.Image, expected color.RGBA) {
	t.Helper()
	if _, sampleCount := findColor(source, expected, 10); sampleCount < 100 {
		t.Errorf("color %v is in %d samples, expected at least 100", expected, sampleCount)
	}
}

func decodePage(t *testing.T, file []byte) image.Image {
	t.Helper()
	page := requireNoError(png.Decode(bytes.NewReader(file)))
	if size := page.Bounds().Size(); size != image.Pt(1200, 1800) || !bytes.Contains(file[:60], []byte("pHYs\x00\x00\x2e\x23\x00\x00\x2e\x23\x01")) {
		t.Errorf("a page of %v is not 4x6 inches at 300 dpi", size)
	}
	return page
}

func assertQRCodeScans(t *testing.T, file []byte, expected string) {
	t.Helper()
	if _, err := exec.LookPath("zbarimg"); err != nil {
		t.Skip("zbarimg is not installed")
	}
	path := filepath.Join(t.TempDir(), "code.png")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), "zbarimg", "--quiet", "--raw", "--nodbus", "-Sdisable", "-Sqrcode.enable", path).Output()
	if actual := strings.TrimSpace(string(output)); err != nil || actual != expected {
		t.Errorf("scanned %q, %v; expected %q", actual, err, expected)
	}
}
