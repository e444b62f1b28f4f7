package typeset

import (
	"image"
	"math"

	"github.com/go-text/typesetting/font/opentype"
	"golang.org/x/image/vector"
)

// Alignment is the horizontal position of each line in its box.
type Alignment int

// The alignments.
const (
	AlignCenter Alignment = iota
	AlignLeft
)

// Style describes how RenderText sets text.
type Style struct {
	Typeface  Typeface
	MaxSize   int // font size in pixels, used when the text fits; must be positive
	Alignment Alignment
}

// RenderText returns the coverage mask of text, vertically centered in box. The mask's bounds are those of the glyphs, in
// box's coordinates; they are empty if nothing is visible. Text wraps and then shrinks until it fits, and is never
// truncated. A character that CheckText reports as unsupported is drawn as a missing-glyph box.
func RenderText(text string, style Style, box image.Rectangle) *image.Alpha {
	characters, _ := normalizeText(text)
	if len(characters) == 0 || box.Empty() {
		return &image.Alpha{}
	}
	fitted, scale := shapeParagraph(characters, style.Typeface).fitBox(style, box.Size())
	mask := fitted.rasterizeGlyphs(scale)

	// Centering on the capital letters keeps the baseline independent of descenders and accents.
	const capHeight = 710
	lastBaseline := (fitted.lineCount - 1) * lineHeight
	top := box.Dy()/2 + int(scale*float64(fitted.bounds.Min.Y-(lastBaseline-capHeight)/2))
	offset := image.Pt(0, max(0, min(top, box.Dy()-mask.Rect.Dy())))
	if style.Alignment == AlignCenter {
		offset.X = (box.Dx() - mask.Rect.Dx()) / 2
	}
	mask.Rect = mask.Rect.Add(box.Min).Add(offset)
	return mask
}

// rasterizeGlyphs returns the coverage of l.bounds at scale pixels per unit, with its origin at (0, 0).
func (l layout) rasterizeGlyphs(scale float64) *image.Alpha {
	rasterizer := vector.NewRasterizer(int(math.Ceil(float64(l.bounds.Dx())*scale)), int(math.Ceil(float64(l.bounds.Dy())*scale)))
	for _, glyph := range l.glyphs {
		outline, _ := glyph.face.GlyphDataOutline(glyph.id)
		origin, fontScale := glyph.origin.Sub(l.bounds.Min), unitsPerEm/float32(glyph.face.Upem())
		for _, segment := range outline.Segments {
			var x, y [3]float32
			for index, point := range segment.Args {
				x[index] = (float32(origin.X) + point.X*fontScale) * float32(scale)
				y[index] = (float32(origin.Y) - point.Y*fontScale) * float32(scale)
			}
			switch segment.Op {
			case opentype.SegmentOpMoveTo:
				rasterizer.ClosePath()
				rasterizer.MoveTo(x[0], y[0])
			case opentype.SegmentOpLineTo:
				rasterizer.LineTo(x[0], y[0])
			case opentype.SegmentOpQuadTo:
				rasterizer.QuadTo(x[0], y[0], x[1], y[1])
			case opentype.SegmentOpCubeTo:
				rasterizer.CubeTo(x[0], y[0], x[1], y[1], x[2], y[2])
			}
		}
	}
	rasterizer.ClosePath()
	mask := image.NewAlpha(rasterizer.Bounds())
	if !mask.Rect.Empty() {
		rasterizer.Draw(mask, mask.Rect, image.Opaque, image.Point{})
	}
	return mask
}
