package photo

import (
	"bytes"
	"image"
	"image/jpeg"
	"iter"
)

const (
	greenKeyColor   = "#00FF00"
	magentaKeyColor = "#FF00FF"
)

// ChooseKeyColor returns the background color to request from a model for preparedJPEG: green, or
// magenta if the torso region has much green.
func ChooseKeyColor(preparedJPEG []byte) string {
	img, err := jpeg.Decode(bytes.NewReader(preparedJPEG))
	if err != nil {
		return greenKeyColor
	}
	size := img.Bounds().Size()
	torso := image.Rect(size.X/5, size.Y*2/5, size.X*4/5, size.Y)
	var sampleCount, greenCount, magentaCount int
	for sample := range sampleColors(img, torso) {
		sampleCount++
		// The threshold is proportional to brightness, so that it also applies in dim light.
		r, g, b := sample[0], sample[1], sample[2]
		threshold := max(10, max(r, g, b)/6)
		switch {
		case g-r > threshold && g-b > threshold/2:
			greenCount++
		case min(r, b)-g > threshold:
			magentaCount++
		}
	}
	if greenCount > sampleCount/8 && greenCount > magentaCount {
		return magentaKeyColor
	}
	return greenKeyColor
}

// isBlank reports whether all samples of img differ by no more than sensor noise. It ignores
// brightness, so a dark selfie is not blank.
func isBlank(img image.Image) bool {
	const maxNoise = 6
	minValues, maxValues := [3]int{255, 255, 255}, [3]int{}
	for sample := range sampleColors(img, img.Bounds()) {
		for i, value := range sample {
			minValues[i], maxValues[i] = min(minValues[i], value), max(maxValues[i], value)
			if maxValues[i]-minValues[i] > maxNoise {
				return false
			}
		}
	}
	return true
}

// sampleColors yields the mean red, green and blue of small squares on a regular grid over region.
func sampleColors(img image.Image, region image.Rectangle) iter.Seq[[3]int] {
	const gridSide, sampleSide = 40, 4
	return func(yield func([3]int) bool) {
		maxOffset := region.Size().Sub(image.Pt(sampleSide, sampleSide))
		for i := range gridSide * gridSide {
			origin := region.Min.Add(image.Pt(maxOffset.X*(i%gridSide), maxOffset.Y*(i/gridSide)).Div(gridSide - 1))
			var redSum, greenSum, blueSum uint32
			for j := range sampleSide * sampleSide {
				r, g, b, _ := img.At(origin.X+j%sampleSide, origin.Y+j/sampleSide).RGBA()
				redSum, greenSum, blueSum = redSum+r, greenSum+g, blueSum+b
			}
			const divisor = sampleSide * sampleSide << 8
			if !yield([3]int{int(redSum / divisor), int(greenSum / divisor), int(blueSum / divisor)}) {
				return
			}
		}
	}
}
