// Package codec encodes and decodes WebP.
package codec

import (
	"encoding/binary"
	"fmt"
	"image"
	"io"

	"golang.org/x/image/webp"

	"sticker-bot/internal/sticker/codec/vp8"
	"sticker-bot/internal/sticker/raster"
)

// Encode returns img as a lossy WebP with exact alpha, at the highest quality whose file has
// at most maxBytes bytes. The width and height of img must be even.
func Encode(img *image.NRGBA, maxBytes int) ([]byte, error) {
	size := img.Rect.Size()
	if size.X%2 != 0 || size.Y%2 != 0 || img.Rect.Empty() {
		return nil, fmt.Errorf("encode WebP: size is %dx%d, expected even and positive sides", size.X, size.Y)
	}
	const alphaFlag = 0x10
	canvas := binary.LittleEndian.AppendUint64([]byte{alphaFlag, 0, 0, 0}, uint64(size.X-1)|uint64(size.Y-1)<<24)
	header := appendChunk(appendChunk([]byte("WEBP"), "VP8X", canvas[:10]), "ALPH", encodeAlpha(img))
	planes := convertToVideoRange(img)
	var file []byte
	for _, quantizer := range vp8.Quantizers {
		if file = appendChunk(nil, "RIFF", appendChunk(header, "VP8 ", vp8.Encode(planes, size, quantizer))); len(file) <= maxBytes {
			return file, nil
		}
	}
	return nil, fmt.Errorf("encode WebP: the lowest quality gives %d bytes, expected at most %d", len(file), maxBytes)
}

func appendChunk(file []byte, name string, data []byte) []byte {
	file = binary.LittleEndian.AppendUint32(append(file, name...), uint32(len(data)))
	return append(append(file, data...), make([]byte, len(data)%2)...)
}

// convertToVideoRange returns the BT.601 planes that VP8 stores, where white is 235, padded with white
// to whole macroblocks. The conversions of package image assume JPEG's full range.
func convertToVideoRange(img *image.NRGBA) *image.YCbCr {
	paddedSize := img.Rect.Size().Add(image.Pt(vp8.MacroblockSide-1, vp8.MacroblockSide-1)).Div(vp8.MacroblockSide).Mul(vp8.MacroblockSide)
	planes := image.NewYCbCr(image.Rectangle{Max: paddedSize}, image.YCbCrSubsampleRatio420)
	raster.FillSlice(planes.Y, 235)
	raster.FillSlice(planes.Cb, 128)
	raster.FillSlice(planes.Cr, 128)
	computeLuma := func(pixel uint64) uint8 {
		return uint8((16839*(pixel&0xff) + 33059*(pixel>>8&0xff) + 6420*(pixel>>16&0xff) + 33<<15) >> 16)
	}
	for y := range img.Rect.Dy() / 2 {
		upperRow, lowerRow := img.Pix[2*y*img.Stride:], img.Pix[(2*y+1)*img.Stride:]
		upperLuma, lowerLuma := planes.Y[2*y*planes.YStride:], planes.Y[(2*y+1)*planes.YStride:]
		for x := range img.Rect.Dx() / 2 {
			const colorMask, evenBytes = 0x00ffffff00ffffff, 0x00ff00ff00ff00ff
			upper, lower := binary.LittleEndian.Uint64(upperRow[8*x:]), binary.LittleEndian.Uint64(lowerRow[8*x:])
			if upper&lower&colorMask == colorMask {
				continue // the planes are white already
			}
			upperLuma[2*x], upperLuma[2*x+1] = computeLuma(upper), computeLuma(upper>>32)
			lowerLuma[2*x], lowerLuma[2*x+1] = computeLuma(lower), computeLuma(lower>>32)
			redBlue, green := upper&evenBytes+lower&evenBytes, upper>>8&evenBytes+lower>>8&evenBytes
			redBlue, green = redBlue+redBlue>>32, green+green>>32
			r, g, b := int(redBlue&0xffff), int(green&0xffff), int(redBlue>>16&0xffff)
			planes.Cb[y*planes.CStride+x] = uint8((-9719*r - 19081*g + 28800*b + 257<<17) >> 18)
			planes.Cr[y*planes.CStride+x] = uint8((28800*r - 24116*g - 4684*b + 257<<17) >> 18)
		}
	}
	return planes
}

// Decode decodes a still WebP, and converts a lossy one from video range to RGB.
func Decode(file io.Reader) (image.Image, error) {
	img, err := webp.Decode(file)
	if err != nil {
		return nil, err
	}
	switch img := img.(type) {
	case *image.YCbCr:
		return raster.ConvertYCbCr420(img, raster.GetVideoRange()), nil
	case *image.NYCbCrA:
		result := raster.ConvertYCbCr420(&img.YCbCr, raster.GetVideoRange())
		for i, alpha := range img.A[:min(len(img.A), len(result.Pix)/4)] {
			result.Pix[4*i+3] = alpha
		}
		return result, nil
	default:
		return img, nil
	}
}
