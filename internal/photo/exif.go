package photo

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
)

// TIFF tags, which EXIF shares.
const (
	orientationTag = 0x0112
	tileWidthTag   = 0x0142
	tileLengthTag  = 0x0143
	subIFDsTag     = 0x014a
	dngVersionTag  = 0xc612
)

const exifPrefix = "Exif\x00\x00"

func newSection(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// readAt returns length bytes of file from offset, or nil if they cannot all be read.
func readAt(file io.ReaderAt, offset int64, length int) []byte {
	data := make([]byte, length)
	if readLength, _ := file.ReadAt(data, offset); readLength < length {
		return nil
	}
	return data
}

// findTIFFTag returns the value field of tag in the first directory of a TIFF structure, or 0.
// It reads no other tag, so invalid metadata elsewhere has no effect.
func findTIFFTag(tiff io.ReaderAt, tag uint16) int {
	const entryLength, shortType = 12, 3
	header := readAt(tiff, 0, 8)
	if header == nil {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if header[0] == 'I' {
		order = binary.LittleEndian
	}
	directoryOffset := int64(order.Uint32(header[4:]))
	entryCount := readAt(tiff, directoryOffset, 2)
	if entryCount == nil {
		return 0
	}
	for i := range int64(order.Uint16(entryCount)) {
		entry := readAt(tiff, directoryOffset+2+i*entryLength, entryLength)
		switch {
		case entry == nil:
			return 0
		case order.Uint16(entry) != tag:
		case order.Uint16(entry[2:]) == shortType:
			return int(order.Uint16(entry[8:]))
		default:
			return int(order.Uint32(entry[8:]))
		}
	}
	return 0
}

// readOrientations returns the orientation in exif, which may start with exifPrefix, in the form of
// decodePlan.orientations.
func readOrientations(exif *io.SectionReader) []int {
	if bytes.Equal(readAt(exif, 0, len(exifPrefix)), []byte(exifPrefix)) {
		exif = io.NewSectionReader(exif, int64(len(exifPrefix)), exif.Size())
	}
	return []int{findTIFFTag(exif, orientationTag)}
}

// applyOrientation returns src transformed as the EXIF orientation value specifies, or src itself if
// the value is not from 2 to 8.
func applyOrientation(src *image.RGBA, orientation int) *image.RGBA {
	if orientation < 2 || orientation > 8 {
		return src
	}
	// The byte offset in src of the first output pixel, and its increments along the output's axes.
	size, offset, stepX, stepY := src.Rect.Size(), 0, 4, src.Stride
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		offset, stepX = offset+(size.X-1)*stepX, -stepX
	}
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		offset, stepY = offset+(size.Y-1)*stepY, -stepY
	}
	if orientation >= 5 {
		size, stepX, stepY = image.Pt(size.Y, size.X), stepY, stepX
	}
	dst := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			copy(dst.Pix[y*dst.Stride+4*x:][:4], src.Pix[offset+x*stepX+y*stepY:][:4])
		}
	}
	return dst
}
