package photo

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"runtime"
)

// JPEG markers (ITU-T T.81, table B.1).
const (
	markerSOF0  = 0xc0
	markerSOF2  = 0xc2
	markerRST0  = 0xd0
	markerRST7  = 0xd7
	markerSOI   = 0xd8
	markerEOI   = 0xd9
	markerSOS   = 0xda
	markerAPP1  = 0xe1
	markerAPP14 = 0xee
)

const (
	// maxScanCount bounds decoding time: a scan can have a few bytes and still visit every block.
	// Common encoders write at most 18.
	maxScanCount = 32
	// A truncated baseline image may lack 1/missingRowDivisor of its rows.
	missingRowDivisor = 50
)

// jpegLayout is the structure of a JPEG file, up to the end of its image data.
type jpegLayout struct {
	size               image.Point
	heightOffset       int64
	isProgressive      bool
	mcuSize            image.Point
	blocksPerMCU       int
	componentCount     int
	hasUnusualSampling bool // the sampling factors are not those of an image.YCbCrSubsampleRatio
	isRGB              bool
	orientations       []int
	// scanEndOffsets has the end offset of each scan. The last scan may be truncated.
	scanEndOffsets []int64
	// scannedComponents has the IDs of the components whose highest frequency is in a scan.
	scannedComponents map[byte]bool
}

func planJPEG(file *io.SectionReader) (decodePlan, error) {
	config, err := jpeg.DecodeConfig(newFileReader(file))
	if err != nil {
		return decodePlan{}, err
	}
	layout, err := parseJPEGLayout(file)
	if err != nil {
		return decodePlan{}, err
	}
	if layout.size != image.Pt(config.Width, config.Height) {
		return decodePlan{}, errors.New("jpeg: conflicting frame headers")
	}
	return decodePlan{size: layout.size, decoderBytes: layout.estimateMemory(), orientations: layout.orientations,
		decode: func(_ context.Context, c *canvas) error { return layout.decodeImage(file, c) }}, nil
}

func (l *jpegLayout) estimateMemory() int64 {
	mcuCount := int64(l.size.X/l.mcuSize.X+1) * int64(l.size.Y/l.mcuSize.Y+1)
	sampleCount := mcuCount * int64(l.blocksPerMCU) * 64
	memoryBytes := sampleCount
	if l.hasUnusualSampling { // every plane is stored at full resolution
		memoryBytes = mcuCount * countPixels(l.mcuSize) * int64(l.componentCount)
	}
	if l.isProgressive {
		memoryBytes += 4 * sampleCount // an int32 coefficient is kept for each sample
	}
	if l.isRGB || l.componentCount == 4 {
		memoryBytes += 4 * countPixels(l.size) // the planes are interleaved into a second image
	}
	return memoryBytes
}

// decodeImage decodes the scans and ignores whatever follows them. If the last scan is incomplete, a
// progressive image is decoded without it, and a baseline image without its last rows.
func (l *jpegLayout) decodeImage(file io.ReaderAt, c *canvas) error {
	scanCount := len(l.scanEndOffsets)
	img, err := l.decodeScans(file, scanCount, l.size.Y)
	if err != nil {
		runtime.GC() // frees the first attempt's image
		if !l.isProgressive {
			img, err = l.decodeScans(file, scanCount, (l.size.Y-1-l.size.Y/missingRowDivisor)/l.mcuSize.Y*l.mcuSize.Y)
		} else if scanCount > 1 {
			img, err = l.decodeScans(file, scanCount-1, l.size.Y)
		}
	}
	if err != nil {
		return err
	}
	readRow := newRowReader(img)
	c.addRegion(image.Rectangle{Max: l.size}, image.Point{}, func(start image.Point, rgba []byte) {
		readRow(image.Pt(start.X, min(start.Y, img.Bounds().Max.Y-1)), rgba) // missing rows repeat the last one
	})
	return nil
}

// decodeScans decodes the first scanCount scans, with height in place of the declared height.
func (l *jpegLayout) decodeScans(file io.ReaderAt, scanCount, height int) (image.Image, error) {
	afterHeight := l.heightOffset + 2
	return jpeg.Decode(io.MultiReader(
		io.NewSectionReader(file, 0, l.heightOffset),
		bytes.NewReader(binary.BigEndian.AppendUint16(nil, uint16(height))),
		io.NewSectionReader(file, afterHeight, l.scanEndOffsets[scanCount-1]-afterHeight),
		bytes.NewReader([]byte{0xff, markerEOI})))
}

// parseJPEGLayout reads segments up to the end of the file, an EOI marker or the first data that is not a segment.
func parseJPEGLayout(file *io.SectionReader) (*jpegLayout, error) {
	layout := &jpegLayout{scannedComponents: map[byte]bool{}}
	reader := markerReader{Reader: bufio.NewReaderSize(io.NewSectionReader(file, 2, file.Size()), 1<<16), offset: 2}
	for isInScan := false; ; {
		marker, markerOffset, err := reader.findMarker()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if isInScan {
			layout.scanEndOffsets = append(layout.scanEndOffsets, markerOffset)
		}
		isComplete := layout.hasScannedAllComponents() && !layout.isProgressive
		if err != nil || isComplete || marker < markerSOF0 || marker == markerSOI || marker == markerEOI {
			break
		}
		payload, ok := reader.readSegment()
		if !ok {
			break
		}
		if err := layout.parseSegment(marker, payload, reader.offset-int64(len(payload))); err != nil {
			return nil, err
		}
		isInScan = marker == markerSOS
	}
	if !layout.hasScannedAllComponents() {
		return nil, errors.New("jpeg: missing scans")
	}
	return layout, nil
}

func (l *jpegLayout) hasScannedAllComponents() bool {
	return l.componentCount > 0 && len(l.scannedComponents) >= l.componentCount
}

func (l *jpegLayout) parseSegment(marker byte, payload []byte, payloadOffset int64) error {
	switch {
	case marker <= markerSOF2 && l.componentCount == 0:
		l.isProgressive = marker == markerSOF2
		return l.parseFrameHeader(payload, payloadOffset)
	case marker == markerAPP1 && l.orientations == nil && bytes.HasPrefix(payload, []byte(exifPrefix)):
		l.orientations = readOrientations(newSection(payload))
	case marker == markerAPP14 && len(payload) >= 12 && string(payload[:5]) == "Adobe":
		l.isRGB = l.isRGB || payload[11] == 0 // no color transform
	case marker == markerSOS:
		if len(l.scanEndOffsets) == maxScanCount {
			return fmt.Errorf("%w: over %d scans", ErrTooComplex, maxScanCount)
		}
		// The payload is a count, two bytes for each component, the first and last frequency, and the precision.
		for i := 1; i < len(payload)-3 && (!l.isProgressive || payload[len(payload)-2] == 63); i += 2 {
			l.scannedComponents[payload[i]] = true
		}
	}
	return nil
}

func (l *jpegLayout) parseFrameHeader(payload []byte, payloadOffset int64) error {
	const componentsOffset, componentLength = 6, 3
	if len(payload) < componentsOffset+componentLength {
		return errors.New("jpeg: short frame header")
	}
	l.size = image.Pt(int(binary.BigEndian.Uint16(payload[3:])), int(binary.BigEndian.Uint16(payload[1:])))
	l.heightOffset, l.mcuSize = payloadOffset+1, image.Pt(8, 8)
	l.isRGB = l.isRGB || payload[componentsOffset] == 'R'
	for component := payload[componentsOffset:]; len(component) >= componentLength; component = component[componentLength:] {
		horizontalFactor, verticalFactor := int(component[1]>>4), int(component[1]&15)
		l.mcuSize = image.Pt(max(l.mcuSize.X, 8*horizontalFactor), max(l.mcuSize.Y, 8*verticalFactor))
		l.hasUnusualSampling = l.hasUnusualSampling || horizontalFactor == 3 || verticalFactor > 2 || l.componentCount > 0 && component[1] != 0x11
		l.blocksPerMCU += horizontalFactor * verticalFactor
		l.componentCount++
	}
	return nil
}

// markerReader tracks its offset in a JPEG file. Its buffer must fit a segment of 65535 bytes.
type markerReader struct {
	*bufio.Reader
	offset int64
}

// findMarker skips entropy-coded data, which includes restart markers, and returns the next marker and
// its offset. At the end of the file it returns io.EOF and the offset at which the data ends.
func (r *markerReader) findMarker() (marker byte, markerOffset int64, err error) {
	for {
		skipped, err := r.ReadSlice(0xff)
		r.offset += int64(len(skipped))
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return 0, r.offset, err
		}
		next, err := r.Peek(1)
		if err != nil {
			return 0, r.offset - 1, err
		}
		if marker = next[0]; marker != 0 && marker != 0xff && (marker < markerRST0 || marker > markerRST7) {
			r.readBytes(1)
			return marker, r.offset - 2, nil
		}
	}
}

// readSegment returns the payload that follows a marker, valid until the next read, or false if it is truncated.
func (r *markerReader) readSegment() ([]byte, bool) {
	header, ok := r.readBytes(2)
	if !ok {
		return nil, false
	}
	return r.readBytes(int(binary.BigEndian.Uint16(header)) - 2)
}

func (r *markerReader) readBytes(length int) ([]byte, bool) {
	data, err := r.Peek(length)
	discardedLength, _ := r.Discard(len(data))
	r.offset += int64(discardedLength)
	return data, err == nil
}
