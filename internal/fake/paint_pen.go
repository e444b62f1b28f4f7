package fake

import (
	"image"
	"image/color"
	"math"
	"math/cmplx"

	"golang.org/x/image/vector"
)

// Coordinates are in units of 1/100 of a cell, from its center, with y pointing down.
const (
	paintHeadY        = -7
	paintHeadRadius   = 25
	paintOutlineWidth = 0.9
)

type paintPoint struct{ x, y float64 }

// paintShape is a polygon whose points run clockwise on the screen.
type paintShape []paintPoint

// paintPen draws one figure after another on a sheet.
type paintPen struct {
	sheet         *image.RGBA
	face          *image.RGBA
	pixelsPerUnit float64    // pixels per 1/100 of a cell
	origin        paintPoint // the figure's center, in pixels
	rotation      complex128 // the figure's tilt, as a unit complex number
	raster        vector.Rasterizer
}

func newRGBA(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func (p *paintPen) toPixel(point paintPoint) paintPoint {
	rotated := complex(point.x, point.y) * p.rotation
	return paintPoint{p.origin.x + real(rotated)*p.pixelsPerUnit, p.origin.y + imag(rotated)*p.pixelsPerUnit}
}

func (p *paintPen) fillShape(shape paintShape, fillColor color.RGBA) {
	var box image.Rectangle
	for _, point := range shape {
		at := p.toPixel(point)
		box = box.Union(image.Rect(int(at.x)-1, int(at.y)-1, int(at.x)+2, int(at.y)+2))
	}
	box = box.Intersect(p.sheet.Rect)
	p.raster.Reset(box.Dx(), box.Dy())
	trace := p.raster.MoveTo
	for _, point := range shape {
		at := p.toPixel(point)
		trace(float32(at.x)-float32(box.Min.X), float32(at.y)-float32(box.Min.Y))
		trace = p.raster.LineTo
	}
	p.raster.ClosePath()
	p.raster.Draw(p.sheet, box, image.NewUniform(fillColor), image.Point{})
}

// fillWithOutline fills the union of shapes and draws a dark outline around it.
func (p *paintPen) fillWithOutline(fillColor uint32, shapes ...paintShape) {
	for _, shape := range shapes {
		p.fillShape(shape.expandBy(paintOutlineWidth), newRGBA(paintOutlineColor))
	}
	p.fillShapes(fillColor, shapes...)
}

func (p *paintPen) fillShapes(fillColor uint32, shapes ...paintShape) {
	for _, shape := range shapes {
		p.fillShape(shape, newRGBA(fillColor))
	}
}

// drawHead draws p.face as an outlined, antialiased disc.
func (p *paintPen) drawHead() {
	p.fillShapes(paintOutlineColor, newDisc(0, paintHeadY, paintHeadRadius+paintOutlineWidth))
	center, radius := p.toPixel(paintPoint{0, paintHeadY}), paintHeadRadius*p.pixelsPerUnit
	side := p.face.Rect.Dx()
	inverseTransform := cmplx.Conj(p.rotation) * complex(float64(side-1)/2/(radius+1), 0)
	box := image.Rect(int(center.x-radius), int(center.y-radius), int(center.x+radius)+1, int(center.y+radius)+1).Intersect(p.sheet.Rect)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			dx, dy := float64(x)+0.5-center.x, float64(y)+0.5-center.y
			coverage := min(1, radius-math.Sqrt(dx*dx+dy*dy))
			if coverage <= 0 {
				continue
			}
			at := complex(dx, dy) * inverseTransform
			from := p.face.Pix[p.face.PixOffset(int(real(at)+float64(side)/2), int(imag(at)+float64(side)/2)):]
			to := p.sheet.Pix[p.sheet.PixOffset(x, y):]
			for channel := range 3 {
				to[channel] = uint8(float64(from[channel])*coverage + float64(to[channel])*(1-coverage))
			}
		}
	}
}

// expandBy moves each point outward by distance, which approximates an offset curve for a thin outline.
func (s paintShape) expandBy(distance float64) paintShape {
	normal := func(from, to paintPoint) complex128 {
		return cmplx.Rect(1, math.Atan2(to.y-from.y, to.x-from.x)-math.Pi/2)
	}
	expanded := make(paintShape, len(s))
	for i, point := range s {
		sum := normal(s[(i+len(s)-1)%len(s)], point) + normal(point, s[(i+1)%len(s)])
		out := cmplx.Rect(distance*min(2, 2/cmplx.Abs(sum)), cmplx.Phase(sum))
		expanded[i] = paintPoint{point.x + real(out), point.y + imag(out)}
	}
	return expanded
}

// sampleCurve evaluates a closed curve at pointCount angles from 0 to 2π.
func sampleCurve(pointCount int, getPoint func(angle float64) paintPoint) paintShape {
	shape := make(paintShape, pointCount)
	for i := range shape {
		shape[i] = getPoint(2 * math.Pi * float64(i) / float64(pointCount))
	}
	return shape
}

func newOval(x, y, rx, ry float64) paintShape {
	return sampleCurve(64, func(a float64) paintPoint { return paintPoint{x + rx*math.Cos(a), y + ry*math.Sin(a)} })
}

func newDisc(x, y, r float64) paintShape { return newOval(x, y, r, r) }

// newStroke returns a line segment of half-width r with round caps.
func newStroke(x0, y0, x1, y1, r float64) paintShape {
	heading := math.Atan2(y1-y0, x1-x0)
	return sampleCurve(32, func(a float64) paintPoint {
		x, y := x1, y1
		if a >= math.Pi {
			x, y = x0, y0
		}
		a += heading - math.Pi/2 + math.Pi/32
		return paintPoint{x + r*math.Cos(a), y + r*math.Sin(a)}
	})
}

func newHeart(x, y, r float64) paintShape {
	return sampleCurve(24*2, func(a float64) paintPoint {
		sin := math.Sin(a)
		drop := 13*math.Cos(a) - 5*math.Cos(2*a) - 2*math.Cos(3*a) - math.Cos(4*a)
		return paintPoint{x + r*sin*(0.15+0.85*sin*sin), y - r*(drop+2)/16}
	})
}

func newTear(x, y, r float64) paintShape {
	return sampleCurve(32, func(a float64) paintPoint {
		return paintPoint{x + r*math.Sin(a)*math.Sin(a/2), y - 1.3*r*math.Cos(a)}
	})
}

func newStar(x, y, r float64) paintShape {
	return sampleCurve(10, func(a float64) paintPoint {
		radius := r * (0.75 + 0.25*math.Cos(5*a))
		return paintPoint{x + radius*math.Sin(a), y - radius*math.Cos(a)}
	})
}

// newBust returns the outline of the shoulders.
func newBust() paintShape {
	return sampleCurve(64, func(a float64) paintPoint {
		sin, cos := math.Sincos(a)
		if sin < 0 {
			return paintPoint{25 * cos, 33 + 20*sin}
		}
		return paintPoint{25 * cos, 33 + 5*math.Sqrt(sin)}
	})
}
