package fake

import (
	"bytes"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"runtime"
	"strings"

	"golang.org/x/image/draw"
)

// Canvas describes the sheet that a request specifies.
type Canvas struct {
	RowCount, ColumnCount int        // 1 and 1 when the prompt names no grid
	Size                  int        // the side in pixels
	Background            color.RGBA // zero for a transparent sheet; otherwise the prompt's key color, or white
	FirstPoseIndex        int        // 9 on the second of two 3x3 sheets, else 0
}

// Painter returns an encoded sheet for photo, or nil if photo is not an image. It may be called concurrently.
type Painter func(photo []byte, canvas Canvas) []byte

func parseCanvas(request generationRequest) Canvas {
	canvas := Canvas{RowCount: 1, ColumnCount: 1, Size: request.size}
	prompt := strings.ToLower(request.prompt)
	switch {
	case strings.Contains(prompt, "4x4"):
		canvas.RowCount, canvas.ColumnCount = 4, 4
	case strings.Contains(prompt, "3x3"):
		canvas.RowCount, canvas.ColumnCount = 3, 3
		if strings.Contains(prompt, "shrug") {
			canvas.FirstPoseIndex = 9
		}
	}
	switch {
	case request.isTransparent:
	case strings.Contains(prompt, "#00ff00"):
		canvas.Background = newRGBA(0x00ff00)
	case strings.Contains(prompt, "#ff00ff"):
		canvas.Background = newRGBA(0xff00ff)
	default:
		canvas.Background = newRGBA(paintWhite)
	}
	return canvas
}

// newBoundedPainter returns PaintSheet limited to GOMAXPROCS concurrent calls, which bounds its memory.
func newBoundedPainter() Painter {
	permits := make(chan struct{}, runtime.GOMAXPROCS(0))
	return func(photo []byte, canvas Canvas) []byte {
		permits <- struct{}{}
		defer func() { <-permits }()
		return PaintSheet(photo, canvas)
	}
}

// PaintSheet is the default Painter. It draws the center of photo as a round head on a cartoon bust, in
// a different pose in each cell. A transparent sheet is a PNG and an opaque one is a JPEG.
func PaintSheet(photo []byte, canvas Canvas) []byte {
	source, _, err := image.Decode(bytes.NewReader(photo))
	if err != nil {
		return nil
	}
	sheet := image.NewRGBA(image.Rect(0, 0, canvas.Size, canvas.Size))
	draw.Draw(sheet, sheet.Rect, image.NewUniform(canvas.Background), image.Point{}, draw.Src)
	width, height := float64(canvas.Size)/float64(canvas.ColumnCount), float64(canvas.Size)/float64(canvas.RowCount)
	pen := &paintPen{sheet: sheet, pixelsPerUnit: min(width, height) / 100}
	pen.face = cropFace(source, int(4*paintHeadRadius*pen.pixelsPerUnit)+1)
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE(photo)), uint64(canvas.FirstPoseIndex)))
	poses := listPaintPoses()
	for cell := range canvas.RowCount * canvas.ColumnCount {
		pen.origin = paintPoint{
			(float64(cell%canvas.ColumnCount)+0.5)*width + (random.Float64()*4-2)*pen.pixelsPerUnit,
			(float64(cell/canvas.ColumnCount)+0.5)*height + (random.Float64()*4-2)*pen.pixelsPerUnit,
		}
		pen.drawFigure(poses[(canvas.FirstPoseIndex+cell)%len(poses)])
	}
	if canvas.Background.A > 0 {
		return encodeJPEG(sheet)
	}
	var out bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, sheet); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func encodeJPEG(sheet image.Image) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, sheet, &jpeg.Options{Quality: 92}); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// cropFace scales the square slightly above the center of photo to side pixels.
func cropFace(photo image.Image, side int) *image.RGBA {
	bounds := photo.Bounds()
	half := max(1, min(bounds.Dx(), bounds.Dy())*28/100)
	x, y := bounds.Min.X+bounds.Dx()/2, bounds.Min.Y+bounds.Dy()*36/100
	face := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.ApproxBiLinear.Scale(face, face.Rect, photo, image.Rect(x-half, y-half, x+half, y+half), draw.Src, nil)
	return face
}

// NewSelfie returns a JPEG of a face in one color, which DetectFaceColor recovers from a sticker.
func NewSelfie(face color.RGBA) []byte {
	photo := image.NewRGBA(image.Rect(0, 0, 512, 512))
	draw.Draw(photo, photo.Rect, image.NewUniform(newRGBA(0xdde3ea)), image.Point{}, draw.Src)
	pen := &paintPen{sheet: photo, pixelsPerUnit: 5.12, origin: paintPoint{256, 184}, rotation: 1}
	pen.fillShape(newOval(0, 70, 46, 40), newRGBA(paintOutlineColor))
	pen.fillShape(newOval(0, 0, 32, 34), face)
	pen.fillShape(newOval(-9, -2, 2, 3), newRGBA(paintOutlineColor))
	pen.fillShape(newOval(9, -2, 2, 3), newRGBA(paintOutlineColor))
	pen.fillShape(newOval(0, 14, 7, 2), newRGBA(paintOutlineColor))
	return encodeJPEG(photo)
}

// DetectFaceColor returns the most frequent opaque color around the center of sticker, quantized in steps
// of 8. For a sticker made from NewSelfie it approximates the face color.
func DetectFaceColor(sticker image.Image) color.RGBA {
	bounds := sticker.Bounds()
	counts := map[color.RGBA]int{}
	var mostFrequent color.RGBA
	for y := bounds.Dy() * 25 / 100; y < bounds.Dy()*60/100; y++ {
		for x := bounds.Dx() * 35 / 100; x < bounds.Dx()*65/100; x++ {
			c := color.RGBAModel.Convert(sticker.At(bounds.Min.X+x, bounds.Min.Y+y)).(color.RGBA)
			if c.A < 0xff {
				continue
			}
			c.R, c.G, c.B = c.R&^7|4, c.G&^7|4, c.B&^7|4
			if counts[c]++; counts[c] > counts[mostFrequent] {
				mostFrequent = c
			}
		}
	}
	return mostFrequent
}
