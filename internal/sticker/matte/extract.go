package matte

import (
	"encoding/binary"
	"image"

	"sticker-bot/internal/sticker/raster"
)

// Cutout is one figure, extracted from its sheet.
type Cutout struct {
	// Image is the figure on white, at the sheet's resolution. Its alpha is undefined.
	Image *image.NRGBA
	// Shape covers the same area as Image, at a resolution of its own.
	Shape raster.Mask
}

// Margin is the number of Foreground pixels that a Cutout adds on each side of its figure's bounding box.
const Margin = 2

// ExtractFigure composites figure, a part of Foreground, on white. It is safe for concurrent use.
func (m *Matte) ExtractFigure(figure raster.Region) Cutout {
	window := figure.Box.Inset(-Margin)
	shape := figure.ToMask(window)
	if m.outlineDepth > 0 {
		m.restoreWhiteInterior(shape, window)
	}
	img := image.NewNRGBA(image.Rectangle{Max: window.Size().Mul(m.step)})
	raster.FillSlice(img.Pix, 255)
	var d *despiller
	if m.background.kind != kindTransparent {
		d = m.newDespiller(shape, window)
	}
	for _, run := range raster.FindRuns(m.addEdgePixels(shape, window), true) {
		y, start, end := run.Y+window.Min.Y, run.MinX+window.Min.X, run.MaxX+window.Min.X
		for x := start; d != nil && x < end; x++ {
			if d.isContaminated(x, y) {
				m.copyRun(img, window, raster.Run{Y: y, MinX: start, MaxX: x})
				d.despillBlock(img, image.Pt(x, y))
				start = x + 1
			}
		}
		m.copyRun(img, window, raster.Run{Y: y, MinX: start, MaxX: end})
	}
	if m.background.kind == kindLight {
		fillBottomConcavities(shape)
	}
	return Cutout{Image: img, Shape: shape}
}

// copyRun composites the sheet pixels under run, in working coordinates, on white in output, an image of window.
func (m *Matte) copyRun(output *image.NRGBA, window image.Rectangle, run raster.Run) {
	origin := window.Min.Mul(m.step)
	for y := run.Y * m.step; y < (run.Y+1)*m.step && run.MinX < run.MaxX; y++ {
		row := output.Pix[output.PixOffset(run.MinX*m.step-origin.X, y-origin.Y):][:4*m.step*(run.MaxX-run.MinX)]
		copy(row, m.sheet.Pix[m.sheet.PixOffset(run.MinX*m.step, y):])
		for i := 3; i < len(row); i += 4 {
			if row[i] != 255 {
				binary.LittleEndian.PutUint32(row[i-3:], raster.CompositeOnGray(binary.LittleEndian.Uint32(row[i-3:]), m.opacity[row[i]], 255))
			}
		}
	}
}

// addEdgePixels returns shape plus the adjacent pixels that are neither foreground nor grid line.
func (m *Matte) addEdgePixels(shape raster.Mask, window image.Rectangle) raster.Mask {
	grown := raster.NewPlane[bool](shape.Width, shape.Height)
	for y := 1; y < shape.Height-1; y++ {
		above, row, below, out := shape.Row(y-1), shape.Row(y), shape.Row(y+1), grown.Row(y)
		for x := 1; x < shape.Width-1; x++ {
			out[x] = row[x]
			if !row[x] && (row[x-1] || row[x+1] || above[x] || below[x]) {
				p := window.Min.Add(image.Pt(x, y))
				out[x] = p.In(m.working.Rect) && !m.Foreground.At(p.X, p.Y) && !m.gridLines.At(p.X, p.Y)
			}
		}
	}
	return grown
}

// restoreWhiteInterior adds to shape the white clothes and hair that were removed with the model's outline:
// the pixels deeper than outlineDepth within each row's extent.
func (m *Matte) restoreWhiteInterior(shape raster.Mask, window image.Rectangle) {
	for y := range shape.Height {
		row := shape.Row(y)
		left, right := findRowExtent(row)
		for x := left; x < right; x++ {
			sx, sy := window.Min.X+x, window.Min.Y+y
			row[x] = row[x] || !m.Foreground.At(sx, sy) && m.depth.At(sx, sy) > m.outlineDepth && getPixel(m.working, sx, sy).minChannel() >= 170
		}
	}
}

// findRowExtent returns the first and last true indexes of row; left is greater than right if there are none.
func findRowExtent(row []bool) (left, right int) {
	left = len(row)
	for x, set := range row {
		if set {
			left, right = min(left, x), x
		}
	}
	return left, right
}

// fillBottomConcavities fills the areas that shape encloses on the left, right and top and that reach its
// bottom eighth. On a light background that is a white shirt with no line under it.
func fillBottomConcavities(shape raster.Mask) {
	enclosed := raster.NewPlane[bool](shape.Width, shape.Height)
	isCovered := make([]bool, shape.Width)
	for y := range shape.Height {
		row := shape.Row(y)
		left, right := findRowExtent(row)
		for x := left; x <= right; x++ {
			isCovered[x] = isCovered[x] || row[x]
			enclosed.Row(y)[x] = isCovered[x] && !row[x]
		}
	}
	for _, concavity := range raster.FindRegions(enclosed, true) {
		if concavity.Box.Max.Y*8 > shape.Height*7 {
			shape.FillRegion(concavity, true)
		}
	}
}
