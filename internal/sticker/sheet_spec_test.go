package sticker

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"testing"
)

// sheetSpec describes a synthetic sheet of busts and the errors that a model might make in it.
type sheetSpec struct {
	side          int
	rowLengths    []int       // figures in each row
	background    color.NRGBA // with alpha 0 for a transparent sheet
	shirt         color.NRGBA
	size          float64 // of a figure against its cell; neighbors touch from 1
	maxOffset     float64 // maximum offset of a figure from its cell's center, in cells
	noise         int     // amplitude of the color noise, or of the alpha noise on a transparent background
	vignette      float64 // how much darker the background gets at the right
	gridLineColor color.NRGBA
	dashed        bool
	outlined      bool
	props         bool
	pairs         bool
	asJPEG        bool
	// modifyFigure is called for each figure before it is rendered. A size of 0 omits it.
	modifyFigure func(cell int, b *bust)
}

// bust is a figure that spans size pixels each way around its center.
type bust struct{ x, y, size float64 }

var (
	pureGreen   = color.NRGBA{0, 255, 0, 255}
	pureMagenta = color.NRGBA{255, 0, 255, 255}
	pureWhite   = color.NRGBA{255, 255, 255, 255}
	lineBlack   = color.NRGBA{12, 10, 14, 255}
	skin        = color.NRGBA{236, 184, 150, 255}
	hairBrown   = color.NRGBA{96, 56, 30, 255}
	heartRed    = color.NRGBA{230, 30, 50, 255}
	shirtBlue   = color.NRGBA{50, 80, 170, 255}
	shirtGreen  = color.NRGBA{40, 150, 70, 255}
)

func newSheetSpec(side int, grid Grid, background color.NRGBA) sheetSpec {
	spec := sheetSpec{side: side, background: background, shirt: shirtBlue, size: 0.8}
	for range grid.Rows {
		spec.rowLengths = append(spec.rowLengths, grid.Columns)
	}
	return spec
}

func (spec sheetSpec) String() string {
	type fields sheetSpec
	return fmt.Sprintf("%+v", fields(spec))
}

// shape is a signed distance function, negative inside, in units of the figure's size.
type shape func(x, y float64) float64

func newDisc(cx, cy, r float64) shape {
	return func(x, y float64) float64 { return math.Sqrt((x-cx)*(x-cx)+(y-cy)*(y-cy)) - r }
}

func newRing(cx, cy, r, thickness float64) shape {
	edge := newDisc(cx, cy, r)
	return func(x, y float64) float64 { return math.Abs(edge(x, y)) - thickness/2 }
}

func newTorso(cx, r float64) shape {
	shoulders := newDisc(cx, 0.5, r)
	return func(x, y float64) float64 { return max(shoulders(x, y), y-0.49) }
}

type part struct {
	shape
	fillColor color.NRGBA
	box       [4]float64 // left, top, right, bottom
}

func newDiscPart(cx, cy, r float64, fillColor color.NRGBA) part {
	return part{newDisc(cx, cy, r), fillColor, [4]float64{cx - r, cy - r, cx + r, cy + r}}
}

func (spec sheetSpec) listParts() []part {
	person := func(cx, r float64) []part {
		return []part{
			{newTorso(cx, 1.5*r), spec.shirt, [4]float64{cx - 1.5*r, 0.5 - 1.5*r, cx + 1.5*r, 0.5}},
			newDiscPart(cx, 0.5-2.25*r, r*1.05, hairBrown), newDiscPart(cx, 0.5-2.1*r, r*0.85, skin),
			newDiscPart(cx-r/3, 0.5-2.2*r, r/5, pureWhite), newDiscPart(cx+r/3, 0.5-2.2*r, r/5, pureWhite),
		}
	}
	if spec.pairs {
		return append(person(-0.26, 0.155), person(0.26, 0.155)...)
	}
	parts := person(0, 0.3)
	if spec.props { // a detached heart, and a hoop with the background showing through
		parts = append(parts, newDiscPart(0.42, -0.38, 0.05, heartRed),
			part{newRing(-0.36, 0.13, 0.09, 0.035), hairBrown, [4]float64{-0.47, 0.02, -0.25, 0.24}})
	}
	return parts
}

func blendPixel(img *image.NRGBA, x, y int, c color.NRGBA, coverage float64) {
	p := img.Pix[img.PixOffset(x, y):][:4]
	under := float64(p[3]) / 255 * (1 - coverage)
	for i, level := range [...]uint8{c.R, c.G, c.B} {
		p[i] = uint8((float64(level)*coverage+float64(p[i])*under)/(coverage+under) + 0.5)
	}
	p[3] = uint8((coverage+under)*255 + 0.5)
}

// drawPart fills p, dilated by grow times the figure's size, with an antialiased edge.
func (b bust) drawPart(img *image.NRGBA, p part, grow float64, fillColor color.NRGBA) {
	at := func(origin, offset float64) int { return int(origin + offset*b.size) }
	box := image.Rect(at(b.x, p.box[0]-grow), at(b.y, p.box[1]-grow), at(b.x, p.box[2]+grow), at(b.y, p.box[3]+grow))
	box = box.Inset(-2).Intersect(img.Rect)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			coverage := 0.5 - (p.shape((float64(x)-b.x)/b.size, (float64(y)-b.y)/b.size)-grow)*b.size
			if coverage >= 1 {
				img.SetNRGBA(x, y, fillColor)
			} else if coverage > 0 {
				blendPixel(img, x, y, fillColor, coverage)
			}
		}
	}
}

// renderImage returns the sheet, and its figures by cell index.
func (spec sheetSpec) renderImage(rng *rand.Rand) (*image.NRGBA, map[int]bust) {
	img := image.NewNRGBA(image.Rect(0, 0, spec.side, spec.side))
	for x := range spec.side {
		dim := func(level uint8) uint8 {
			return uint8(float64(level) * (1 - spec.vignette*float64(x)/float64(spec.side)))
		}
		img.SetNRGBA(x, 0, color.NRGBA{dim(spec.background.R), dim(spec.background.G), dim(spec.background.B), spec.background.A})
	}
	for y := range spec.side {
		copy(img.Pix[y*img.Stride:], img.Pix[:img.Stride])
	}
	spec.drawGridLines(img)
	busts := spec.placeFigures(rng)
	layer := func(grow float64, fillColor func(part) color.NRGBA) {
		for _, b := range busts {
			for _, p := range spec.listParts() {
				b.drawPart(img, p, grow, fillColor(p))
			}
		}
	}
	if spec.outlined {
		layer(0.04, func(part) color.NRGBA { return pureWhite })
	}
	layer(0.012, func(part) color.NRGBA { return lineBlack })
	layer(0, func(p part) color.NRGBA { return p.fillColor })
	spec.addNoise(img, rng)
	drawn := map[int]bust{}
	for cell, b := range busts {
		if b.size > 0 {
			drawn[cell] = b
		}
	}
	return img, drawn
}

func (spec sheetSpec) placeFigures(rng *rand.Rand) []bust {
	var busts []bust
	upperBound := len(spec.rowLengths)
	for _, count := range spec.rowLengths {
		upperBound = max(upperBound, count)
	}
	pitch := float64(spec.side) / float64(upperBound)
	off := func() float64 { return (2*rng.Float64() - 1) * spec.maxOffset * pitch }
	for row, count := range spec.rowLengths {
		for col := range count {
			b := bust{
				x:    (float64(col)+0.5)*float64(spec.side)/float64(count) + off(),
				y:    (float64(row)+0.5)*float64(spec.side)/float64(len(spec.rowLengths)) + off(),
				size: spec.size * pitch,
			}
			if spec.modifyFigure != nil {
				spec.modifyFigure(len(busts), &b)
			}
			busts = append(busts, b)
		}
	}
	return busts
}

func (spec sheetSpec) drawGridLines(img *image.NRGBA) {
	for along := range spec.side {
		if spec.gridLineColor.A == 0 || spec.dashed && along*50/spec.side%2 == 1 && along*100/spec.side%2 == 1 {
			continue
		}
		for across := range max(2, spec.side/250) {
			for i := 1; i < len(spec.rowLengths); i++ {
				img.SetNRGBA(along, spec.side*i/len(spec.rowLengths)+across, spec.gridLineColor)
			}
			for i := 1; i < spec.rowLengths[0]; i++ {
				img.SetNRGBA(spec.side*i/spec.rowLengths[0]+across, along, spec.gridLineColor)
			}
		}
	}
}

func (spec sheetSpec) addNoise(img *image.NRGBA, rng *rand.Rand) {
	for p := img.Pix; len(p) > 0 && spec.noise > 0; p = p[4:] {
		grain := rng.IntN(2*spec.noise+1) - spec.noise
		if spec.background.A == 0 {
			haze := 3 * (grain + spec.noise)
			p[3] = uint8(min(255-haze/4, max(int(p[3]), haze)))
			continue
		}
		for i, level := range p[:3] {
			p[i] = uint8(min(255, max(0, int(level)+grain)))
		}
	}
}

// encodeFile returns img as a JPEG or PNG file.
func encodeFile(t testing.TB, img *image.NRGBA, asJPEG bool) []byte {
	t.Helper()
	var out bytes.Buffer
	var err error
	if asJPEG {
		err = jpeg.Encode(&out, (*image.RGBA)(img), &jpeg.Options{Quality: 88})
	} else {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, img)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func (spec sheetSpec) renderSheet(t testing.TB, seed uint64) (*Sheet, map[int]bust) {
	t.Helper()
	img, busts := spec.renderImage(rand.New(rand.NewPCG(seed, 1)))
	if !spec.asJPEG {
		return &Sheet{img}, busts
	}
	sheet, err := DecodeSheet(encodeFile(t, img, true))
	if err != nil {
		t.Fatal(err)
	}
	return sheet, busts
}
