package poster

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"slices"

	"golang.org/x/image/vector"

	"sticker-bot/internal/poster/typeset"
)

// A page is 4x6 inches at 300 dpi.
const (
	pageWidth      = 1200
	pageHeight     = 1800
	pixelsPerMeter = 11811
)

func newCanvas(width, height int, background color.Color) *image.RGBA {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	fillRectangle(canvas, canvas.Rect, background)
	return canvas
}

func fillRectangle(canvas draw.Image, area image.Rectangle, fill color.Color) {
	draw.Draw(canvas, area, image.NewUniform(fill), image.Point{}, draw.Src)
}

func fillMask(canvas draw.Image, mask *image.Alpha, fill color.Color) {
	draw.DrawMask(canvas, mask.Rect, image.NewUniform(fill), image.Point{}, mask, mask.Rect.Min, draw.Over)
}

// fillRoundedRectangle fills area, which must be inside canvas, with corners of the given radius.
func fillRoundedRectangle(canvas draw.Image, area image.Rectangle, radius int, fill color.Color) {
	w, h, r := float32(area.Dx()), float32(area.Dy()), float32(radius)
	k := r * 0.448 // distance from the corner to the control points of a cubic quarter circle
	path := vector.NewRasterizer(area.Dx(), area.Dy())
	path.MoveTo(r, 0)
	path.LineTo(w-r, 0)
	path.CubeTo(w-k, 0, w, k, w, r)
	path.LineTo(w, h-r)
	path.CubeTo(w, h-k, w-k, h, w-r, h)
	path.LineTo(r, h)
	path.CubeTo(k, h, 0, h-k, 0, h-r)
	path.LineTo(0, r)
	path.CubeTo(0, k, k, 0, r, 0)
	path.Draw(canvas, area, image.NewUniform(fill), image.Point{})
}

func drawText(canvas draw.Image, box image.Rectangle, text string, style typeset.Style, fill color.Color) {
	fillMask(canvas, typeset.RenderText(text, style, box), fill)
}

func encodePNG(source image.Image) ([]byte, error) {
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, source); err != nil {
		return nil, fmt.Errorf("encode PNG: %w", err)
	}
	return file.Bytes(), nil
}

// encodePage returns page as a PNG with a pHYs chunk, which gives printers the resolution.
func encodePage(page image.Image) ([]byte, error) {
	file, err := encodePNG(page)
	if err != nil {
		return nil, err
	}
	const headerLength, unitMeter = 33, 1
	chunk := []byte("\x00\x00\x00\x09pHYs")
	chunk = binary.BigEndian.AppendUint32(chunk, pixelsPerMeter)
	chunk = binary.BigEndian.AppendUint32(chunk, pixelsPerMeter)
	chunk = append(chunk, unitMeter)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	return slices.Insert(file, headerLength, chunk...), nil
}
