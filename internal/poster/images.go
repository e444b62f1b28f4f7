package poster

import (
	"fmt"
	"image"
	"image/draw"

	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/raster"
)

// stickerSide is the width and height of a sticker, in pixels.
const stickerSide = 512

// fitRectangle returns the largest rectangle with the aspect ratio of size that is centered in box.
func fitRectangle(size image.Point, box image.Rectangle) image.Rectangle {
	fitted := image.Pt(box.Dx(), max(1, size.Y*box.Dx()/size.X))
	if fitted.Y > box.Dy() {
		fitted = image.Pt(max(1, size.X*box.Dy()/size.Y), box.Dy())
	}
	return image.Rectangle{Max: fitted}.Add(box.Min).Add(box.Size().Sub(fitted).Div(2))
}

// drawImage composites source over canvas, scaled to fit box and centered in it.
func drawImage(canvas draw.Image, box image.Rectangle, source *image.NRGBA) {
	target := fitRectangle(source.Rect.Size(), box)
	var scaled image.Image = source
	if target.Size() != source.Rect.Size() {
		scaled = raster.Scale(source, target.Size())
	}
	draw.Draw(canvas, target, scaled, scaled.Bounds().Min, draw.Over)
}

// cropTransparentMargins returns a copy of the visible part of source, or source if it is entirely transparent.
func cropTransparentMargins(source *image.NRGBA) *image.NRGBA {
	var visible image.Rectangle
	for y := range source.Rect.Dy() {
		for x := range source.Rect.Dx() {
			if source.Pix[y*source.Stride+4*x+3] > 0 {
				visible = visible.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	if visible.Empty() {
		return source
	}
	cropped := image.NewNRGBA(image.Rectangle{Max: visible.Size()})
	draw.Draw(cropped, cropped.Rect, source, visible.Min, draw.Src)
	return cropped
}

// renderLogo returns logoPNG as it appears on the logo sticker, whose outline or card makes it legible on any color.
func renderLogo(logoPNG []byte) (*image.NRGBA, error) {
	file, err := sticker.EncodeLogo(logoPNG)
	if err != nil {
		return nil, err
	}
	logo, err := sticker.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("decode logo sticker: %w", err)
	}
	return cropTransparentMargins(logo), nil
}
