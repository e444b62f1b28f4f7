package raster

import (
	"encoding/binary"
	"image"
)

// Levels has the black level and the coefficients, times 65536, of a YCbCr to RGB conversion.
type Levels struct{ black, luma, redCr, greenCb, greenCr, blueCb int }

// GetFullRange returns the levels of JPEG, where white is 255.
func GetFullRange() Levels { return Levels{0, 65536, 91881, 22554, 46802, 116130} }

// GetVideoRange returns the levels of WebP, where white is 235.
func GetVideoRange() Levels { return Levels{16, 76309, 104597, 25675, 53279, 132201} }

// conversionTables has each sample's contribution to red, green and blue, in the packed fields of resampleRows.
type conversionTables struct{ luma, cb, cr [256]uint64 }

func (l Levels) buildTables() *conversionTables {
	pack := func(red, green, blue int) uint64 {
		const shift = 16 - weightBits
		return uint64(red>>shift + green>>shift<<fieldBits + blue>>shift<<(2*fieldBits))
	}
	var tables conversionTables
	for sample := range 256 {
		gray, chroma := l.luma*(sample-l.black), sample-128
		tables.luma[sample] = pack(gray, gray, gray) + initialSum
		tables.cb[sample] = pack(0, -l.greenCb*chroma, l.blueCb*chroma)
		tables.cr[sample] = pack(l.redCr*chroma, -l.greenCr*chroma, 0)
	}
	return &tables
}

// convertPixel returns an opaque pixel with red in the low byte. chroma is 16 times Cb | Cr<<16.
func (t *conversionTables) convertPixel(luma uint8, chroma uint32) uint32 {
	return packPixel(clampFields(t.luma[luma] + t.cb[uint8(chroma>>4)] + t.cr[uint8(chroma>>20)]))
}

// ConvertYCbCr420 converts a 4:2:0 image with bilinear chroma upsampling. Package image repeats each chroma
// sample instead, which makes the edge of a chroma key jagged.
func ConvertYCbCr420(source *image.YCbCr, levels Levels) *image.NRGBA {
	width, height := source.Rect.Dx(), source.Rect.Dy()
	result := image.NewNRGBA(image.Rect(0, 0, width, height))
	chromaWidth, chromaHeight := (width+1)/2, (height+1)/2
	tables := levels.buildTables()
	// Each element is 4 times Cb | Cr<<16, interpolated vertically. The end samples are repeated.
	chroma := make([]uint32, chromaWidth+2)
	for y := range height {
		near, far := y/2*source.CStride, min(chromaHeight-1, max(0, y/2+y%2*2-1))*source.CStride
		nearCb, nearCr := source.Cb[near:][:chromaWidth], source.Cr[near:][:chromaWidth]
		farCb, farCr := source.Cb[far:][:chromaWidth], source.Cr[far:][:chromaWidth]
		for x := range nearCb {
			chroma[x+1] = 3*(uint32(nearCb[x])|uint32(nearCr[x])<<16) + (uint32(farCb[x]) | uint32(farCr[x])<<16) + 0x20002
		}
		chroma[0], chroma[chromaWidth+1] = chroma[1], chroma[chromaWidth]
		row := result.Pix[y*result.Stride:]
		for x, luma := range source.Y[y*source.YStride:][:width] {
			binary.LittleEndian.PutUint32(row[4*x:], tables.convertPixel(luma, 3*chroma[x>>1+1]+chroma[x>>1+x&1*2]))
		}
	}
	return result
}
