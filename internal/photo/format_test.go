package photo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

// permuteColors returns the upright colors at the given indexes.
func permuteColors(indexes [4]int) quadrantColors {
	colors := newUprightColors()
	return quadrantColors{colors[indexes[0]], colors[indexes[1]], colors[indexes[2]], colors[indexes[3]]}
}

// newCompositedColors returns the colors that the transparent test pattern has on white.
func newCompositedColors() quadrantColors {
	colors := newUprightColors()
	colors[2] = color.RGBA{127, 127, 127, 255}
	return colors
}

func TestPrepareAppliesEveryEXIFOrientation(t *testing.T) {
	// For each orientation, the upright quadrant that each stored quadrant holds.
	storedIndexes := [][4]int{{0, 1, 2, 3}, {1, 0, 3, 2}, {3, 2, 1, 0}, {2, 3, 0, 1}, {0, 2, 1, 3}, {1, 3, 0, 2}, {3, 1, 2, 0}, {2, 0, 3, 1}}
	for _, format := range []struct {
		name    string
		encode  encoder
		addEXIF func(file, exif []byte) []byte
		order   binary.AppendByteOrder
	}{
		{"JPEG", encodeJPEG, addJPEGEXIF, binary.BigEndian},
		{"PNG", png.Encode, addPNGEXIF, binary.LittleEndian},
		{"WebP", encodeWebP, addWebPEXIF, binary.LittleEndian},
	} {
		for i, indexes := range storedIndexes {
			t.Run(fmt.Sprint(format.name, i+1), func(t *testing.T) {
				width, height := 160, 200
				if i >= 4 {
					width, height = height, width
				}
				file := encodeFile(t, format.encode, newQuadrantImage(width, height, permuteColors(indexes)))
				assertImage(t, prepareImage(t, format.addEXIF(file, encodeEXIF(format.order, uint16(i+1)))), 160, 200, newUprightColors())
			})
		}
	}
}

func TestPrepareIgnoresInvalidEXIF(t *testing.T) {
	file := encodeFile(t, encodeJPEG, newQuadrantImage(160, 200, newUprightColors()))
	for _, exif := range [][]byte{nil, []byte("II*\x00\xff\xff\xff\xff"), encodeEXIF(binary.BigEndian, 6)[:25], encodeEXIF(binary.BigEndian, 9)} {
		assertImage(t, prepareImage(t, addJPEGEXIF(file, exif)), 160, 200, newUprightColors())
	}
}

func TestPrepareDecodesEveryFormatAndRejectsItsTruncation(t *testing.T) {
	colors, composited := newUprightColors(), newCompositedColors()
	grays := quadrantColors{{40, 40, 40, 255}, colors[1], {150, 150, 150, 255}, colors[3]}
	transparent := quadrantColors{colors[0], {}, {0, 0, 0, 128}, colors[3]}
	bounds := image.Rect(0, 0, 320, 240)
	opaque := fillQuadrants(image.NewRGBA(bounds), colors)
	for name, c := range map[string]struct {
		encode   encoder
		img      image.Image
		expected quadrantColors
	}{
		"CMYK JPEG":  {encodeCMYKJPEG, opaque, colors},
		"gray JPEG":  {encodeJPEG, fillQuadrants(image.NewGray(bounds), grays), grays},
		"16-bit PNG": {png.Encode, fillQuadrants(image.NewNRGBA64(bounds), transparent), composited},
		"gray PNG":   {png.Encode, fillQuadrants(image.NewGray16(bounds), grays), grays},
		"alpha PNG":  {png.Encode, fillQuadrants(image.NewNRGBA(bounds), transparent), composited},
		"alpha WebP": {encodeWebP, fillQuadrants(image.NewNRGBA(bounds), transparent), composited},
		"BMP":        {bmp.Encode, opaque, colors},
		"TIFF":       {func(w io.Writer, img image.Image) error { return tiff.Encode(w, img, nil) }, opaque, colors},
		"GIF": {func(w io.Writer, img image.Image) error { return gif.Encode(w, img, nil) },
			fillQuadrants(image.NewPaletted(bounds, color.Palette{colors[0], colors[1], colors[2], colors[3]}), colors), colors},
	} {
		t.Run(name, func(t *testing.T) {
			file := encodeFile(t, c.encode, c.img)
			assertImage(t, prepareImage(t, file), 320, 240, c.expected)
			for _, length := range []int{14, len(file) / 2, len(file) * 9 / 10} {
				assertRejected(t, file[:length], ErrCorrupt)
			}
		})
	}
}

func TestPrepareDecodesEveryTestdataEncoding(t *testing.T) {
	opaque, composited := newUprightColors(), newCompositedColors()
	for name, expected := range map[string]quadrantColors{
		"10-bit.heic": opaque, "bt709-limited-444.heic": opaque, "alpha.heic": composited,
		"10-bit-bt709-limited.avif": opaque, "identity-matrix.avif": opaque, "grid.avif": opaque, "animated.avif": opaque, "alpha.avif": composited,
		"animated.webp": opaque, "animated-lossless.webp": opaque, "animated-alpha.webp": composited,
	} {
		t.Run(name, func(t *testing.T) {
			file := readFile(t, "testdata", name)
			assertImage(t, prepareImage(t, file), 320, 240, expected)
			assertRejected(t, file[:len(file)/4], ErrCorrupt)
		})
	}
	assertImage(t, prepareImage(t, readFile(t, "testdata", "odd-size.heic")), 321, 241, opaque)
}

func TestPrepareAcceptsJPEGWithInvalidEnding(t *testing.T) {
	colors := newUprightColors()
	for name, file := range map[string][]byte{
		"baseline":        encodeFile(t, encodeJPEG, newQuadrantImage(320, 240, colors)),
		"restart markers": readFile(t, "testdata", "restart-markers.jpg"),
		"progressive":     readFile(t, "testdata", "progressive.jpg"),
	} {
		t.Run(name, func(t *testing.T) {
			for missingLength := range 20 {
				assertImage(t, prepareImage(t, file[:len(file)-missingLength]), 320, 240, colors)
			}
			thumbnail := encodeFile(t, encodeJPEG, newQuadrantImage(16, 16, colors))
			for _, trailer := range [][]byte{[]byte("\x00\x00\x01\x0aImage_UTC_Data\xff\x02\xff\xc4\x00\x03SEFT"), thumbnail} {
				assertImage(t, prepareImage(t, slices.Concat(file, trailer)), 320, 240, colors)
				assertImage(t, prepareImage(t, slices.Concat(file[:len(file)-2], trailer)), 320, 240, colors)
			}
			assertRejected(t, file[:len(file)/2], ErrCorrupt)
		})
	}
}

func TestPrepareRejectsJPEGWithTooManyScans(t *testing.T) {
	file := readFile(t, "testdata", "progressive.jpg")
	lastScan := file[bytes.LastIndex(file, []byte{0xff, markerSOS}) : len(file)-2]
	assertRejected(t, slices.Concat(file[:len(file)-2], bytes.Repeat(lastScan, maxScanCount)), ErrTooComplex)
}

func TestPrepareAssemblesAndCropsHEIFGrid(t *testing.T) {
	for _, tileName := range []string{"tile.heic", "tile.avif"} {
		// The last column and row show only the first quadrant of their tiles.
		img := prepareImage(t, newHEIFGrid(t, tileName, 2048+200, 512+200).encode())
		assertImage(t, img, 1024, 324, permuteColors([4]int{0, 0, 0, 0}))
		for i := range 16 {
			column, row := i%8, i/8
			expected := newUprightColors()[row*2+column%2]
			if actual := img.At((column*256+128)*1024/2248, (row*256+128)*1024/2248); getColorDistance(actual, expected) > 6 {
				t.Errorf("%s: quadrant %d,%d = %v, expected %v", tileName, column, row, actual, expected)
			}
		}
	}
}

func TestPrepareAppliesHEIFTransformsOnce(t *testing.T) {
	rotateRight, mirror := encodeBox("irot", []byte{3}), encodeBox("imir", []byte{1})
	exif := encodeEXIF(binary.BigEndian, 6)
	for name, c := range map[string]struct {
		properties    [][]byte
		exif          []byte
		width, height int
		expected      [4]int
	}{
		"EXIF only":     {nil, exif, 400, 512, [4]int{2, 0, 3, 1}},
		"irot only":     {[][]byte{rotateRight}, nil, 400, 512, [4]int{2, 0, 3, 1}},
		"irot and EXIF": {[][]byte{rotateRight}, exif, 400, 512, [4]int{2, 0, 3, 1}},
		"imir":          {[][]byte{mirror}, nil, 512, 400, [4]int{1, 0, 3, 2}},
		"irot and imir": {[][]byte{rotateRight, mirror}, nil, 400, 512, [4]int{0, 2, 1, 3}},
		"clap":          {[][]byte{encodeBox("clap", encodeUints(4, 200, 1, 400, 1, 150, 1, 0, 1))}, nil, 200, 400, [4]int{1, 1, 3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			grid := newHEIFGrid(t, "tile.heic", 512, 400)
			grid.properties, grid.exif = c.properties, c.exif
			assertImage(t, prepareImage(t, grid.encode()), c.width, c.height, permuteColors(c.expected))
		})
	}
}

func TestPrepareRejectsHEIFBitstreamLargerThanDeclared(t *testing.T) {
	for tileName, expected := range map[string]Rejection{"12mp.heic": ErrTooComplex, "tile.avif": ErrCorrupt} {
		grid := newHEIFGrid(t, tileName, 200, 200)
		grid.tileSize = grid.size
		assertRejected(t, grid.encode(), expected)
	}
}

// FuzzPlanDecode calls the header parsers without runDecoder, which would hide a panic.
func FuzzPlanDecode(f *testing.F) {
	exif := encodeEXIF(binary.BigEndian, 6)
	img := newQuadrantImage(160, 160, newUprightColors())
	grid := newHEIFGrid(f, "tile.heic", 600, 600)
	grid.exif = exif
	f.Add(exif)
	f.Add(grid.encode())
	f.Add(addPNGEXIF(encodePNGHeader(200, 200), exif))
	f.Add(addJPEGEXIF(encodeFile(f, encodeJPEG, img), exif))
	f.Add(addWebPEXIF(encodeFile(f, encodeWebP, img), exif))
	paths, _ := filepath.Glob("testdata/*.*")
	for _, path := range paths {
		f.Add(readFile(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := planDecode(newSection(data))
		if err == nil && (min(plan.size.X, plan.size.Y) < minSide || plan.decoderBytes <= 0) {
			t.Errorf("accepted size %v with an estimate of %d bytes", plan.size, plan.decoderBytes)
		}
	})
}
