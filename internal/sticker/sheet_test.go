package sticker

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestParseGridAcceptsOnlyValidGrids(t *testing.T) {
	for text, expected := range map[string]Grid{"3x3": {3, 3}, "2X5": {2, 5}, "4 x 3": {4, 3}, "10x1": {10, 1}} {
		if actual, err := ParseGrid(text); actual != expected || err != nil {
			t.Errorf("ParseGrid(%q) = %v, %v", text, actual, err)
		}
		if again, _ := ParseGrid(expected.String()); again != expected {
			t.Errorf("%q does not read back", expected)
		}
	}
	for _, text := range []string{"", "3", "3x", "0x3", "-3x-3", "3x3x3", "11x2", "three"} {
		if _, err := ParseGrid(text); err == nil {
			t.Errorf("ParseGrid(%q) passed", text)
		}
	}
}

func renderSmallSheet(background color.NRGBA) *image.NRGBA {
	img, _ := newSheetSpec(128, Grid{2, 2}, background).renderImage(rand.New(rand.NewPCG(1, 1)))
	return img
}

func TestDecodeSheetGivesSameColorsForEachFormat(t *testing.T) {
	t.Parallel()
	expected := renderSmallSheet(pureWhite)
	asWebP, err := Encode(expected)
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"PNG": encodeFile(t, expected, false), "JPEG": encodeFile(t, expected, true), "WebP": asWebP} {
		sheet, err := DecodeSheet(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, at := range []image.Point{{1, 1}, {32, 50}} {
			if actual := sheet.pixels.NRGBAAt(at.X, at.Y); actual.A != 255 || !isNearColor(actual, expected.NRGBAAt(at.X, at.Y), 8) {
				t.Errorf("%s: got %v at %v, expected %v", name, actual, at, expected.NRGBAAt(at.X, at.Y))
			}
		}
	}
}

func TestDecodeSheetInvalidFileReturnsErrUncuttable(t *testing.T) {
	good := encodeFile(t, renderSmallSheet(pureGreen), false)
	// buildHeader returns a file with no pixel data, so a size error proves that decoding did not start.
	buildHeader := func(w, h uint32, bitDepth byte) []byte {
		header := slices.Clone(good[:33])
		header[24] = bitDepth
		binary.BigEndian.PutUint32(header[16:], w)
		binary.BigEndian.PutUint32(header[20:], h)
		binary.BigEndian.PutUint32(header[29:], crc32.ChecksumIEEE(header[12:29]))
		return header
	}
	for _, c := range []struct {
		data  []byte
		cause string
	}{
		{nil, "not a PNG"},
		{[]byte("GIF89a"), "not a PNG"},
		{good[:20], "corrupt"},
		{good[:len(good)/2], "corrupt"},
		{buildHeader(5000, 5000, 8), "5000x5000 image is too large"},
		{buildHeader(4096, 4096, 16), "5 megapixels"},
		{[]byte("\xff\xd8\xff\xc2\x00\x11\x08\x10\x00\x10\x00\x03\x01\x11\x00\x02\x11\x00\x03\x11\x00\xff\xda\x00\x02"), "5 megapixels"}, // progressive, 4096 px
		{buildHeader(100_000, 100, 8), "too large"},
		{buildHeader(2048, 8, 8), "too small"},
	} {
		if _, err := DecodeSheet(c.data); !errors.Is(err, ErrUncuttable) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, expected %q", err, c.cause)
		}
	}
}

// assertRefusedOrValid asserts that sheet is either refused or yields valid stickers in cell order.
func assertRefusedOrValid(t *testing.T, sheet *Sheet, hint Grid) {
	t.Helper()
	sheetMatte, figures, _, err := sheet.findFigures(hint)
	if err != nil {
		return
	}
	for i, f := range figures {
		if f.CellIndex < 0 || i > 0 && f.CellIndex <= figures[i-1].CellIndex {
			t.Errorf("figure %d has cell %d, out of order", i, f.CellIndex)
		}
		sheetMatte.ExtractFigure(f.Region)
	}
	if img := renderSticker(sheetMatte.ExtractFigure(figures[0].Region), computeCommonSpan(figures)); img.NRGBAAt(0, 0).A != 0 {
		t.Error("a sticker's corner is not transparent")
	}
}

func FuzzDecodeSheet(f *testing.F) {
	asWebP, err := Encode(renderSmallSheet(color.NRGBA{}))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(asWebP)
	f.Add(encodeFile(f, renderSmallSheet(color.NRGBA{}), false))
	f.Add(encodeFile(f, renderSmallSheet(pureGreen), true))
	f.Fuzz(func(t *testing.T, data []byte) {
		if sheet, err := DecodeSheet(data); err == nil {
			assertRefusedOrValid(t, sheet, Grid{2, 2})
		} else if !errors.Is(err, ErrUncuttable) {
			t.Errorf("%v does not wrap ErrUncuttable", err)
		}
	})
}

// FuzzCut draws boxes and discs, five bytes each, since a mutated file seldom gets past its checksum.
func FuzzCut(f *testing.F) {
	for background := range uint8(5) {
		f.Add(uint8(40), uint8(40), uint8(0x22), background, []byte{20, 20, 80, 80, 13, 150, 20, 80, 80, 14, 20, 150, 80, 80, 15, 150, 150, 80, 80, 5})
		f.Add(uint8(0), uint8(200), uint8(0x13), background, []byte{0, 0, 255, 2, 3, 0, 9, 60, 255, 13, 90, 9, 60, 99, 14, 190, 9, 99, 99, 15})
	}
	palette := []color.NRGBA{{}, pureGreen, pureMagenta, pureWhite, lineBlack, skin, shirtGreen, shirtBlue}
	f.Fuzz(func(t *testing.T, w, h, grid, background uint8, shapes []byte) {
		img := image.NewNRGBA(image.Rect(0, 0, minSheetSide+int(w), minSheetSide+int(h)))
		size := img.Rect.Size()
		shapes = append([]byte{0, 0, 255, 255, background % 8}, shapes[:min(len(shapes), 200)]...)
		for ; len(shapes) >= 5; shapes = shapes[5:] {
			corner := image.Pt(int(shapes[0])*size.X, int(shapes[1])*size.Y).Div(255)
			box := image.Rectangle{corner, corner.Add(image.Pt(int(shapes[2])*size.X, int(shapes[3])*size.Y).Div(255))}
			for i := range box.Dx() * box.Dy() {
				x, y := i%box.Dx(), i/box.Dx()
				if shapes[4]&8 == 0 || newDisc(0.5, 0.5, 0.5)(float64(x)/float64(box.Dx()), float64(y)/float64(box.Dy())) < 0 {
					img.SetNRGBA(corner.X+x, corner.Y+y, palette[shapes[4]%8])
				}
			}
		}
		assertRefusedOrValid(t, &Sheet{img}, Grid{Rows: int(grid >> 4), Columns: int(grid & 15)})
	})
}
