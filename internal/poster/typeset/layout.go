package typeset

import (
	"image"
	"math"

	"github.com/go-text/typesetting/bidi"
	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/shaping"
	"golang.org/x/image/math/fixed"
)

// Text is shaped once, at unitsPerEm, and then scaled. Layout coordinates are in these units, with y pointing down.
const (
	unitsPerEm = 1000
	lineHeight = 1120
	minLineGap = 60 // between the glyphs of adjacent lines
)

// paragraph is shaped text that is not yet wrapped.
type paragraph struct {
	characters []rune
	levels     []bidi.Level
	direction  di.Direction
	runs       []shaping.Output
}

type positionedGlyph struct {
	face   *font.Face
	id     font.GID
	origin image.Point
}

// layout is wrapped text. The baseline of its first line is at y = 0.
type layout struct {
	glyphs    []positionedGlyph
	bounds    image.Rectangle // of the glyphs' outlines
	lineCount int
}

func shapeParagraph(characters []rune, typeface Typeface) paragraph {
	shaped := paragraph{characters: characters}
	shaped.levels, shaped.direction = resolveLevels(characters)
	input := shaping.Input{Text: characters, RunEnd: len(characters), Direction: shaped.direction, Size: fixed.I(unitsPerEm)}
	var segmenter shaping.Segmenter
	var shaper shaping.HarfbuzzShaper
	shaper.SetFontCacheSize(4)
	for _, run := range segmenter.Split(input, faceResolver{typeface, map[*font.Font]*font.Face{}}) {
		shaped.runs = append(shaped.runs, shaper.Shape(run))
	}
	return shaped
}

// fitBox returns the layout with the largest font size, at most style.MaxSize, that fits in box, and its pixels per unit.
// A word is split across lines only if it is wider than box at a third of style.MaxSize.
func (p paragraph) fitBox(style Style, box image.Point) (fitted layout, scale float64) {
	policy := shaping.Never
	if longestWordWidth := p.wrapLines(1, policy, AlignLeft).bounds.Dx(); longestWordWidth*style.MaxSize > 3*box.X*unitsPerEm {
		policy = shaping.WhenNecessary
	}
	for size := float64(style.MaxSize); ; size *= 0.96 {
		scale = size / unitsPerEm
		maxWidth, maxHeight := int(float64(box.X)/scale), int(float64(box.Y)/scale)
		fitted = p.wrapLines(maxWidth, policy, style.Alignment)
		if fitted.bounds.Dx() <= maxWidth && fitted.bounds.Dy() <= maxHeight {
			balanced := p.balanceLines(fitted, policy, style.Alignment)
			if balanced.bounds.Dy() <= maxHeight {
				fitted = balanced
			}
			return fitted, scale
		}
	}
}

// balanceLines returns the narrowest layout that has as many lines as wrapped, so that the last line is not short.
func (p paragraph) balanceLines(wrapped layout, policy shaping.LineBreakPolicy, alignment Alignment) layout {
	for width := wrapped.bounds.Dx(); wrapped.lineCount > 1 && width > unitsPerEm; {
		width = width * 24 / 25
		narrower := p.wrapLines(width, policy, alignment)
		if narrower.lineCount > wrapped.lineCount {
			break
		}
		if narrower.bounds.Dx() < wrapped.bounds.Dx() {
			wrapped = narrower
		}
	}
	return wrapped
}

func (p paragraph) wrapLines(maxWidth int, policy shaping.LineBreakPolicy, alignment Alignment) layout {
	// Trimming would modify p.runs, so positionGlyphs skips the trailing space instead.
	config := shaping.WrapConfig{Direction: p.direction, BreakPolicy: policy, DisableTrailingWhitespaceTrim: true}
	var wrapper shaping.LineWrapper
	lines, _ := wrapper.WrapParagraph(config, min(maxWidth, math.MaxInt32>>7), p.characters, shaping.NewSliceIterator(p.runs))
	wrapped := layout{lineCount: len(lines)}
	baseline := 0
	for index, line := range lines {
		glyphs, bounds := p.positionGlyphs(line)
		if index > 0 {
			baseline = max(baseline+lineHeight, wrapped.bounds.Max.Y+minLineGap-bounds.Min.Y)
		}
		offset := image.Pt(-bounds.Min.X, baseline)
		if alignment == AlignCenter {
			offset.X -= bounds.Dx() / 2
		}
		for _, glyph := range glyphs {
			glyph.origin = glyph.origin.Add(offset)
			wrapped.glyphs = append(wrapped.glyphs, glyph)
		}
		wrapped.bounds = wrapped.bounds.Union(bounds.Add(offset))
	}
	return wrapped
}

// positionGlyphs returns the glyphs of line from left to right, starting at the origin, and the bounds of their outlines.
func (p paragraph) positionGlyphs(line shaping.Line) (glyphs []positionedGlyph, bounds image.Rectangle) {
	x, lastRun := 0, line[len(line)-1].Runes
	for _, run := range reorderRuns(line, p.levels) {
		for _, glyph := range run.Glyphs {
			if index := glyph.TextIndex(); index == lastRun.Offset+lastRun.Count-1 && p.characters[index] == ' ' {
				continue // after reordering, the trailing space may be in the middle of the line
			}
			origin := image.Pt(x+glyph.XOffset.Round(), -glyph.YOffset.Round())
			glyphs = append(glyphs, positionedGlyph{run.Face, glyph.GlyphID, origin})
			topLeft := origin.Add(image.Pt(glyph.XBearing.Round(), -glyph.YBearing.Round()))
			bounds = bounds.Union(image.Rect(0, 0, glyph.Width.Round(), -glyph.Height.Round()).Add(topLeft))
			x += glyph.Advance.Round()
		}
	}
	return glyphs, bounds
}
