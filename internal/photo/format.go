package photo

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io"
	"slices"
	"strings"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"sticker-bot/internal/photo/heif"
)

// maxChunkCount bounds the search for metadata in a PNG or WebP file.
const maxChunkCount = 10_000

// planByFormat selects the format from the first bytes of file. It does not use image.Decode, whose
// set of formats depends on what other packages import. Only the first frame of an animation is decoded.
func planByFormat(file *io.SectionReader) (decodePlan, error) {
	var buffer [64]byte
	length, err := file.ReadAt(buffer[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return decodePlan{}, err
	}
	header := string(buffer[:length])
	hasSignature := func(offset int, signatures ...string) bool {
		return slices.ContainsFunc(signatures, func(s string) bool { return strings.HasPrefix(header[min(offset, length):], s) })
	}
	hasBrand := func(brands ...string) bool {
		return hasSignature(4, "ftyp") && slices.ContainsFunc(brands, func(s string) bool { return strings.Contains(header, s) })
	}
	switch {
	case hasSignature(0, "\xff\xd8\xff"):
		return planJPEG(file)
	case hasSignature(0, "\x89PNG\r\n\x1a\n"):
		return planPNG(file)
	case hasSignature(0, "RIFF") && hasSignature(8, "WEBP"):
		return planWebP(file)
	case hasBrand("heic", "heix", "avif", "avis", "mif1"):
		return planHEIF(file)
	case hasSignature(0, "GIF87a", "GIF89a"):
		return planWholeImage(file, gif.DecodeConfig, gif.Decode, 2) // deinterlacing makes a copy
	case hasSignature(0, "BM") && hasSignature(6, "\x00\x00\x00\x00"):
		return planWholeImage(file, bmp.DecodeConfig, bmp.Decode, 1)
	// RAW files of Olympus, Panasonic, Fujifilm, Sigma, Minolta and Canon. planTIFF recognizes the others.
	case hasSignature(0, "IIRO", "IIRS", "MMOR", "IIU\x00", "FUJIFILMCCD-RAW", "FOVb", "\x00MRM"),
		hasSignature(6, "HEAPCCDR"), hasSignature(0, "II*\x00") && hasSignature(8, "CR\x02"), hasBrand("crx "):
		return decodePlan{}, ErrUnsupported
	case hasSignature(0, "II*\x00", "MM\x00*"):
		return planTIFF(file)
	}
	return decodePlan{}, ErrNotImage
}

// newFileReader returns a buffered reader of all of file that also supports random access.
func newFileReader(file *io.SectionReader) io.Reader {
	return struct {
		*bufio.Reader
		io.ReaderAt
	}{bufio.NewReader(io.NewSectionReader(file, 0, file.Size())), file}
}

// planWholeImage plans for a decoder that holds up to copyCount copies of the whole image.
func planWholeImage(file *io.SectionReader, decodeConfig func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error), copyCount int64) (decodePlan, error) {
	config, err := decodeConfig(newFileReader(file))
	if err != nil {
		return decodePlan{}, err
	}
	// A gray PNG with a transparent color is decoded to four channels, which config does not report.
	bytesPerPixel := int64(4)
	if _, isPaletted := config.ColorModel.(color.Palette); isPaletted {
		bytesPerPixel = 1
	} else if slices.Contains([]color.Model{color.Gray16Model, color.RGBA64Model, color.NRGBA64Model}, config.ColorModel) {
		bytesPerPixel = 8
	}
	size := image.Pt(config.Width, config.Height)
	return decodePlan{size: size, decoderBytes: countPixels(size) * bytesPerPixel * copyCount, decode: func(_ context.Context, c *canvas) error {
		img, err := decode(newFileReader(file))
		if err == nil {
			c.addImage(img, image.Point{})
		}
		return err
	}}, nil
}

func planPNG(file *io.SectionReader) (decodePlan, error) {
	const signatureLength, interlaceOffset, chunkOverhead = 8, 28, 12
	copyCount := int64(1)
	if bytes.Equal(readAt(file, interlaceOffset, 1), []byte{1}) {
		copyCount = 2
	}
	plan, err := planWholeImage(file, png.DecodeConfig, png.Decode, copyCount)
	offset := int64(signatureLength)
	for range maxChunkCount {
		header := readAt(file, offset, 8)
		if header == nil {
			break
		}
		length := int64(binary.BigEndian.Uint32(header))
		if string(header[4:]) == "eXIf" {
			plan.orientations = readOrientations(io.NewSectionReader(file, offset+8, length))
			break
		}
		offset += chunkOverhead + length
	}
	return plan, err
}

func planTIFF(file *io.SectionReader) (decodePlan, error) {
	// The first directory of a DNG, NEF or ARW file is only a thumbnail.
	if findTIFFTag(file, dngVersionTag) != 0 || findTIFFTag(file, subIFDsTag) != 0 {
		return decodePlan{}, ErrUnsupported
	}
	// A strip can be the whole image, and is decompressed into a buffer that grows by doubling.
	const bufferCopyCount, maxBytesPerPixel, maxTileSide = 3, 8, 1 << 16
	plan, err := planWholeImage(file, tiff.DecodeConfig, tiff.Decode, 1+bufferCopyCount)
	tileSize := image.Pt(min(findTIFFTag(file, tileWidthTag), maxTileSide), min(findTIFFTag(file, tileLengthTag), maxTileSide))
	plan.decoderBytes += countPixels(tileSize) * maxBytesPerPixel * bufferCopyCount
	plan.orientations = readOrientations(file)
	plan.isSlow = true
	return plan, err
}

func planHEIF(file *io.SectionReader) (decodePlan, error) {
	parsed, err := heif.Parse(file)
	if err != nil {
		return decodePlan{}, err
	}
	if countPixels(parsed.Color.Size()) > maxPixelCount { // cropping does not reduce the work
		return decodePlan{}, ErrTooLarge
	}
	plan := decodePlan{size: parsed.Crop.Size(), decoderBytes: parsed.Color.EstimateMemory(), isSlow: true, orientations: parsed.Orientations}
	// If the container has a rotation, the EXIF orientation only repeats it.
	if len(plan.orientations) == 0 {
		plan.orientations = readOrientations(newSection(parsed.EXIF))
	}
	hasAlpha := parsed.Alpha != nil && parsed.Alpha.Size() == parsed.Color.Size()
	if hasAlpha {
		plan.decoderBytes += parsed.Alpha.EstimateMemory() + estimateCanvasMemory(plan.size)
	}
	decodeLayer := func(ctx context.Context, layer *heif.Layer, c *canvas) error {
		return layer.Decode(ctx, func(tile *heif.Tile) { c.addRegion(tile.Bounds, parsed.Crop.Min.Mul(-1), tile.ReadRow) })
	}
	plan.decode = func(ctx context.Context, c *canvas) error {
		if err := decodeLayer(ctx, parsed.Color, c); err != nil || !hasAlpha {
			return err
		}
		alpha := newCanvas(c.sourceSize)
		err := decodeLayer(ctx, parsed.Alpha, alpha)
		c.applyAlpha(alpha)
		return err
	}
	return plan, nil
}
