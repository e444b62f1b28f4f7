package photo

import (
	"image"
	"image/draw"

	"sticker-bot/internal/sticker/raster"
)

// getOutputSize returns size, scaled down if its longer side exceeds maxOutputSide.
func getOutputSize(size image.Point) image.Point {
	longSide := max(size.X, size.Y, maxOutputSide)
	return size.Mul(maxOutputSide).Add(image.Pt(longSide/2, longSide/2)).Div(longSide)
}

// getBlockSide returns the largest integer factor by which size can be reduced without falling below the output size.
func getBlockSide(size image.Point) int { return max(max(size.X, size.Y)/maxOutputSide, 1) }

// estimateCanvasMemory returns the bytes needed by a canvas and its scaled, rotated and encoded output.
func estimateCanvasMemory(size image.Point) int64 {
	return 4*countPixels(size.Div(getBlockSide(size))) + 9*countPixels(getOutputSize(size))
}

// canvas assembles an image from non-overlapping regions without storing it at full size: each
// canvas pixel is the mean of a square block of source pixels, composited on white.
type canvas struct {
	sourceSize image.Point
	blockSide  int
	// inverted holds 255 minus each color value. Zero is then white, and regions that share a block add up.
	inverted *image.NRGBA
}

func newCanvas(sourceSize image.Point) *canvas {
	blockSide := getBlockSide(sourceSize)
	return &canvas{sourceSize, blockSide, image.NewNRGBA(image.Rectangle{Max: sourceSize.Div(blockSide)})}
}

// addImage adds img, translated by offset.
func (c *canvas) addImage(img image.Image, offset image.Point) {
	c.addRegion(img.Bounds(), offset, newRowReader(img))
}

// rowReader fills rgba with the premultiplied pixels from start rightward.
type rowReader func(start image.Point, rgba []byte)

func newRowReader(img image.Image) rowReader {
	return func(start image.Point, rgba []byte) {
		row := image.RGBA{Pix: rgba, Stride: len(rgba), Rect: image.Rect(0, 0, len(rgba)/4, 1)}
		draw.Draw(&row, row.Rect, img, start, draw.Src)
	}
}

// addRegion adds region, translated by offset. readRow is called only for pixels in region.
func (c *canvas) addRegion(region image.Rectangle, offset image.Point, readRow rowReader) {
	region = region.Add(offset).Intersect(image.Rectangle{Max: c.inverted.Rect.Max.Mul(c.blockSide)})
	rgba, columnSums := make([]byte, 4*region.Dx()), make([][3]uint32, region.Dx())
	for y := region.Min.Y; y < region.Max.Y; y++ {
		readRow(image.Pt(region.Min.X, y).Sub(offset), rgba)
		for x := range columnSums {
			pixel, sum := rgba[4*x:][:4], &columnSums[x]
			sum[0] += uint32(pixel[3] - pixel[0])
			sum[1] += uint32(pixel[3] - pixel[1])
			sum[2] += uint32(pixel[3] - pixel[2])
		}
		if (y+1)%c.blockSide == 0 || y+1 == region.Max.Y {
			c.addBlockRow(image.Pt(region.Min.X, y), columnSums)
			clear(columnSums)
		}
	}
}

// addBlockRow adds columnSums to the row of blocks that contains the source point start.
func (c *canvas) addBlockRow(start image.Point, columnSums [][3]uint32) {
	const fractionBits = 22
	reciprocal := uint32(1<<fractionBits) / uint32(c.blockSide*c.blockSide)
	pixels := c.inverted.Pix[c.inverted.PixOffset(start.X/c.blockSide, start.Y/c.blockSide):]
	for columnCount := c.blockSide - start.X%c.blockSide; len(columnSums) > 0; columnCount = c.blockSide {
		columnCount = min(columnCount, len(columnSums))
		var red, green, blue uint32
		for _, sum := range columnSums[:columnCount] {
			red, green, blue = red+sum[0], green+sum[1], blue+sum[2]
		}
		addMean := func(value byte, sum uint32) byte {
			return byte(min(uint32(value)+(sum*reciprocal+1<<(fractionBits-1))>>fractionBits, 255))
		}
		pixels[0], pixels[1], pixels[2] = addMean(pixels[0], red), addMean(pixels[1], green), addMean(pixels[2], blue)
		columnSums, pixels = columnSums[columnCount:], pixels[4:]
	}
}

// applyAlpha composites c on white, with the gray level of alpha, a canvas of the same size, as its opacity.
func (c *canvas) applyAlpha(alpha *canvas) {
	for i, value := range c.inverted.Pix {
		c.inverted.Pix[i] = byte(int(value) * int(255-alpha.inverted.Pix[i]) / 255)
	}
}

// renderOutput returns the opaque image at its output size. The canvas must not be used afterward.
func (c *canvas) renderOutput() *image.RGBA {
	output := c.inverted
	for i, value := range output.Pix {
		output.Pix[i] = 255 - value // alpha was zero
	}
	if bounds := (image.Rectangle{Max: getOutputSize(c.sourceSize)}); bounds != output.Rect {
		output = image.NewNRGBA(bounds)
		raster.ScaleOpaque(output, bounds, c.inverted)
	}
	return (*image.RGBA)(output)
}
