package fake

import (
	"math"
	"math/cmplx"
)

// The palette avoids the key colors.
const (
	paintOutlineColor = 0x2b2540
	paintWhite        = 0xffffff
	paintRed          = 0xef3e52
	paintOrange       = 0xff8a3d
	paintYellow       = 0xffd23f
	paintTeal         = 0x1fa9c0
	paintSky          = 0x74ccff
	paintBlue         = 0x3f7fe8
	paintIndigo       = 0x5a5fd0
	paintGlove        = 0xffe3a3
)

type paintPose struct {
	tiltDegrees float64
	shirtColor  uint32
	drawProps   func(*paintPen)
}

// listPaintPoses returns the poses in the order of a pack.
func listPaintPoses() []paintPose {
	type pen = *paintPen
	return []paintPose{
		{-10, paintOrange, func(p pen) { p.fillWithOutline(paintSky, newTear(-24, 0, 7), newTear(24, 0, 7)) }},
		{7, paintTeal, func(p pen) {
			p.fillWithOutline(paintRed, newHeart(17, 9, 7))
			p.fillWithOutline(paintRed, newHeart(28, -3, 9))
		}},
		{-4, paintBlue, (*paintPen).drawThumbUp},
		{0, paintIndigo, func(p pen) { p.drawHand(-23, 10, -10); p.drawHand(23, 10, 10) }},
		{-7, paintRed, func(p pen) { p.fillWithOutline(paintRed, newStroke(18, 28, 29, 16, 4.5)); p.drawHand(30, 9, 15) }},
		{4, paintBlue, (*paintPen).drawTears},
		{-3, paintRed, (*paintPen).drawAnger},
		{9, paintIndigo, (*paintPen).drawPartyHat},
		{-6, paintOrange, (*paintPen).drawSunglasses},
		{8, paintTeal, (*paintPen).drawThoughtBubble},
		{-8, paintIndigo, func(p pen) { p.fillWithOutline(paintRed, newHeart(-10, -9, 8), newHeart(10, -9, 8)) }},
		{5, paintYellow, func(p pen) {
			p.fillWithOutline(paintRed, newHeart(0, 25, 17))
			p.fillWithOutline(paintGlove, newDisc(-16, 25, 5), newDisc(16, 25, 5))
		}},
		{-5, paintBlue, (*paintPen).drawGlass},
		{10, paintOrange, func(p pen) {
			p.fillWithOutline(paintOrange, newStroke(-21, 26, -24, -10, 4.5))
			p.drawHand(-19, -18, 50)
		}},
		{-4, paintTeal, func(p pen) {
			p.fillWithOutline(paintTeal, newStroke(-19, 28, -27, 21, 4.5), newStroke(19, 28, 27, 21, 4.5))
			p.drawHand(-28, 17, -50)
			p.drawHand(28, 17, 50)
		}},
		{12, paintIndigo, (*paintPen).drawNightcap},
		{-9, paintRed, func(p pen) { p.fillWithOutline(paintYellow, newStar(22, -20, 11), newStar(-24, 6, 6)) }},
		{3, paintBlue, func(p pen) {
			p.fillWithOutline(paintGlove, newStroke(-5, 30, -2.5, 17, 3.5))
			p.fillWithOutline(paintGlove, newStroke(5, 30, 2.5, 17, 3.5))
			p.fillWithOutline(paintSky, newTear(20, -1, 4))
		}},
	}
}

func (p *paintPen) drawFigure(pose paintPose) {
	p.rotation = cmplx.Rect(1, pose.tiltDegrees*math.Pi/180)
	p.fillWithOutline(pose.shirtColor, newBust())
	p.fillWithOutline(paintWhite, paintShape{{-11, 15}, {0, 19}, {-6, 25}}, paintShape{{11, 15}, {6, 25}, {0, 19}})
	p.fillShapes(paintOutlineColor, newDisc(0, 27, 1), newDisc(0, 32, 1))
	p.drawHead()
	pose.drawProps(p)
}

// drawHand draws an open hand at x, y, rotated clockwise by tiltDegrees.
func (p *paintPen) drawHand(x, y, tiltDegrees float64) {
	shapes := []paintShape{newDisc(x, y, 5.2)}
	for _, spread := range []float64{-42, -14, 14, 42} {
		sin, cos := math.Sincos((tiltDegrees + spread) * math.Pi / 180)
		shapes = append(shapes, newStroke(x, y, x+8.5*sin, y-8.5*cos, 1.7))
	}
	p.fillWithOutline(paintGlove, shapes...)
}

func (p *paintPen) drawThumbUp() {
	p.fillWithOutline(paintGlove, newStroke(23, 16, 24, 5, 3), newStroke(26, 17, 26, 22, 7))
	p.fillShapes(paintOutlineColor, newStroke(27, 15.5, 33, 15.5, 0.4), newStroke(27, 19.5, 33, 19.5, 0.4), newStroke(27, 23.5, 32.5, 23.5, 0.4))
}

func (p *paintPen) drawTears() {
	p.fillWithOutline(paintSky, newStroke(-13, -2, -16, 19, 2.6), newStroke(13, -2, 16, 19, 2.6), newOval(-18, 22, 7, 3.5), newOval(18, 22, 7, 3.5))
}

func (p *paintPen) drawAnger() {
	p.fillShapes(paintOutlineColor, newStroke(-16, -18, -4, -13, 1.6), newStroke(16, -18, 4, -13, 1.6))
	for _, side := range []float64{-1, 1} {
		p.fillWithOutline(paintOrange, newDisc(side*25, -17, 4), newDisc(side*29, -22, 5), newDisc(side*24, -25, 4))
	}
}

func (p *paintPen) drawPartyHat() {
	p.fillWithOutline(paintYellow, paintShape{{-21, -22}, {-17, -38}, {1, -31}})
	p.fillWithOutline(paintRed, newDisc(-17, -37, 2.6), newStroke(5, 7, 26, 11, 1.8), newDisc(28, 8, 4.5))
	p.fillWithOutline(paintSky, newStar(22, -22, 7))
	p.fillShapes(paintBlue, newDisc(-15, -29, 1.4), newDisc(-9, -31, 1.4))
}

func (p *paintPen) drawSunglasses() {
	p.fillShapes(paintOutlineColor, newStroke(-24, -12, 24, -12, 1.2), newOval(-10, -8.5, 8.5, 6), newOval(10, -8.5, 8.5, 6))
	p.fillShapes(paintSky, newStroke(-14, -8, -11, -11, 0.7), newStroke(6, -8, 9, -11, 0.7))
}

func (p *paintPen) drawThoughtBubble() {
	p.fillWithOutline(paintGlove, newDisc(-6, 21, 6), newStroke(-6, 18, 7, 15, 2), newStroke(-9, 19, -13, 11, 2))
	p.fillWithOutline(paintSky, newDisc(20, -27, 6), newDisc(27, -29, 6), newDisc(26, -23, 6))
	p.fillShapes(paintOutlineColor, newDisc(20, -26, 1), newDisc(24, -26, 1), newDisc(28, -26, 1))
}

func (p *paintPen) drawGlass() {
	p.fillWithOutline(paintYellow, newStroke(29, -4, 28, 7, 5), newStroke(28, 8, 26.5, 26, 1), newOval(26.5, 27, 5, 1.5))
	p.fillShapes(paintWhite, newDisc(27.5, -3, 1), newDisc(30.5, 1, 1.2), newDisc(27.5, 5, 0.8))
	p.fillWithOutline(paintGlove, newDisc(25, 19, 4.5))
}

func (p *paintPen) drawNightcap() {
	p.fillWithOutline(paintBlue, paintShape{{-20, -24}, {-11, -34}, {4, -37}, {18, -35}, {30, -24}})
	p.fillWithOutline(paintSky, newStroke(-20, -23, 20, -23, 2.6), newDisc(30, -21, 4))
	p.fillWithOutline(paintYellow, newStar(-25, 4, 7))
}
