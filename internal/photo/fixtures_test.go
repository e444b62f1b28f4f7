package photo

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gen2brain/webp"
)

// quadrantColors holds the colors of a test image's quadrants, in row-major order.
type quadrantColors [4]color.RGBA

func newUprightColors() quadrantColors {
	return quadrantColors{{220, 30, 30, 255}, {255, 255, 255, 255}, {30, 30, 220, 255}, {0, 0, 0, 255}}
}

func fillQuadrants(img draw.Image, c quadrantColors) draw.Image {
	quadrantSize := img.Bounds().Size().Div(2)
	for i, fillColor := range c {
		region := img.Bounds().Add(image.Pt(i%2*quadrantSize.X, i/2*quadrantSize.Y))
		draw.Draw(img, region, image.NewUniform(fillColor), image.Point{}, draw.Src)
	}
	return img
}

func newQuadrantImage(width, height int, c quadrantColors) image.Image {
	return fillQuadrants(image.NewRGBA(image.Rect(0, 0, width, height)), c)
}

type encoder func(io.Writer, image.Image) error

func encodeJPEG(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, nil) }
func encodeWebP(w io.Writer, img image.Image) error {
	return webp.Encode(w, img, webp.Options{Quality: 90})
}

func encodeFile(t testing.TB, encode encoder, img image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := encode(&file, img); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// encodeEXIF returns an empty tag, which strict readers reject, followed by the orientation tag.
func encodeEXIF(order binary.AppendByteOrder, orientation uint16) []byte {
	exif := order.AppendUint16(nil, 42)
	exif = order.AppendUint32(append(map[byte][]byte{0: []byte("MM"), 42: []byte("II")}[exif[0]], exif...), 8)
	exif = order.AppendUint16(exif, 2)
	for _, tag := range [][4]uint16{{0x010e, 2, 0, 0}, {0x0112, 3, 1, orientation}} {
		exif = order.AppendUint32(order.AppendUint16(order.AppendUint16(exif, tag[0]), tag[1]), uint32(tag[2]))
		exif = append(order.AppendUint16(exif, tag[3]), 0, 0)
	}
	return append(exif, 0, 0, 0, 0)
}

func encodeJPEGSegment(marker byte, parts ...[]byte) []byte {
	content := slices.Concat(parts...)
	return append(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(content)+2)), content...)
}

func addJPEGEXIF(file, exif []byte) []byte {
	return slices.Concat(file[:2], encodeJPEGSegment(0xe1, []byte("Exif\x00\x00"), exif), file[2:])
}

func encodePNGChunk(name string, content []byte) []byte {
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(content))), []byte(name), content)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

func addPNGEXIF(file, exif []byte) []byte {
	return slices.Concat(file[:33], encodePNGChunk("eXIf", exif), file[33:])
}

// encodePNGHeader returns a PNG file that has a size and no pixel data.
func encodePNGHeader(width, height uint32) []byte {
	header := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, width), height), 8, 2, 0, 0, 0)
	return append([]byte("\x89PNG\r\n\x1a\n"), encodePNGChunk("IHDR", header)...)
}

func addWebPEXIF(file, exif []byte) []byte {
	encodeChunk := func(name string, content []byte) []byte {
		return append(binary.LittleEndian.AppendUint32([]byte(name), uint32(len(content))), content...)
	}
	encodeDimension := func(offset int) []byte {
		return append(binary.LittleEndian.AppendUint16(nil, binary.LittleEndian.Uint16(file[offset:])-1), 0)
	}
	extended := encodeChunk("VP8X", slices.Concat([]byte{8, 0, 0, 0}, encodeDimension(26), encodeDimension(28)))
	return encodeChunk("RIFF", slices.Concat([]byte("WEBP"), extended, file[12:], encodeChunk("EXIF", exif)))
}

// encodeCMYKJPEG writes Adobe's four inverted channels, which image/jpeg cannot, with one color per 8x8 block.
func encodeCMYKJPEG(w io.Writer, img image.Image) error {
	size := img.Bounds().Size()
	var stream []byte // one bit per element
	writeBits := func(value, width int) {
		for i := width - 1; i >= 0; i-- {
			stream = append(stream, byte(value>>i&1))
		}
	}
	var previous [4]int
	for block := range size.X * size.Y / 64 {
		c := color.CMYKModel.Convert(img.At(block%(size.X/8)*8, block/(size.X/8)*8)).(color.CMYK)
		for i, level := range []uint8{c.C, c.M, c.Y, c.K} {
			difference := 127 - int(level) - previous[i]
			previous[i] += difference
			width := bits.Len(uint(max(difference, -difference)))
			writeBits(width, 4)
			writeBits(difference+min(max(difference, -1), 0), width)
			writeBits(0, 1) // end of block
		}
	}
	scan := make([]byte, len(stream)/8+1)
	for i, bit := range stream {
		scan[i/8] |= bit << (7 - i%8)
	}
	_, err := w.Write(slices.Concat([]byte{0xff, 0xd8},
		encodeJPEGSegment(0xee, []byte("Adobe\x00\x64\x00\x00\x00\x00\x00")),
		encodeJPEGSegment(0xdb, []byte{0}, bytes.Repeat([]byte{8}, 64)),
		encodeJPEGSegment(0xc0, []byte{8, byte(size.Y >> 8), byte(size.Y), byte(size.X >> 8), byte(size.X), 4, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0, 4, 0x11, 0}),
		encodeJPEGSegment(0xc4, []byte{0, 0, 0, 0, 9}, make([]byte, 12), []byte{0, 1, 2, 3, 4, 5, 6, 7, 8}),
		encodeJPEGSegment(0xc4, []byte{0x10, 1}, make([]byte, 16)),
		encodeJPEGSegment(0xda, []byte{4, 1, 0, 2, 0, 3, 0, 4, 0, 0, 63, 0}),
		bytes.ReplaceAll(scan, []byte{0xff}, []byte{0xff, 0}), []byte{0xff, 0xd9}))
	return err
}

func readFile(t testing.TB, pathElements ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(pathElements...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeTempFile(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "original")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// encodeFlatJPEG returns a gray JPEG with samplingFactors for its luma, without allocating its pixels.
// Each block takes two zero bits: a DC difference of 0 and an end of block.
func encodeFlatJPEG(frameMarker byte, width, height int, samplingFactors byte) []byte {
	return slices.Concat([]byte{0xff, markerSOI},
		encodeJPEGSegment(0xdb, []byte{0}, bytes.Repeat([]byte{8}, 64)),
		encodeJPEGSegment(frameMarker, []byte{8}, encodeUints(2, height, width), []byte{3, 1, samplingFactors, 0, 2, 0x11, 0, 3, 0x11, 0}),
		encodeJPEGSegment(0xc4, []byte{0, 1}, make([]byte, 16)),
		encodeJPEGSegment(0xc4, []byte{0x10, 1}, make([]byte, 16)),
		encodeJPEGSegment(markerSOS, []byte{3, 1, 0, 2, 0, 3, 0, 0, 63, 0}),
		make([]byte, width*height/64), []byte{0xff, markerEOI})
}

// encodeUints returns values as big-endian integers of length bytes each.
func encodeUints(length int, values ...int) []byte {
	var data []byte
	for _, value := range values {
		data = append(data, binary.BigEndian.AppendUint64(nil, uint64(value))[8-length:]...)
	}
	return data
}
