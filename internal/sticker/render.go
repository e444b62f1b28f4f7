package sticker

import (
	"image"
	"math"
	"slices"

	"sticker-bot/internal/sticker/matte"
	"sticker-bot/internal/sticker/raster"
)

// The dimensions of a sticker, in pixels.
const (
	stickerSide  = 512
	marginWidth  = 12 // transparent, on every side
	outlineWidth = 12
	contentSide  = stickerSide - 2*(marginWidth+outlineWidth)
	// closingRadius is the radius of the narrowest notch that the outline follows.
	closingRadius = 10
	// fieldScale is the number of sticker pixels per pixel of the outline's distance field, on each axis.
	fieldScale = 2
	fieldSide  = stickerSide / fieldScale
	// fieldPrecision is the number of distance field units in one unit of raster.ComputeDistances.
	fieldPrecision = 16
)

// renderSticker centers cutout on a sticker and adds the outline. span is the length, in pixels of cutout.Shape,
// that fills contentSide; a longer cutout is scaled to fit.
func renderSticker(cutout matte.Cutout, span int) *image.NRGBA {
	shape := cutout.Shape
	size := scaleSize(shape.Bounds().Size(), contentSide, max(span, shape.Width, shape.Height))
	target := centerRectangle(size, image.Pt(stickerSide, stickerSide))
	sticker := image.NewNRGBA(image.Rect(0, 0, stickerSide, stickerSide))
	raster.FillSlice(sticker.Pix, 255)
	raster.ScaleOpaque(sticker, target, cutout.Image)
	applyAlpha(sticker, computeOutlineField(projectShape(shape, target)))
	return sticker
}

func scaleSize(size image.Point, numerator, denominator int) image.Point {
	return image.Pt(max(1, size.X*numerator/denominator), max(1, size.Y*numerator/denominator))
}

func centerRectangle(size, outerSize image.Point) image.Rectangle {
	return image.Rectangle{Max: size}.Add(outerSize.Sub(size).Div(2))
}

// projectShape returns shape, scaled to the target rectangle of a sticker, at the distance field's resolution.
func projectShape(shape raster.Mask, target image.Rectangle) raster.Mask {
	projected := raster.NewPlane[bool](fieldSide, fieldSide)
	for _, run := range raster.FindRuns(shape, true) {
		minX, maxX := target.Min.X+run.MinX*target.Dx()/shape.Width, target.Min.X+run.MaxX*target.Dx()/shape.Width
		minY, maxY := target.Min.Y+run.Y*target.Dy()/shape.Height, target.Min.Y+(run.Y+1)*target.Dy()/shape.Height
		for y := minY / fieldScale; y <= max(minY, maxY-1)/fieldScale; y++ {
			raster.FillSlice(projected.Row(y)[minX/fieldScale:max(minX, maxX-1)/fieldScale+1], true)
		}
	}
	return projected
}

// computeOutlineField returns the signed distance to the outline's outer edge, positive inside. It dilates shape
// by outlineWidth+closingRadius, fills the holes and erodes by closingRadius, which rounds the notches.
func computeOutlineField(shape raster.Mask) raster.Plane[int32] {
	connectNearbyRegions(shape)
	dilated := raster.ComputeDistances(shape, true).SelectPixels(func(distance uint16) bool {
		return distance < (outlineWidth+closingRadius)*raster.Pixel/fieldScale
	})
	fillHoles(dilated)
	field := raster.NewPlane[int32](fieldSide, fieldSide)
	for i, depth := range raster.ComputeDistances(dilated, false).Pix {
		field.Pix[i] = (min(int32(depth)*fieldScale, 2*closingRadius*raster.Pixel) - closingRadius*raster.Pixel) * fieldPrecision
	}
	blurField(field)
	return field
}

// fillHoles sets the enclosed false regions of mask.
func fillHoles(mask raster.Mask) {
	for _, hole := range raster.FindRegions(mask, false) {
		if !hole.TouchesEdge(mask.Bounds()) {
			mask.FillRegion(hole, true)
		}
	}
}

// connectNearbyRegions draws a line across each gap of shape's minimum spanning tree that the outline would
// barely bridge. A prop is then attached by a neck of full width instead of a thread.
func connectNearbyRegions(shape raster.Mask) {
	const maxGap, maxRegionCount = 2*(outlineWidth+closingRadius)/fieldScale + 2, 64
	type node struct {
		points   []image.Point
		from, to image.Point // the shortest link to the tree so far
		gap      float64
	}
	regions := raster.FindRegions(shape, true)
	if len(regions) < 2 || len(regions) > maxRegionCount {
		return
	}
	nodes := make([]node, len(regions))
	for i, region := range regions {
		nodes[i] = node{points: region.SampleEdgePoints(80), gap: math.Inf(1)}
	}
	for nearest := 0; len(nodes) > 0; {
		added := nodes[nearest]
		for step := 1.0; added.gap <= maxGap && step < added.gap; step++ {
			p := added.from.Add(added.to.Sub(added.from).Mul(int(step)).Div(int(added.gap)))
			shape.Row(p.Y)[p.X] = true
		}
		nodes, nearest = slices.Delete(nodes, nearest, nearest+1), 0
		for i := range nodes {
			if from, to, gap := raster.FindClosestPair(added.points, nodes[i].points); gap < nodes[i].gap {
				nodes[i].from, nodes[i].to, nodes[i].gap = from, to, gap
			}
			if nodes[i].gap < nodes[nearest].gap {
				nearest = i
			}
		}
	}
}

// blurField applies a box blur twice on each axis. The field is constant within the radius of its edges.
func blurField(field raster.Plane[int32]) {
	const radius = 4
	input, output := (*[fieldSide * fieldSide]int32)(field.Pix), new([fieldSide * fieldSide]int32)
	for _, stride := range [...]int{1, fieldSide, 1, fieldSide} {
		// Rows are blurred as one sequence, which is valid because the margin separates their contents.
		reach := radius * stride
		copy(output[:], input[:])
		var sums [fieldSide]int32
		for i := range 2 * reach {
			sums[i&(stride-1)] += input[i]
		}
		for i := reach; i < len(input)-reach; i++ {
			sum := sums[i&(stride-1)] + input[i+reach]
			output[i] = sum / (2*radius + 1)
			sums[i&(stride-1)] = sum - input[i-reach]
		}
		input, output = output, input
	}
}

// applyAlpha sets the alpha of sticker, which must be opaque, from the bilinearly interpolated field, with a
// transition of 1.5 pixels.
func applyAlpha(sticker *image.NRGBA, field raster.Plane[int32]) {
	const transition = 16 * fieldPrecision * raster.Pixel * 3 / 2 // the interpolation weights sum to 16
	var blend [fieldSide + 2]int32
	for y := range stickerSide {
		near, far := field.Row(y/2), field.Row(min(fieldSide-1, max(0, y/2+y%2*2-1)))
		for x := range fieldSide {
			blend[x+1] = 3*near[x] + far[x]
		}
		blend[0], blend[fieldSide+1] = blend[1], blend[fieldSide]
		row := (*[4 * stickerSide]byte)(sticker.Pix[y*sticker.Stride:])
		for x := range fieldSide {
			switch center := blend[x+1]; {
			case center > transition:
			case center < -transition:
				row[8*x+3], row[8*x+7] = 0, 0
			default:
				row[8*x+3] = uint8(min(255, max(0, 128+(3*center+blend[x])*255/transition)))
				row[8*x+7] = uint8(min(255, max(0, 128+(3*center+blend[x+2])*255/transition)))
			}
		}
	}
}
