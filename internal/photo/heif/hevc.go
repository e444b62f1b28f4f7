package heif

import (
	"context"
	"fmt"
	"image"
	"slices"
)

// maxConfigBytes bounds an hvcC payload, whose parameter sets take about 100 bytes.
const maxConfigBytes = 4096

// Offsets in an hvcC payload.
const (
	chromaFormatOffset = 16
	bitDepthOffset     = 17
)

// hevcDecoder decodes tiles to 4:4:4 planes. libheif upsamples chroma in any case, and would
// subsample it again if the hvcC property declared another format.
type hevcDecoder struct {
	tileSize      image.Point
	maxDataLength int
	codedFormat   chromaFormat
	bitDepth      int
	memory        linearMemory
}

// newHEVCDecoder returns a decoder for tiles in the format that config, an hvcC payload, declares.
func newHEVCDecoder(tileSize image.Point, config []byte, maxDataLength int) (*hevcDecoder, error) {
	if err := validateConfig(config); err != nil {
		return nil, err
	}
	return &hevcDecoder{
		tileSize: tileSize, maxDataLength: maxDataLength,
		codedFormat: chromaFormat(config[chromaFormatOffset] & 3), bitDepth: 8 + int(config[bitDepthOffset]&7),
	}, nil
}

func (d *hevcDecoder) getSampleLength() int { return (d.bitDepth + 7) / 8 }

// getStride follows libheif, which allocates at least 64 samples a row and aligns rows to 16 bytes.
func (d *hevcDecoder) getStride() int { return (max(d.tileSize.X, 64)*d.getSampleLength() + 15) &^ 15 }

func (d *hevcDecoder) getPlaneLength() int { return d.getStride() * d.tileSize.Y }

// getMemoryCapacity allows for the module's own data, the copies of the planes, libde265's per-block
// metadata and the copies of the bitstream.
func (d *hevcDecoder) getMemoryCapacity() int {
	planeCount := [...]float64{chromaNone: 10, chroma420: 8.5, chroma422: 10, chroma444: 11}[d.codedFormat]
	return 4<<20 + int(planeCount*float64(d.getPlaneLength())) + 3*d.maxDataLength
}

func (d *hevcDecoder) estimateMemory() int64 {
	return int64(d.getMemoryCapacity() + d.maxDataLength)
}

func (d *hevcDecoder) decodeTile(ctx context.Context, config, data []byte) (*Tile, error) {
	if err := validateConfig(config); err != nil {
		return nil, err
	}
	config, data = slices.Clone(config), trimToFirstHEVCFrame(data)
	config[chromaFormatOffset] |= byte(chroma444)
	if d.memory.buffer == nil {
		d.memory.buffer = make([]byte, 0, d.getMemoryCapacity())
	}
	output, err := d.runLibheif(ctx, encodeSingleItemHeader(d.tileSize, config, len(data)), data)
	if err != nil && d.memory.isExhausted {
		return nil, fmt.Errorf("%w: HEVC needs over %d bytes", ErrLimitExceeded, cap(d.memory.buffer))
	}
	if err != nil {
		return nil, err
	}
	tile := &Tile{chromaFormat: chroma444, bitDepth: d.bitDepth, matrix: matrixBT601, isFullRange: true}
	for i := range tile.planes {
		tile.planes[i], tile.strides[i] = output[i*d.getPlaneLength():][:d.getPlaneLength()], d.getStride()
		if i > 0 && d.codedFormat != chroma444 {
			d.replaceBorder(tile.planes[i])
		}
	}
	return tile, nil
}

// replaceBorder overwrites the outermost samples of a chroma plane with their inner neighbors.
// The upsampler of libheif 1.18 reads them from the wrong positions, which would show as seams between tiles.
func (d *hevcDecoder) replaceBorder(plane []byte) {
	if min(d.tileSize.X, d.tileSize.Y) < 3 {
		return
	}
	replaceEnds := func(elements []byte, elementLength int) {
		lastOffset := len(elements) - elementLength
		copy(elements[:elementLength], elements[elementLength:])
		copy(elements[lastOffset:], elements[lastOffset-elementLength:])
	}
	for row := range slices.Chunk(plane, d.getStride()) {
		replaceEnds(row[:d.tileSize.X*d.getSampleLength()], d.getSampleLength())
	}
	replaceEnds(plane, d.getStride())
}

func validateConfig(config []byte) error {
	if len(config) <= bitDepthOffset || len(config) > maxConfigBytes {
		return fmt.Errorf("hevc: invalid hvcC property of %d bytes", len(config))
	}
	return nil
}

// trimToFirstHEVCFrame removes the second and later frames from a sequence of length-prefixed NAL
// units. libheif would decode them all in one call.
func trimToFirstHEVCFrame(data []byte) []byte {
	const firstNonSliceType, isFirstSlice = 32, 0x80
	hasFrame := false
	for units := (fieldReader{data: data}); len(units.data) > 0; {
		offset := len(data) - len(units.data)
		if unit := units.readBytes(units.readUint(4)); len(unit) > 2 && unit[0]>>1&63 < firstNonSliceType && unit[2]&isFirstSlice != 0 {
			if hasFrame {
				return data[:offset]
			}
			hasFrame = true
		}
	}
	return data
}

// encodeSingleItemHeader returns a HEIC file with one item, up to the start of its dataLength bytes of data.
func encodeSingleItemHeader(size image.Point, config []byte, dataLength int) []byte {
	versionAndFlags, one := make([]byte, 4), []byte{0, 1} // one is an item ID or a count
	encodeHeader := func(dataOffset int) []byte {
		return slices.Concat(
			encodeBox("ftyp", []byte("heic\x00\x00\x00\x00mif1heic")),
			encodeBox("meta", versionAndFlags,
				encodeBox("hdlr", make([]byte, 8), []byte("pict"), make([]byte, 13)),
				encodeBox("pitm", versionAndFlags, one),
				encodeBox("iinf", versionAndFlags, one, encodeBox("infe", []byte{2, 0, 0, 0}, one, []byte("\x00\x00hvc1\x00"))),
				encodeBox("iloc", versionAndFlags, []byte{0x44, 0}, one, one, []byte{0, 0}, one, encodeUint32(dataOffset), encodeUint32(dataLength)),
				encodeBox("iprp",
					encodeBox("ipco", encodeBox("hvcC", config), encodeBox("ispe", versionAndFlags, encodeUint32(size.X), encodeUint32(size.Y))),
					encodeBox("ipma", versionAndFlags, encodeUint32(1), one, []byte{2, 0x81, 2}))),
			encodeUint32(8+dataLength), []byte("mdat"))
	}
	return encodeHeader(len(encodeHeader(0)))
}
