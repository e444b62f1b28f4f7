package photo

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// prepareImage prepares file and asserts that the result has no metadata, which would precede the tables.
func prepareImage(t *testing.T, file []byte) image.Image {
	t.Helper()
	prepared, err := NewPreparer().Prepare(t.Context(), writeTempFile(t, file), nil)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.HasPrefix(prepared, []byte("\xff\xd8\xff\xdb")) || bytes.Contains(prepared, []byte("Exif\x00")) {
		t.Error("the result has metadata")
	}
	img, err := jpeg.Decode(bytes.NewReader(prepared))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func assertRejected(t *testing.T, file []byte, expected Rejection) {
	t.Helper()
	_, err := NewPreparer().Prepare(t.Context(), writeTempFile(t, file), nil)
	if actual, _ := errors.AsType[Rejection](err); actual != expected {
		t.Errorf("file of %d bytes: error = %v, expected %v", len(file), err, expected)
	}
}

func getColorDistance(a, b color.Color) int {
	x, y := color.RGBAModel.Convert(a).(color.RGBA), color.RGBAModel.Convert(b).(color.RGBA)
	subtract := func(p, q uint8) uint8 { return max(p, q) - min(p, q) }
	return int(max(subtract(x.R, y.R), subtract(x.G, y.G), subtract(x.B, y.B)))
}

// assertImage asserts the size of img and the colors of its four corner pixels.
func assertImage(t *testing.T, img image.Image, width, height int, expected quadrantColors) {
	t.Helper()
	if actual := img.Bounds().Size(); actual != image.Pt(width, height) {
		t.Fatalf("size = %v, expected %dx%d", actual, width, height)
	}
	for i, expectedColor := range expected {
		if actual := img.At(i%2*(width-1), i/2*(height-1)); getColorDistance(actual, expectedColor) > 6 {
			t.Errorf("corner %d = %v, expected %v", i, color.RGBAModel.Convert(actual), expectedColor)
		}
	}
}

// newDarkImage returns a black image with sensor noise and a region that is brighter by faceLevel.
func newDarkImage(faceLevel uint8) image.Image {
	random := rand.New(rand.NewPCG(3, 4))
	img := image.NewGray(image.Rect(0, 0, 320, 240))
	for i := range img.Pix {
		img.Pix[i] = uint8(4 + random.IntN(5))
		if image.Pt(i%320, i/320).In(image.Rect(140, 80, 180, 130)) {
			img.Pix[i] += faceLevel
		}
	}
	return img
}

func TestPrepareAcceptsDarkSelfie(t *testing.T) {
	prepareImage(t, encodeFile(t, encodeJPEG, newDarkImage(12)))
}

func TestPrepareDownscalesLargeImage(t *testing.T) {
	colors := newUprightColors()
	assertImage(t, prepareImage(t, encodeFile(t, encodeJPEG, newQuadrantImage(1280, 721, colors))), 1024, 577, colors)
	assertImage(t, prepareImage(t, encodeFile(t, png.Encode, newQuadrantImage(301, 1100, colors))), 280, 1024, colors)
	assertImage(t, prepareImage(t, encodeFile(t, encodeJPEG, newQuadrantImage(3100, 503, colors))), 1024, 166, colors)
}

func TestPrepareRejectsUnusableFile(t *testing.T) {
	red := newUprightColors()[0]
	untiledHEIC := newHEIFGrid(t, "tile.heic", 8000, 6000)
	untiledHEIC.tileSize = untiledHEIC.size
	encodeTIFFWithTag := func(tag int) []byte {
		return slices.Concat([]byte("MM\x00*"), encodeUints(4, 8), encodeUints(2, 1, tag, 4), encodeUints(4, 1, 0x01040000, 0))
	}
	for name, c := range map[string]struct {
		file     []byte
		expected Rejection
	}{
		"empty":                    {nil, ErrNotImage},
		"text":                     {[]byte("BMW owners' club: the guest list"), ErrNotImage},
		"PDF":                      {[]byte("%PDF-1.7\n"), ErrNotImage},
		"video":                    {[]byte("\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom"), ErrNotImage},
		"no pixel data":            {encodePNGHeader(800, 600), ErrCorrupt},
		"truncated HEIC header":    {readFile(t, "testdata", "tile.heic")[:30], ErrCorrupt},
		"thumbnail":                {encodeFile(t, encodeJPEG, newQuadrantImage(159, 300, newUprightColors())), ErrTooSmall},
		"narrow":                   {encodePNGHeader(20000, 200), ErrTooSmall},
		"one color":                {encodeFile(t, encodeJPEG, newQuadrantImage(320, 240, quadrantColors{red, red, red, red})), ErrBlank},
		"covered lens":             {encodeFile(t, encodeJPEG, newDarkImage(0)), ErrBlank},
		"transparent":              {encodeFile(t, png.Encode, newQuadrantImage(320, 240, quadrantColors{})), ErrBlank},
		"too many bytes":           {make([]byte, MaxBytes+1), ErrTooLarge},
		"too many pixels":          {encodePNGHeader(12000, 10001), ErrTooLarge},
		"too many HEIC pixels":     {newHEIFGrid(t, "tile.heic", 12000, 10001).encode(), ErrTooLarge},
		"48 MP PNG":                {encodePNGHeader(8000, 6000), ErrTooComplex},
		"48 MP progressive JPEG":   {encodeFlatJPEG(markerSOF2, 8000, 6000, 0x22), ErrTooComplex},
		"48 MP JPEG, 2x4 sampling": {encodeFlatJPEG(markerSOF0, 8000, 6000, 0x24), ErrTooComplex},
		"48 MP untiled HEIC":       {untiledHEIC.encode(), ErrTooComplex},
		"DNG":                      {encodeTIFFWithTag(dngVersionTag), ErrUnsupported},
		"NEF or ARW":               {encodeTIFFWithTag(subIFDsTag), ErrUnsupported},
		"CR2":                      {[]byte("II*\x00\x10\x00\x00\x00CR\x02\x00"), ErrUnsupported},
		"CR3":                      {[]byte("\x00\x00\x00\x18ftypcrx \x00\x00\x00\x01crx isom"), ErrUnsupported},
		"RAF":                      {[]byte("FUJIFILMCCD-RAW 0201"), ErrUnsupported},
		"ORF":                      {[]byte("IIRO\x08\x00\x00\x00"), ErrUnsupported},
		"HEIF of JPEG tiles":       {bytes.ReplaceAll(newHEIFGrid(t, "tile.heic", 512, 512).encode(), []byte("hvc1"), []byte("jpeg")), ErrUnsupported},
	} {
		t.Run(name, func(t *testing.T) { assertRejected(t, c.file, c.expected) })
	}
}

func TestPrepareMissingFileIsNotRejection(t *testing.T) {
	_, err := NewPreparer().Prepare(t.Context(), filepath.Join(t.TempDir(), "missing"), nil)
	if !errors.Is(err, fs.ErrNotExist) || isErrorType[Rejection](err) {
		t.Errorf("error = %v, expected only fs.ErrNotExist", err)
	}
}

func TestRunDecoderReportsPanicAsCorrupt(t *testing.T) {
	if _, err := runDecoder(t.Context(), func() (int, error) { panic("index out of range") }); !errors.Is(err, ErrCorrupt) {
		t.Errorf("error = %v, expected ErrCorrupt", err)
	}
}

func TestPrepareReturnsBeforeDecodeErrorAndReleasesQueue(t *testing.T) {
	preparer, expected := NewPreparer(), errors.New("disk full")
	// The file has no pixel data, so decoding it would return ErrCorrupt.
	_, err := preparer.Prepare(t.Context(), writeTempFile(t, encodePNGHeader(800, 600)), func() error { return expected })
	if !errors.Is(err, expected) || isErrorType[Rejection](err) {
		t.Errorf("error = %v, expected %v", err, expected)
	}
	if !preparer.fastQueue.TryAcquire(fastQueueBytes) {
		t.Error("the fast queue was not released")
	}
}

func TestPrepareDuringSlowDecodeDelaysOnlySlowFiles(t *testing.T) {
	slowPath := writeTempFile(t, encodePNGHeader(5000, 4000))
	synctest.Test(t, func(t *testing.T) {
		preparer, unblock := NewPreparer(), make(chan struct{})
		go func() {
			_, _ = preparer.Prepare(t.Context(), slowPath, func() error { <-unblock; return context.Canceled })
		}()
		synctest.Wait()
		errStarted := errors.New("decoding started")
		for name, c := range map[string]struct {
			file     []byte
			expected error
		}{
			"largest Telegram photo": {encodeFlatJPEG(markerSOF2, 2560, 2560, 0x22), errStarted},
			"12 MP JPEG":             {encodeFlatJPEG(markerSOF0, 4032, 3024, 0x22), errStarted},
			"50 MP JPEG":             {encodeFlatJPEG(markerSOF0, 8160, 6120, 0x21), context.DeadlineExceeded},
			"HEIC":                   {readFile(t, "testdata", "tile.heic"), context.DeadlineExceeded},
			"48 MP tiled HEIC":       {newHEIFGrid(t, "tile.heic", 8064, 6048).encode(), context.DeadlineExceeded},
			"over the memory limit":  {encodePNGHeader(8000, 6000), ErrTooComplex},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, err := preparer.Prepare(ctx, writeTempFile(t, c.file), func() error { return errStarted }); !errors.Is(err, c.expected) {
				t.Errorf("%s: error = %v, expected %v", name, err, c.expected)
			}
			cancel()
		}
		close(unblock)
		synctest.Wait()
		if !preparer.slowQueue.TryAcquire(1) {
			t.Error("the slow queue was not released")
		}
	})
}

func TestPrepareCanceledDuringDecodeIsNotRejection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := NewPreparer().Prepare(ctx, filepath.Join("testdata", "tile.avif"), func() error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) || isErrorType[Rejection](err) {
		t.Errorf("error = %v, expected only context.Canceled", err)
	}
}

func TestRunDecoderReportsDecodeTimeoutAsTooComplex(t *testing.T) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), 0, errDecodeTimeout)
	defer cancel()
	if _, err := runDecoder(ctx, func() (int, error) { return 0, ctx.Err() }); !errors.Is(err, ErrTooComplex) {
		t.Errorf("error = %v, expected ErrTooComplex", err)
	}
}

func TestChooseKeyColorAvoidsClothingColor(t *testing.T) {
	skin, green, pink := color.RGBA{224, 172, 140, 255}, color.RGBA{40, 150, 70, 255}, color.RGBA{230, 60, 180, 255}
	dimGreen, navy := color.RGBA{14, 40, 24, 255}, color.RGBA{20, 30, 80, 255}
	for name, c := range map[string]struct {
		colors   quadrantColors
		expected string
	}{
		"navy suit":            {quadrantColors{skin, skin, navy, navy}, "#00FF00"},
		"green dress":          {quadrantColors{skin, skin, green, green}, "#FF00FF"},
		"green in dim light":   {quadrantColors{skin, skin, dimGreen, dimGreen}, "#FF00FF"},
		"one of two in green":  {quadrantColors{skin, skin, green, navy}, "#FF00FF"},
		"pink under the trees": {quadrantColors{green, green, pink, pink}, "#00FF00"},
	} {
		if actual := ChooseKeyColor(encodeFile(t, encodeJPEG, newQuadrantImage(240, 320, c.colors))); actual != c.expected {
			t.Errorf("%s: key color = %s, expected %s", name, actual, c.expected)
		}
	}
}
