package sticker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"sticker-bot/internal/sticker/raster"
)

const (
	previewSide = stickerSide / 2
	// labelHeight is the height of the band above each preview that holds its number.
	labelHeight = 32
	reviewGray  = 144
)

// ComposeReviewImage returns a JPEG that shows stickers in a square grid on gray, 256 px each, with
// a number from 1 above each, in slice order. Stickers that did not come from Cut are decoded first.
func ComposeReviewImage(stickers []Sticker) ([]byte, error) {
	if len(stickers) == 0 {
		return nil, errors.New("compose review image: no stickers")
	}
	face, err := newLabelFace()
	if err != nil {
		return nil, fmt.Errorf("compose review image: %w", err)
	}
	const cellHeight = labelHeight + previewSide
	columnCount := int(math.Ceil(math.Sqrt(float64(len(stickers)))))
	rowCount := (len(stickers) + columnCount - 1) / columnCount
	canvas := newGrayImage(columnCount*previewSide, rowCount*cellHeight)
	labels := font.Drawer{Dst: &image.Gray{Pix: canvas.Y, Stride: canvas.YStride, Rect: canvas.Rect}, Src: image.Black, Face: face}
	for i, sticker := range stickers {
		preview, err := sticker.loadPreview()
		if err != nil {
			return nil, fmt.Errorf("compose review image: sticker %d: %w", i+1, err)
		}
		left, top := i%columnCount*previewSide, i/columnCount*cellHeight+labelHeight
		for y := range previewSide {
			copy(canvas.Y[canvas.YOffset(left, top+y):], preview.Y[y*preview.YStride:][:previewSide])
			copy(canvas.Cb[canvas.COffset(left, top+y):], preview.Cb[y/2*preview.CStride:][:previewSide/2])
			copy(canvas.Cr[canvas.COffset(left, top+y):], preview.Cr[y/2*preview.CStride:][:previewSide/2])
		}
		labels.Dot = fixed.P(left+12, top+2)
		labels.DrawString(strconv.Itoa(i + 1))
	}
	var output bytes.Buffer
	if err := jpeg.Encode(&output, canvas, &jpeg.Options{Quality: 80}); err != nil {
		return nil, fmt.Errorf("compose review image: %w", err)
	}
	return output.Bytes(), nil
}

func newLabelFace() (font.Face, error) {
	bold, err := opentype.Parse(gobold.TTF)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(bold, &opentype.FaceOptions{Size: labelHeight + 4, DPI: 72})
}

func (s Sticker) loadPreview() (*image.YCbCr, error) {
	if s.preview != nil {
		return s.preview, nil
	}
	img, err := Decode(s.WebP)
	if err != nil {
		return nil, err
	}
	if img.Rect.Size() != image.Pt(stickerSide, stickerSide) {
		return nil, fmt.Errorf("size is %v, expected %d px square", img.Rect.Size(), stickerSide)
	}
	return renderPreview(img), nil
}

// renderPreview halves sticker and composites it on reviewGray. Each 2x2 block takes the alpha of one pixel.
func renderPreview(sticker *image.NRGBA) *image.YCbCr {
	preview := newGrayImage(previewSide, previewSide)
	for y := range previewSide {
		upperRow, lowerRow := sticker.Pix[2*y*sticker.Stride:], sticker.Pix[(2*y+1)*sticker.Stride:]
		for x := range previewSide {
			upper, lower := upperRow[8*x:8*x+8], lowerRow[8*x:8*x+8]
			if upper[3] == 0 {
				continue
			}
			// The mean of the block's diagonal, in each byte.
			first, second := binary.LittleEndian.Uint32(upper), binary.LittleEndian.Uint32(lower[4:])
			pixel := raster.CompositeOnGray(first&second+(first^second)>>1&0x7f7f7f7f, upper[3], reviewGray)
			red, green, blue := uint8(pixel), uint8(pixel>>8), uint8(pixel>>16)
			preview.Y[y*previewSide+x] = uint8((77*uint(red) + 150*uint(green) + 29*uint(blue)) >> 8)
			if (x|y)&1 == 0 {
				_, preview.Cb[y/2*preview.CStride+x/2], preview.Cr[y/2*preview.CStride+x/2] = color.RGBToYCbCr(red, green, blue)
			}
		}
	}
	return preview
}

func newGrayImage(width, height int) *image.YCbCr {
	img := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	raster.FillSlice(img.Y, reviewGray)
	raster.FillSlice(img.Cb, 128)
	raster.FillSlice(img.Cr, 128)
	return img
}
