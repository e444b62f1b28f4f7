package heif

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"github.com/gen2brain/gav1d/av1"
)

type av1Decoder struct {
	tileSize      image.Point
	maxDataLength int
	decoder       av1.Decoder
	frame         *av1.Picture // the result of the previous call to decodeTile
}

// getMaxPixelCount allows for an encoder that pads a frame to whole superblocks.
func (d *av1Decoder) getMaxPixelCount() int { return (d.tileSize.X + 128) * (d.tileSize.Y + 128) }

// estimateMemory assumes 4:4:4 at 12 bits, because the container's av1C property does not bind the bitstream.
func (d *av1Decoder) estimateMemory() int64 {
	const bytesPerPixel = 7
	return int64(d.getMaxPixelCount())*bytesPerPixel + int64(d.maxDataLength)
}

func (d *av1Decoder) decodeTile(_ context.Context, _, data []byte) (*Tile, error) {
	if d.frame != nil {
		d.frame.Release()
		d.decoder.Flush()
	}
	d.decoder.Threads, d.decoder.FrameThreads = 1, 1 // a panic stays on the caller's goroutine
	d.decoder.FrameSizeLimit, d.decoder.SkipFilmGrain = d.getMaxPixelCount(), true
	frames, err := d.decoder.DecodeOBUs(trimToFirstAV1Frame(data))
	if err != nil {
		return nil, err
	}
	if len(frames) == 0 {
		return nil, errors.New("av1: no frame")
	}
	p := frames[0]
	d.frame = p
	if p.Width < d.tileSize.X || p.Height < d.tileSize.Y {
		return nil, fmt.Errorf("av1: a frame of %dx%d is smaller than its declared size %v", p.Width, p.Height, d.tileSize)
	}
	format := map[int]chromaFormat{av1.LayoutI420: chroma420, av1.LayoutI422: chroma422, av1.LayoutI444: chroma444}[p.Layout]
	return &Tile{planes: p.Data, strides: p.Stride, bitDepth: p.BitDepth, chromaFormat: format, matrix: p.MatrixCoeffs, isFullRange: p.FullRange}, nil
}

// trimToFirstAV1Frame removes the second and later frames from a sequence of OBUs. The decoder would
// allocate a buffer for each.
func trimToFirstAV1Frame(data []byte) []byte {
	const frameHeaderType, frameType, hasExtension, hasSize = 3, 6, 4, 2
	hasFrame := false
	for offset := 0; offset < len(data); {
		header := data[offset]
		if obuType := header >> 3 & 15; obuType == frameHeaderType || obuType == frameType {
			if hasFrame {
				return data[:offset]
			}
			hasFrame = true
		}
		if header&hasSize == 0 { // the OBU extends to the end
			break
		}
		sizeOffset := min(offset+1+int(header&hasExtension)/hasExtension, len(data))
		size, sizeLength := binary.Uvarint(data[sizeOffset:])
		if sizeLength <= 0 || size > uint64(len(data)) {
			return data[:offset]
		}
		offset = sizeOffset + sizeLength + int(size)
	}
	return data
}
