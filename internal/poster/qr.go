package poster

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"

	"github.com/skip2/go-qrcode"
)

// RenderQRCode returns the QR code of link as a 768 px PNG.
func RenderQRCode(link string) ([]byte, error) {
	const side = 768
	canvas := image.NewPaletted(image.Rect(0, 0, side, side), color.Palette{white, black})
	if err := drawQRCode(canvas, canvas.Rect, link); err != nil {
		return nil, err
	}
	return encodePNG(canvas)
}

// drawQRCode centers the QR code of link, with its quiet zone, in square, which must already be white.
// Each module is a whole number of pixels; a link that leaves a module under 3 px is an error.
func drawQRCode(canvas draw.Image, square image.Rectangle, link string) error {
	const minModuleSide = 3
	code, err := qrcode.New(link, qrcode.Medium)
	if err != nil {
		return fmt.Errorf("encode a link of %d bytes as a QR code: %w", len(link), err)
	}
	modules := code.Bitmap()
	moduleSide := square.Dx() / len(modules)
	if moduleSide < minModuleSide {
		return fmt.Errorf("a link of %d bytes is too long for a QR code of %d px", len(link), square.Dx())
	}
	origin := square.Inset((square.Dx() - moduleSide*len(modules)) / 2).Min
	for y, row := range modules {
		for x, isDark := range row {
			if isDark {
				fillRectangle(canvas, image.Rect(0, 0, moduleSide, moduleSide).Add(image.Pt(x, y).Mul(moduleSide)).Add(origin), black)
			}
		}
	}
	return nil
}
