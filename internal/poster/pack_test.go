package poster

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	"sticker-bot/internal/sticker"
)

func TestArrangeCellsFitWithoutOverlap(t *testing.T) {
	area := image.Rect(54, 190, 1146, 1746)
	for cellCount := 1; cellCount <= 30; cellCount++ {
		cells := arrangeCells(cellCount, area)
		if len(cells) != cellCount {
			t.Fatalf("%d cells, expected %d", len(cells), cellCount)
		}
		for index, cell := range cells {
			if !cell.In(area) || cellCount <= 19 && cell.Dx() < 270 {
				t.Errorf("cell %d of %d is %v", index, cellCount, cell)
			}
			for _, other := range cells[:index] {
				if cell.Overlaps(other) {
					t.Errorf("with %d cells, %v overlaps %v", cellCount, cell, other)
				}
			}
		}
	}
}

func TestRenderPrintShowsEverySticker(t *testing.T) {
	for _, stickerCount := range []int{12, 19} {
		page := decodePage(t, requireNoError(RenderPrint(Print{Title: "Аня · Gala", Stickers: getTestPack()[:stickerCount]})))
		for index := range stickerCount {
			assertShowsColor(t, page, getStickerColor(index))
		}
	}
}

func TestRenderPrintWithLinkShowsThemeAndScans(t *testing.T) {
	link := "https://stickers.example.com/p/" + strings.Repeat("aB3-", 11)
	file := requireNoError(RenderPrint(Print{strings.Repeat("Gala ", 30), Theme{testColor, newLogo()}, getTestPack()[:3], link, "K7M2QX"}))
	page := decodePage(t, file)
	assertShowsColor(t, page, testColor)
	assertShowsColor(t, page, logoColor)
	assertQRCodeScans(t, file, link)
}

func TestRenderPreviewShowsEverySticker(t *testing.T) {
	for _, stickerCount := range []int{1, 17} {
		file := requireNoError(RenderPreview("Gala", Theme{Color: testColor}, getTestPack()[:stickerCount]))
		preview := requireNoError(jpeg.Decode(bytes.NewReader(file)))
		assertShowsColor(t, preview, testColor)
		for index := range stickerCount {
			assertShowsColor(t, preview, getStickerColor(index))
		}
	}
}

func TestRenderPackInvalidStickersReturnError(t *testing.T) {
	for name, renderPack := range map[string]func([][]byte) ([]byte, error){
		"print":   func(stickers [][]byte) ([]byte, error) { return RenderPrint(Print{Stickers: stickers}) },
		"preview": func(stickers [][]byte) ([]byte, error) { return RenderPreview("", Theme{}, stickers) },
	} {
		if _, err := renderPack(nil); !errors.Is(err, errNoStickers) {
			t.Errorf("%s of an empty pack: error is %v", name, err)
		}
		if _, err := renderPack([][]byte{getTestPack()[0], []byte("RIFF")}); err == nil || !strings.Contains(err.Error(), "sticker 2") {
			t.Errorf("%s with a corrupt second sticker: error is %v", name, err)
		}
	}
}

// BenchmarkRenderPreview compares a preview of 18 stickers with the baseline of only decoding them.
func BenchmarkRenderPreview(b *testing.B) {
	stickers := getTestPack()[:18]
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			for _, file := range stickers {
				requireNoError(sticker.Decode(file))
			}
		}
	})
	b.Run("preview", func(b *testing.B) {
		for b.Loop() {
			requireNoError(RenderPreview("Gala", Theme{}, stickers))
		}
	})
}
