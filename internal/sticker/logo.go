package sticker

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"

	"sticker-bot/internal/sticker/matte"
	"sticker-bot/internal/sticker/raster"
)

// maxLogoSide is the size to which a larger logo is scaled first, which bounds the memory of its masks.
const maxLogoSide = 1536

// EncodeLogo returns the event's logo as a WebP sticker. A transparent logo is outlined like a figure. One
// that is tiny, opaque or too pale for a white outline is placed on a rounded card.
func EncodeLogo(png []byte) ([]byte, error) {
	logo, err := decodeImage(png, 1)
	if err != nil {
		return nil, fmt.Errorf("invalid logo: %w", err)
	}
	if size := logo.Rect.Size(); max(size.X, size.Y) > maxLogoSide {
		scaled := raster.Scale(logo, fitSize(size, maxLogoSide))
		logo = image.NewNRGBA(scaled.Rect)
		draw.Draw(logo, logo.Rect, scaled, image.Point{}, draw.Src)
	}
	corner := logo.NRGBAAt(0, 0)
	visible := selectPixels(logo, func(c color.NRGBA) bool { return c.A >= 64 })
	var cutout matte.Cutout
	switch transparent := visible.Area*100 < logo.Rect.Dx()*logo.Rect.Dy()*99 || corner.A < 64; {
	case visible.Area == 0:
		return nil, errors.New("invalid logo: every pixel is transparent")
	case transparent && isPale(logo, visible):
		cutout = buildCard(logo, visible.Box, color.NRGBA{R: 32, G: 36, B: 48})
	case transparent && max(visible.Box.Dx(), visible.Box.Dy()) < contentSide/4: // an outline would trace its pixels
		cutout = buildCard(logo, visible.Box, color.NRGBA{R: 255, G: 255, B: 255})
	case transparent:
		cutout = buildLogoCutout(logo, visible)
	default:
		cutout = buildOpaqueCard(logo, corner)
	}
	return Encode(renderSticker(cutout, 0))
}

// buildLogoCutout composites logo on white and fills its holes, so that a dark logo is visible in a dark chat.
func buildLogoCutout(logo *image.NRGBA, visible raster.Region) matte.Cutout {
	shape := visible.ToMask(visible.Box)
	fillHoles(shape)
	return matte.Cutout{Image: flattenLogo(logo, visible.Box, visible.Box, color.White), Shape: shape}
}

// buildOpaqueCard trims logo's uniform margins to an even padding. An image with no margins is kept whole.
func buildOpaqueCard(logo *image.NRGBA, background color.NRGBA) matte.Cutout {
	differs := func(a, b uint8) bool { return raster.Abs(int(a)-int(b)) > 16 }
	mark := selectPixels(logo, func(c color.NRGBA) bool {
		return differs(c.R, background.R) || differs(c.G, background.G) || differs(c.B, background.B)
	})
	onFrame := mark.Area - mark.CountWithin(logo.Rect.Inset(1))
	if mark.Area == 0 || onFrame > logo.Rect.Dx()+logo.Rect.Dy() {
		return roundCorners(flattenLogo(logo, logo.Rect, logo.Rect, color.White))
	}
	return buildCard(logo, mark.Box, background)
}

func selectPixels(logo *image.NRGBA, predicate func(color.NRGBA) bool) raster.Region {
	mask := raster.NewPlane[bool](logo.Rect.Dx(), logo.Rect.Dy())
	for i := range mask.Pix {
		mask.Pix[i] = predicate(logo.NRGBAAt(i%mask.Width, i/mask.Width))
	}
	var region raster.Region
	region.Add(raster.FindRuns(mask, true)...)
	return region
}

// isPale reports whether over a quarter of mark's left edge would be invisible against a white outline.
func isPale(logo *image.NRGBA, mark raster.Region) bool {
	pale := 0
	for _, run := range mark.Runs {
		c := logo.NRGBAAt(min(run.MinX+1, run.MaxX-1), run.Y)
		if luma, _, _ := color.RGBToYCbCr(c.R, c.G, c.B); luma > 215 {
			pale++
		}
	}
	return pale*4 > len(mark.Runs)
}

// flattenLogo returns the rectangle window filled with background, with part of logo composited on it.
func flattenLogo(logo *image.NRGBA, part, window image.Rectangle, background color.Color) *image.NRGBA {
	flat := image.NewRGBA(image.Rectangle{Max: window.Size()})
	draw.Draw(flat, flat.Rect, image.NewUniform(background), image.Point{}, draw.Src)
	draw.Draw(flat, part.Sub(window.Min), logo, part.Min, draw.Over)
	return (*image.NRGBA)(flat)
}

// buildCard centers part of logo on a card whose sides are at least a third of contentSide.
func buildCard(logo *image.NRGBA, part image.Rectangle, background color.NRGBA) matte.Cutout {
	const padding = 36
	background.A = 255
	size := fitSize(part.Size(), contentSide-2*padding)
	card := flattenLogo(logo, image.Rectangle{}, image.Rect(0, 0, max(size.X+2*padding, contentSide/3), max(size.Y+2*padding, contentSide/3)), background)
	raster.ScaleOpaque(card, centerRectangle(size, card.Rect.Size()), flattenLogo(logo, part, part, background))
	return roundCorners(card)
}

// roundCorners scales img to contentSide and rounds its corners.
func roundCorners(img *image.NRGBA) matte.Cutout {
	size := fitSize(img.Rect.Size(), contentSide)
	card := image.NewNRGBA(image.Rectangle{Max: size})
	raster.ScaleOpaque(card, card.Rect, img)
	shape := raster.NewPlane[bool](size.X, size.Y)
	radius := float64(min(40, size.X/2, size.Y/2))
	overhang := func(at, length int) float64 { return max(0, radius-float64(min(at, length-1-at))-0.5) }
	for i := range shape.Pix {
		outside := min(1, max(0, math.Hypot(overhang(i%size.X, size.X), overhang(i/size.X, size.Y))-radius+0.5))
		shape.Pix[i] = outside < 1
		for c, level := range card.Pix[4*i:][:3] {
			card.Pix[4*i+c] = level + uint8(outside*float64(255-level))
		}
	}
	return matte.Cutout{Image: card, Shape: shape}
}

func fitSize(size image.Point, length int) image.Point {
	return scaleSize(size, length, max(size.X, size.Y))
}
