package fake

import (
	"bytes"
	"image"
	"image/color"
	"testing"

	"golang.org/x/image/draw"
)

func isSimilarColor(a, b color.RGBA) bool {
	near := func(x, y uint8) bool { return max(x, y)-min(x, y) <= 16 }
	return near(a.R, b.R) && near(a.G, b.G) && near(a.B, b.B) && a.A == b.A
}

func TestPaintSheetDrawsFaceInEveryCellWithMargins(t *testing.T) {
	face := color.RGBA{180, 110, 70, 255}
	for _, request := range []generationRequest{
		{prompt: "4x4", isTransparent: true},
		{prompt: "3x3 on #00FF00"},
		{prompt: "3x3 on #FF00FF, with a shrug"},
	} {
		request.size = 600
		canvas := parseCanvas(request)
		sheet, _, err := image.Decode(bytes.NewReader(PaintSheet(NewSelfie(face), canvas)))
		if err != nil || sheet.Bounds().Dx() != request.size {
			t.Fatalf("%s: %v", request.prompt, err)
		}
		side := request.size / canvas.ColumnCount
		for i := range canvas.RowCount * canvas.ColumnCount {
			cell := image.NewRGBA(image.Rect(0, 0, side, side))
			draw.Draw(cell, cell.Rect, sheet, image.Pt(i%canvas.ColumnCount*side, i/canvas.ColumnCount*side), draw.Src)
			if actual := DetectFaceColor(cell); !isSimilarColor(actual, face) {
				t.Errorf("%s, cell %d: the face is %v", request.prompt, i, actual)
			}
			for offset := range side {
				for _, edge := range []image.Point{{offset, 1}, {1, offset}, {offset, side - 2}, {side - 2, offset}} {
					if actual := cell.RGBAAt(edge.X, edge.Y); !isSimilarColor(actual, canvas.Background) {
						t.Fatalf("%s, cell %d: %v at %v, expected the background", request.prompt, i, actual, edge)
					}
				}
			}
		}
	}
}

func TestPaintSheetAcceptsAnyAspectRatio(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {900, 3}, {3, 900}} {
		if PaintSheet(encodeJPEG(image.NewGray(image.Rectangle{Max: size})), Canvas{RowCount: 4, ColumnCount: 4, Size: 32}) == nil {
			t.Errorf("no sheet from a photo of %v", size)
		}
	}
	if PaintSheet(NewSelfie(color.RGBA{A: 255})[:900], Canvas{RowCount: 1, ColumnCount: 1, Size: 32}) != nil {
		t.Error("a sheet from half a photo")
	}
}

func BenchmarkPaintSheet(b *testing.B) {
	photo := NewSelfie(color.RGBA{180, 110, 70, 255})
	b.ReportAllocs()
	for b.Loop() {
		PaintSheet(photo, Canvas{RowCount: 4, ColumnCount: 4, Size: 2048})
	}
}
