package raster

import (
	"encoding/binary"
	"image"
	"image/draw"
	"math"
)

// Scale resamples source to size with a Catmull-Rom filter. It filters premultiplied colors, so the
// color of a transparent pixel never shows. source may be of any type and origin and must not be
// empty; the result's origin is (0, 0). Memory use is proportional to size, not to source.
func Scale(source image.Image, size image.Point) *image.RGBA {
	bounds := source.Bounds()
	result := image.NewRGBA(image.Rectangle{Max: size})
	buffer := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	readRow := func(y int) []byte {
		draw.Draw(buffer, buffer.Rect, source, bounds.Min.Add(image.Pt(0, y)), draw.Src)
		return buffer.Pix
	}
	getResultRow := func(y int) []byte { return result.Pix[y*result.Stride:] }
	resampleRows(bounds.Size(), size, readRow, getResultRow)
	if img, ok := source.(interface{ Opaque() bool }); ok && img.Opaque() {
		return result
	}
	// A second pass filters alpha in the red channel.
	alpha := image.NewRGBA(result.Rect)
	resampleRows(bounds.Size(), size, func(y int) []byte {
		row := readRow(y)
		for i := 0; i < len(row); i += 4 {
			row[i] = row[i+3]
		}
		return row
	}, func(y int) []byte { return alpha.Pix[y*alpha.Stride:] })
	for i := 0; i < len(result.Pix); i += 4 {
		pixel, a := result.Pix[i:i+4], alpha.Pix[i]
		pixel[0], pixel[1], pixel[2], pixel[3] = min(pixel[0], a), min(pixel[1], a), min(pixel[2], a), a
	}
	return result
}

// ScaleOpaque resamples source into the target rectangle of destination with the filter of Scale.
// It ignores the alpha of source and writes 255.
func ScaleOpaque(destination *image.NRGBA, target image.Rectangle, source *image.NRGBA) {
	resampleRows(source.Rect.Size(), target.Size(),
		func(y int) []byte { return source.Pix[y*source.Stride:] },
		func(y int) []byte { return destination.Pix[destination.PixOffset(target.Min.X, target.Min.Y+y):] })
}

// resampleRows packs red, green and blue into 21-bit fields of one word, so that one multiplication
// weights all three.
const (
	fieldBits  = 21
	fieldOnes  = 1 | 1<<fieldBits | 1<<(2*fieldBits)
	weightBits = 10
	// fieldBias keeps a field positive under the filter's negative lobes.
	fieldBias  = 1024
	initialSum = (fieldBias<<weightBits + 1<<(weightBits-1)) * fieldOnes
)

// clampFields converts a weighted sum that started at initialSum to three fields of 0 to 255.
func clampFields(sum uint64) uint64 {
	sum >>= weightBits
	nonNegative := sum >> 10 & fieldOnes // the bit of fieldBias
	overflow := (sum>>8 | sum>>9) & fieldOnes
	return (sum | overflow*255) & (nonNegative * 255)
}

// packPixel converts three clamped fields to an opaque pixel with red in the low byte.
func packPixel(fields uint64) uint32 {
	return uint32(fields&0xff|fields>>(fieldBits-8)&0xff00|fields>>(2*fieldBits-16)&0xff0000) | 0xff000000
}

// resampleRows filters rows of 4-byte pixels horizontally, then vertically. It calls readRow once for
// each source row and getOutputRow once for each output row, in order.
func resampleRows(sourceSize, outputSize image.Point, readRow, getOutputRow func(y int) []byte) {
	horizontal, vertical := buildKernels(sourceSize.X, outputSize.X), buildKernels(sourceSize.Y, outputSize.Y)
	ringSize := 0
	for _, k := range vertical {
		ringSize = max(ringSize, len(k.weights))
	}
	ring := NewPlane[uint64](outputSize.X, ringSize) // the latest horizontally filtered rows
	packed, sums := make([]uint64, sourceSize.X), make([]uint64, outputSize.X)
	nextRow := 0
	for y, k := range vertical {
		for ; nextRow < k.firstIndex+len(k.weights); nextRow++ {
			filterRow(ring.Row(nextRow%ringSize), readRow(nextRow), packed, horizontal)
		}
		clear(sums)
		for i := 0; i < len(k.weights); i += 2 {
			next, nextWeight := i, uint64(0)
			if i+1 < len(k.weights) {
				next, nextWeight = i+1, k.weights[i+1]
			}
			addWeightedRows(sums, ring.Row((k.firstIndex+i)%ringSize), ring.Row((k.firstIndex+next)%ringSize), k.weights[i], nextWeight)
		}
		row := getOutputRow(y)
		for x, sum := range sums {
			binary.LittleEndian.PutUint32(row[4*x:], packPixel(clampFields(sum+initialSum)))
		}
	}
}

func addWeightedRows(sums, first, second []uint64, firstWeight, secondWeight uint64) {
	first, second = first[:len(sums)], second[:len(sums)]
	for x := range sums {
		sums[x] += first[x]*firstWeight + second[x]*secondWeight
	}
}

// filterRow applies kernels to the pixels of row and stores the fields in output. packed is scratch space.
func filterRow(output []uint64, row []byte, packed []uint64, kernels []kernel) {
	for x := range packed {
		pixel := row[4*x : 4*x+3 : 4*x+3]
		packed[x] = uint64(pixel[0]) | uint64(pixel[1])<<fieldBits | uint64(pixel[2])<<(2*fieldBits)
	}
	output = output[:len(kernels)]
	for x := range kernels {
		weights := kernels[x].weights
		inputs := packed[kernels[x].firstIndex:][:len(weights)]
		sum, i := uint64(initialSum), 0
		if len(weights) >= 4 {
			sum, i = sum+inputs[0]*weights[0]+inputs[1]*weights[1]+inputs[2]*weights[2]+inputs[3]*weights[3], 4
		}
		for ; i < len(weights); i++ {
			sum += inputs[i] * weights[i]
		}
		output[x] = clampFields(sum)
	}
}

// kernel computes one output pixel. Its weights are in two's complement and sum to 1<<weightBits.
type kernel struct {
	firstIndex int
	weights    []uint64
}

func buildKernels(sourceLength, outputLength int) []kernel {
	ratio := float64(sourceLength) / float64(outputLength)
	width := max(1, ratio)
	kernels := make([]kernel, outputLength)
	weights := make([]uint64, 0, outputLength*int(4*width+1))
	for i := range kernels {
		center := (float64(i)+0.5)*ratio - 0.5
		first, last := max(0, int(math.Ceil(center-2*width))), min(sourceLength-1, int(center+2*width))
		total := 0.0
		for j := first; j <= last; j++ {
			total += evaluateCatmullRom((float64(j) - center) / width)
		}
		start, sum, assigned := len(weights), 0.0, int64(0)
		for j := first; j <= last; j++ {
			sum += evaluateCatmullRom((float64(j) - center) / width)
			cumulative := int64(math.Round(sum / total * (1 << weightBits)))
			weights, assigned = append(weights, uint64(cumulative-assigned)), cumulative
		}
		kernels[i] = kernel{first, weights[start:]}
	}
	return kernels
}

func evaluateCatmullRom(x float64) float64 {
	x = math.Abs(x)
	if x < 1 {
		return (1.5*x-2.5)*x*x + 1
	}
	return ((-0.5*x+2.5)*x-4)*x + 2
}
