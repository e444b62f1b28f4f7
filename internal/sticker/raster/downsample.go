package raster

import (
	"encoding/binary"
	"image"
)

// DownsampleBox averages blocks of step by step pixels, for a step of at most 16. Each pixel is first composited
// on the gray level background with the opacity of its alpha; the result's alpha is the block's mean opacity.
func DownsampleBox(source *image.NRGBA, step int, opacity *[256]uint8, background uint8) *image.NRGBA {
	width, height := source.Rect.Dx()/step, source.Rect.Dy()/step
	result := image.NewNRGBA(image.Rect(0, 0, width, height))
	sums := make([]uint64, width) // four 16-bit sums in each
	reciprocal := uint64(1<<16/(step*step) + 1)
	for y := range height {
		clear(sums)
		for i := range step * step {
			row := source.Pix[(y*step+i/step)*source.Stride+i%step*4:]
			for x := range sums {
				pixel := binary.LittleEndian.Uint32(row[4*step*x:])
				if pixel < 0xff000000 {
					pixel = CompositeOnGray(pixel, opacity[pixel>>24], background)
				}
				sums[x] += uint64(pixel&0x00ff00ff) | uint64(pixel&0xff00ff00)<<24
			}
		}
		row := result.Pix[y*result.Stride:]
		for x, sum := range sums {
			const fieldMask = 0x0000ffff0000ffff
			redGreen, blueAlpha := sum&fieldMask*reciprocal>>16, sum>>16&fieldMask*reciprocal>>16
			binary.LittleEndian.PutUint32(row[4*x:], uint32(redGreen&0xff|redGreen>>24&0xff00|blueAlpha&0xff<<16|blueAlpha>>32<<24))
		}
	}
	return result
}

// CompositeOnGray composites pixel, packed with red in the low byte, on the gray level background with the
// given alpha, which also becomes the result's alpha.
func CompositeOnGray(pixel uint32, alpha, background uint8) uint32 {
	if alpha == 255 {
		return pixel | 0xff000000
	}
	a := uint32(alpha)
	gray := uint32(background) * (256 - a)
	return (pixel&0xff00ff*a+gray*0x10001)>>8&0xff00ff | (pixel&0xff00*a+gray<<8)>>8&0xff00 | a<<24
}

// NewLinearOpacity returns the opacity table that maps each alpha to itself.
func NewLinearOpacity() *[256]uint8 { return NewOpacityRamp(0, 255) }

// NewOpacityRamp returns an opacity table that is 0 up to alpha low and 255 from alpha high, which must be greater.
func NewOpacityRamp(low, high int) *[256]uint8 {
	var table [256]uint8
	for alpha := range table {
		table[alpha] = uint8(min(255, max(0, alpha-low)*255/(high-low)))
	}
	return &table
}
