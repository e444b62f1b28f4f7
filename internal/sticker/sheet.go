// Package sticker cuts a model's sheet of figures into Telegram stickers. See docs/cutter.md.
package sticker

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	"golang.org/x/image/webp"

	"sticker-bot/internal/sticker/codec"
	"sticker-bot/internal/sticker/raster"
)

// The limits on decoded images. A model's 2K image has 4.2 megapixels and its 4K image about 17.
const (
	minSheetSide  = 64
	maxSide       = 8192
	maxMegapixels = 18
	// maxCostlyMegapixels applies to the encodings whose decoders need up to 28 bytes per pixel.
	maxCostlyMegapixels = 5
)

// maxStickerBytes is Telegram's limit for a static sticker.
const maxStickerBytes = 512 << 10

// Sheet is a decoded image of several figures. It is safe for concurrent use.
type Sheet struct{ pixels *image.NRGBA }

// DecodeSheet decodes a PNG, JPEG or WebP image. Its error wraps ErrUncuttable.
func DecodeSheet(data []byte) (*Sheet, error) {
	pixels, err := decodeImage(data, minSheetSide)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUncuttable, err)
	}
	return &Sheet{pixels}, nil
}

// Decode decodes a sticker. Unlike golang.org/x/image/webp, it converts the colors from WebP's limited range.
func Decode(webp []byte) (*image.NRGBA, error) { return decodeImage(webp, 1) }

// Encode returns img as a lossy WebP with exact alpha, within Telegram's size limit. Its width and height must be even.
func Encode(img *image.NRGBA) ([]byte, error) { return codec.Encode(img, maxStickerBytes) }

// decodeImage checks the dimensions in data's header against minSide and the limits above, and then decodes it.
func decodeImage(data []byte, minSide int) (*image.NRGBA, error) {
	var decodeConfig func(io.Reader) (image.Config, error)
	var decode func(io.Reader) (image.Image, error)
	contentType := http.DetectContentType(data)
	switch contentType {
	case "image/png":
		decodeConfig, decode = png.DecodeConfig, png.Decode
	case "image/jpeg":
		decodeConfig, decode = jpeg.DecodeConfig, jpeg.Decode
	case "image/webp":
		decodeConfig, decode = webp.DecodeConfig, codec.Decode
	default:
		return nil, errors.New("the file is not a PNG, JPEG or WebP image")
	}
	config, err := decodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the image is corrupt: %w", err)
	}
	width, height, megapixelLimit := config.Width, config.Height, maxMegapixels
	if isCostlyEncoding(contentType, data, config) {
		megapixelLimit = maxCostlyMegapixels
	}
	if min(width, height) < minSide {
		return nil, fmt.Errorf("the %dx%d image is too small: the minimum side is %d px", width, height, minSide)
	}
	if max(width, height) > maxSide || width*height > megapixelLimit*1e6 {
		return nil, fmt.Errorf("the %dx%d image is too large: the limits for its encoding are %d px a side and %d megapixels",
			width, height, maxSide, megapixelLimit)
	}
	img, err := decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the image is corrupt: %w", err)
	}
	return convertToNRGBA(img), nil
}

// isCostlyEncoding reports whether data, whose header is valid, is a 16-bit or interlaced PNG, a JPEG that is
// progressive or not YCbCr, or a WebP.
func isCostlyEncoding(contentType string, data []byte, config image.Config) bool {
	const pngBitDepthOffset, pngInterlaceOffset = 24, 28
	switch contentType {
	case "image/png":
		return data[pngBitDepthOffset] == 16 || data[pngInterlaceOffset] != 0
	case "image/jpeg":
		return config.ColorModel != color.YCbCrModel || hasProgressiveFrame(data)
	default:
		return true
	}
}

// hasProgressiveFrame reports whether data contains the SOF2 header of an 8-bit, three-component JPEG.
func hasProgressiveFrame(data []byte) bool {
	return bytes.Contains(data, []byte("\xff\xc2\x00\x11\x08"))
}

// convertToNRGBA converts a decoder's result, in which an *image.RGBA is always opaque.
func convertToNRGBA(img image.Image) *image.NRGBA {
	switch img := img.(type) {
	case *image.NRGBA:
		return img
	case *image.RGBA:
		return (*image.NRGBA)(img)
	case *image.YCbCr:
		if img.SubsampleRatio == image.YCbCrSubsampleRatio420 {
			return raster.ConvertYCbCr420(img, raster.GetFullRange())
		}
		result := image.NewRGBA(img.Rect) // image/draw has a fast path to RGBA only
		draw.Draw(result, result.Rect, img, image.Point{}, draw.Src)
		return (*image.NRGBA)(result)
	default:
		result := image.NewNRGBA(img.Bounds())
		draw.Draw(result, result.Rect, img, image.Point{}, draw.Src)
		return result
	}
}
