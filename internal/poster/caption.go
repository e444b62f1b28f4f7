package poster

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"

	"github.com/rivo/uniseg"

	"sticker-bot/internal/poster/typeset"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/raster"
)

// maxCaptionLength is the number of grapheme clusters that stays legible at chat size.
const maxCaptionLength = 30

// A captioned sticker's dimensions, in pixels.
const (
	stickerMargin      = 12 // transparent, on every side
	outlineWidth       = 12 // white, around the figure and the caption
	outlineNotchRadius = 16 // the outline bridges gaps narrower than twice this
	captionStrokeWidth = 7
	captionShadowDepth = 6
	maxCaptionFontSize = 104
	maxCaptionHeight   = 126
	supersampling      = 2 // outlines are computed at this multiple of the resolution
)

// AddCaption returns stickerWebP with text under the figure, in eventColor (zero for the default), inside one white
// outline. The figure is scaled down so that the caption touches only its outline and covers none of its artwork.
// If text has nothing to draw, AddCaption returns stickerWebP.
func AddCaption(stickerWebP []byte, text string, eventColor color.RGBA) ([]byte, error) {
	if length := uniseg.GraphemeClusterCount(text); length > maxCaptionLength {
		return nil, fmt.Errorf("caption has %d characters; the maximum is %d", length, maxCaptionLength)
	}
	const inset = stickerMargin + outlineWidth + captionStrokeWidth
	textBox := image.Rect(inset, 0, stickerSide-inset, maxCaptionHeight)
	letters := typeset.RenderText(text, typeset.Style{MaxSize: maxCaptionFontSize * supersampling},
		image.Rectangle{textBox.Min.Mul(supersampling), textBox.Max.Mul(supersampling)})
	if letters.Rect.Empty() {
		return stickerWebP, nil
	}
	decoded, err := sticker.Decode(stickerWebP)
	if err != nil {
		return nil, fmt.Errorf("decode sticker: %w", err)
	}
	figure := cropTransparentMargins(decoded)

	// The caption's stroke starts where the figure's artwork ends, so it may cover the figure's outline.
	captionHeight := letters.Rect.Dy()/supersampling + 2*captionStrokeWidth + captionShadowDepth + outlineWidth
	const available = stickerSide - 2*stickerMargin
	size := figure.Rect.Size()
	scale := min(1, float64(available)/float64(size.X), float64(available-captionHeight)/float64(max(1, size.Y-outlineWidth)))
	size = image.Pt(max(1, int(float64(size.X)*scale)), max(1, int(float64(size.Y)*scale)))
	artworkHeight := size.Y - int(outlineWidth*scale)
	top := (stickerSide - artworkHeight - captionHeight) / 2
	letters.Rect = letters.Rect.Add(image.Pt(0, (top+artworkHeight+captionStrokeWidth)*supersampling-letters.Rect.Min.Y))

	canvas := image.NewRGBA(image.Rect(0, 0, stickerSide, stickerSide))
	drawImage(canvas, image.Rectangle{Max: size}.Add(image.Pt((stickerSide-size.X)/2, top)), figure)
	drawCaption(canvas, letters, Theme{Color: eventColor}.ResolveColor())
	return sticker.Encode(flattenOnWhite(canvas))
}

// drawCaption draws the supersampled letters on canvas, with a stroke, a shadow and an outline that joins the figure's.
func drawCaption(canvas *image.RGBA, letters *image.Alpha, eventColor color.RGBA) {
	const reach = outlineWidth + 2*outlineNotchRadius // of the closing below, from the shadow
	const padding = captionStrokeWidth + captionShadowDepth + reach + 2*outlineNotchRadius
	area := image.Rectangle{letters.Rect.Min.Div(supersampling), letters.Rect.Max.Div(supersampling)}.Inset(-padding)
	letterMask := newSupersampledMask(area, func(x, y int) bool { return letters.AlphaAt(x, y).A >= 0x80 })
	letterDistances := raster.ComputeDistances(letterMask, true)
	strokeMask := selectWithinDistance(letterDistances, captionStrokeWidth)
	shadowMask := extrudeDownward(strokeMask, captionShadowDepth*supersampling)

	// A morphological closing fills the gaps between words, and between the caption and the figure.
	shadowDistances := raster.ComputeDistances(shadowMask, true)
	outlineMask := newSupersampledMask(area, func(x, y int) bool { return canvas.RGBAAt(x/supersampling, y/supersampling).A == 0xff })
	for index, distance := range shadowDistances.Pix {
		outlineMask.Pix[index] = outlineMask.Pix[index] || distance <= outlineWidth*distancePerPixel
	}
	dilated := selectWithinDistance(raster.ComputeDistances(outlineMask, true), outlineNotchRadius)
	fillSmallHoles(dilated)
	for index, depth := range raster.ComputeDistances(dilated, false).Pix {
		outlineMask.Pix[index] = depth > outlineNotchRadius*distancePerPixel && shadowDistances.Pix[index] <= reach*distancePerPixel
	}

	figure := image.NewRGBA(canvas.Rect)
	copy(figure.Pix, canvas.Pix)
	fillMask(canvas, downsampleMask(outlineMask, area), white)
	draw.Draw(canvas, canvas.Rect, figure, image.Point{}, draw.Over)

	letterColor, strokeColor := chooseCaptionColors(eventColor)
	fillMask(canvas, downsampleMask(shadowMask, area), MixColors(strokeColor, black, 0.4))
	fillMask(canvas, downsampleMask(strokeMask, area), strokeColor)
	fillMask(canvas, downsampleMask(letterMask, area), letterColor)
}

// chooseCaptionColors returns white letters with a stroke of eventColor or, if that is too light, letters of
// eventColor with a dark stroke. Their contrast ratio is at least 3, WCAG's minimum for large text.
func chooseCaptionColors(eventColor color.RGBA) (letterColor, strokeColor color.RGBA) {
	if ComputeContrast(white, eventColor) >= 3 {
		return white, eventColor
	}
	return eventColor, MixColors(darkText, eventColor, 0.12)
}

// fillSmallHoles sets the enclosed regions of mask that are smaller than a letter.
func fillSmallHoles(mask raster.Mask) {
	const maxHoleArea = 24 * 24 * supersampling * supersampling
	for _, hole := range raster.FindRegions(mask, false) {
		if hole.Area <= maxHoleArea && !hole.TouchesEdge(mask.Bounds()) {
			mask.FillRegion(hole, true)
		}
	}
}

// distancePerPixel is the length of one sticker pixel in a supersampled distance field.
const distancePerPixel = supersampling * raster.Pixel

func selectWithinDistance(distances raster.Plane[uint16], radius uint16) raster.Mask {
	return distances.SelectPixels(func(distance uint16) bool { return distance <= radius*distancePerPixel })
}

// newSupersampledMask returns a mask of area. isSet receives supersampled canvas coordinates.
func newSupersampledMask(area image.Rectangle, isSet func(x, y int) bool) raster.Mask {
	mask := raster.NewPlane[bool](area.Dx()*supersampling, area.Dy()*supersampling)
	origin := area.Min.Mul(supersampling)
	for y := range mask.Bounds().Dy() {
		row := mask.Row(y)
		for x := range row {
			row[x] = isSet(origin.X+x, origin.Y+y)
		}
	}
	return mask
}

// extrudeDownward returns the union of mask shifted down by 0 to depth rows.
func extrudeDownward(mask raster.Mask, depth int) raster.Mask {
	size := mask.Bounds().Size()
	extruded := raster.NewPlane[bool](size.X, size.Y)
	for index, isSet := range mask.Pix[:len(mask.Pix)-depth*size.X] {
		for shift := 0; isSet && shift <= depth; shift++ {
			extruded.Pix[index+shift*size.X] = true
		}
	}
	return extruded
}

// downsampleMask returns the antialiased coverage of a supersampled mask of area.
func downsampleMask(mask raster.Mask, area image.Rectangle) *image.Alpha {
	coverage := image.NewAlpha(area)
	for y := range mask.Bounds().Dy() {
		row := coverage.Pix[y/supersampling*coverage.Stride:]
		for x, isSet := range mask.Row(y) {
			if isSet {
				row[x/supersampling] = uint8(min(0xff, int(row[x/supersampling])+0x100/(supersampling*supersampling)))
			}
		}
	}
	return coverage
}

// flattenOnWhite returns canvas's colors composited over white, with canvas's alpha, so that lossy compression and
// scaling cannot give the outline a dark fringe. It reuses canvas's pixels.
func flattenOnWhite(canvas *image.RGBA) *image.NRGBA {
	for offset := 0; offset < len(canvas.Pix); offset += 4 {
		pixel := canvas.Pix[offset:][:4]
		for channel := range 3 {
			pixel[channel] = min(pixel[channel], pixel[3]) + (0xff - pixel[3])
		}
	}
	return (*image.NRGBA)(canvas)
}
