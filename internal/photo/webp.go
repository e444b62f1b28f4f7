package photo

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"iter"
	"slices"

	"golang.org/x/image/webp"

	"sticker-bot/internal/sticker/codec"
)

const (
	riffHeaderLength  = 12
	chunkHeaderLength = 8
	frameHeaderLength = 16 // of an ANMF chunk: x, y, width, height and duration as 24 bits each, and flags

	// maxLosslessWebPBytes limits the pixel buffers of a file with lossless data. It is below
	// maxDecodeBytes because the Huffman trees, whose number no header gives, can take 160 MB more.
	maxLosslessWebPBytes = 48 << 20
)

// planWebP plans for a still image or for the first frame of an animation, which package webp cannot read in place.
func planWebP(file *io.SectionReader) (decodePlan, error) {
	config, err := webp.DecodeConfig(newFileReader(file))
	if err != nil {
		return decodePlan{}, err
	}
	plan := decodePlan{size: image.Pt(config.Width, config.Height)}
	var frame *io.SectionReader
	var frameHeader []byte
	for name, chunk := range readRIFFChunks(file, riffHeaderLength) {
		switch {
		case name == "EXIF":
			plan.orientations = readOrientations(chunk)
		case name == "ANMF" && frame == nil:
			frame, frameHeader = chunk, readAt(chunk, 0, frameHeaderLength)
		}
	}
	chunks, bounds := readRIFFChunks(file, riffHeaderLength), image.Rectangle{Max: plan.size}
	if frameHeader != nil {
		readField := func(offset int) int { return int(binary.LittleEndian.Uint32(frameHeader[offset:]) & 0xffffff) }
		frameBounds := image.Rect(0, 0, readField(6)+1, readField(9)+1).Add(image.Pt(readField(0), readField(3)).Mul(2))
		if !frameBounds.In(bounds) {
			return plan, errors.New("webp: the first frame is outside the canvas")
		}
		chunks, bounds = readRIFFChunks(frame, frameHeaderLength), frameBounds
	}

	// Lossy data is read into memory and decoded to 4:2:0 planes, which are converted to NRGBA.
	// Lossless data, which includes an alpha plane, can need a second NRGBA image for a transform.
	bytesPerPixel, hasAlphaChunk, isLossless := int64(6), false, false
	for name := range chunks {
		switch name {
		case "ALPH":
			bytesPerPixel, hasAlphaChunk, isLossless = 13, true, true
		case "VP8L":
			bytesPerPixel, isLossless = max(bytesPerPixel, 8), true
		}
	}
	pixelBytes := countPixels(bounds.Size()) * bytesPerPixel
	if isLossless && pixelBytes > maxLosslessWebPBytes {
		return plan, fmt.Errorf("%w: its lossless pixels need %d MB, and the limit is %d MB", ErrTooComplex, pixelBytes>>20, maxLosslessWebPBytes>>20)
	}
	plan.decoderBytes, plan.isSlow = pixelBytes+file.Size(), isLossless
	plan.decode = func(_ context.Context, c *canvas) error {
		if frameHeader == nil {
			return decodeWebP(c, newFileReader(file), bounds.Min)
		}
		return decodeWebP(c, newStillWebPReader(frame, frameHeader, hasAlphaChunk), bounds.Min)
	}
	return plan, nil
}

func decodeWebP(c *canvas, file io.Reader, offset image.Point) error {
	img, err := codec.Decode(file)
	if err == nil {
		c.addImage(img, offset)
	}
	return err
}

// newStillWebPReader returns a WebP file whose image is frame, the payload of an ANMF chunk.
func newStillWebPReader(frame *io.SectionReader, frameHeader []byte, hasAlphaChunk bool) io.Reader {
	flags := make([]byte, 4)
	if hasAlphaChunk {
		flags[0] = 0x10
	}
	header := slices.Concat([]byte("WEBPVP8X\x0a\x00\x00\x00"), flags, frameHeader[6:12])
	chunks := io.NewSectionReader(frame, frameHeaderLength, frame.Size()-frameHeaderLength)
	riffHeader := binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(header))+uint32(chunks.Size()))
	return io.MultiReader(bytes.NewReader(append(riffHeader, header...)), newFileReader(chunks))
}

// readRIFFChunks yields the name and payload of each chunk of parent from startOffset.
func readRIFFChunks(parent *io.SectionReader, startOffset int64) iter.Seq2[string, *io.SectionReader] {
	return func(yield func(string, *io.SectionReader) bool) {
		offset := startOffset
		for range maxChunkCount {
			header := readAt(parent, offset, chunkHeaderLength)
			if header == nil {
				return
			}
			length := int64(binary.LittleEndian.Uint32(header[4:]))
			if !yield(string(header[:4]), io.NewSectionReader(parent, offset+chunkHeaderLength, length)) {
				return
			}
			offset += chunkHeaderLength + length + length%2
		}
	}
}
