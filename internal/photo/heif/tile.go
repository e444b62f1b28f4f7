package heif

import (
	"encoding/binary"
	"image"
)

// chromaFormat has the values of chroma_format_idc in HEVC.
type chromaFormat int

const (
	chromaNone chromaFormat = iota
	chroma420
	chroma422
	chroma444
)

// getShifts returns the base 2 logarithms of the horizontal and vertical subsampling factors.
func (f chromaFormat) getShifts() (shiftX, shiftY int) {
	return [...]int{0, 1, 1, 0}[f], [...]int{0, 1, 0, 0}[f]
}

// Values of MatrixCoefficients in ITU-T H.273. Any other value is treated as BT.601.
const (
	matrixIdentity = 0
	matrixBT709    = 1
	matrixBT601    = 6
	matrixBT2020   = 9
)

// Tile is one decoded tile, as Y, Cb and Cr planes.
type Tile struct {
	// Bounds is the tile's region of its layer. It can extend past the layer's right and bottom edges.
	Bounds image.Rectangle

	planes       [3][]byte // above 8 bits, a sample is a little-endian uint16
	strides      [3]int    // in bytes
	bitDepth     int
	chromaFormat chromaFormat
	matrix       int
	isFullRange  bool
}

// applyColorProperty overrides the matrix and range with those of an nclx property, if it is present.
func (t *Tile) applyColorProperty(nclx *fieldReader) {
	nclx.readUint(4) // primaries and transfer characteristics
	if matrix, flags := nclx.readUint(2), nclx.readUint(1); !nclx.isTruncated {
		t.matrix, t.isFullRange = matrix, flags&0x80 != 0
	}
}

// getSample returns sample x of row, scaled to 8 bits.
func (t *Tile) getSample(row []byte, x int) int {
	if t.bitDepth == 8 {
		return int(row[x])
	}
	return int(binary.LittleEndian.Uint16(row[2*x:])) >> (t.bitDepth - 8)
}

// ReadRow writes the opaque RGBA pixels that start at the layer coordinates start into rgba.
// They must be within Bounds.
func (t *Tile) ReadRow(start image.Point, rgba []byte) {
	const one = 1 << 16
	redWeight, blueWeight := 0.299, 0.114
	switch t.matrix {
	case matrixBT709:
		redWeight, blueWeight = 0.2126, 0.0722
	case matrixBT2020:
		redWeight, blueWeight = 0.2627, 0.0593
	}
	blackLevel, lumaScale, chromaScale := 0, one, float64(one)
	if !t.isFullRange {
		blackLevel, lumaScale, chromaScale = 16, one*255/219, one*255.0/224
	}
	crToRed, cbToBlue := int(2*(1-redWeight)*chromaScale), int(2*(1-blueWeight)*chromaScale)
	greenWeight := 1 - redWeight - blueWeight
	crToGreen, cbToGreen := int(float64(crToRed)*redWeight/greenWeight), int(float64(cbToBlue)*blueWeight/greenWeight)
	toByte := func(value int) byte { return byte(min(max((value+one/2)>>16, 0), 255)) }

	start = start.Sub(t.Bounds.Min)
	shiftX, shiftY := t.chromaFormat.getShifts()
	lumaRow := t.planes[0][start.Y*t.strides[0]:]
	var cbRow, crRow []byte
	if t.chromaFormat != chromaNone {
		cbRow, crRow = t.planes[1][start.Y>>shiftY*t.strides[1]:], t.planes[2][start.Y>>shiftY*t.strides[2]:]
	}
	for x := start.X; len(rgba) >= 4; x, rgba = x+1, rgba[4:] {
		luma := (t.getSample(lumaRow, x) - blackLevel) * lumaScale
		red, green, blue := luma, luma, luma
		if cbRow != nil {
			cb, cr := t.getSample(cbRow, x>>shiftX), t.getSample(crRow, x>>shiftX)
			if t.matrix == matrixIdentity {
				red, blue = (cr-blackLevel)*lumaScale, (cb-blackLevel)*lumaScale
			} else {
				cb, cr = cb-128, cr-128
				red, green, blue = luma+cr*crToRed, luma-cb*cbToGreen-cr*crToGreen, luma+cb*cbToBlue
			}
		}
		rgba[0], rgba[1], rgba[2], rgba[3] = toByte(red), toByte(green), toByte(blue), 255
	}
}
