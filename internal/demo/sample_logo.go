package demo

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"

	"golang.org/x/image/vector"
)

// renderSampleLogo returns a PNG of a five-pointed star on a transparent background.
func renderSampleLogo() ([]byte, error) {
	const size, vertexCount = 512, 10
	star := vector.NewRasterizer(size, size)
	star.MoveTo(size/2, 0)
	for vertex := 1; vertex <= vertexCount; vertex++ {
		radius := float64(size / 2 / (1 + vertex%2))
		sin, cos := math.Sincos(2 * math.Pi * float64(vertex) / vertexCount)
		star.LineTo(float32(size/2+radius*sin), float32(size/2-radius*cos))
	}
	logo := image.NewRGBA(star.Bounds())
	star.Draw(logo, logo.Rect, image.NewUniform(color.RGBA{R: 0xf2, G: 0xa1, B: 0x2e, A: 0xff}), image.Point{})
	var encoded bytes.Buffer
	err := png.Encode(&encoded, logo)
	return encoded.Bytes(), err
}
