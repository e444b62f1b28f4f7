package vp8

// block is 4x4 samples or coefficients, row by row.
type block [16]int32

// multiplyByCosine and multiplyBySine scale by √2·cos(π/8) and √2·sin(π/8), rounded as the format requires.
func multiplyByCosine(value int32) int32 { return value + value*20091>>16 }
func multiplyBySine(value int32) int32   { return value * 35468 >> 16 }

func computeDCT4(a, b, c, d int32) (int32, int32, int32, int32) {
	return a + d + (b + c), multiplyByCosine(a-d) + multiplyBySine(b-c), a + d - (b + c), multiplyBySine(a-d) - multiplyByCosine(b-c)
}

func invertDCT4(a, b, c, d int32) (int32, int32, int32, int32) {
	outer, inner := multiplyByCosine(b)+multiplyBySine(d), multiplyBySine(b)-multiplyByCosine(d)
	return a + c + outer, a - c + inner, a - c - inner, a + c - outer
}

// computeHadamard4 is its own inverse, up to a factor of 4.
func computeHadamard4(a, b, c, d int32) (int32, int32, int32, int32) {
	return a + d + (b + c), a - d + (b - c), a + d - (b + c), a - d - (b - c)
}

// applyDCT replaces residuals with their coefficients. It works at 8 times the scale, for precision.
func (b *block) applyDCT() {
	for i := 0; i < 16; i += 4 {
		b[i], b[i+1], b[i+2], b[i+3] = computeDCT4(b[i]<<3, b[i+1]<<3, b[i+2]<<3, b[i+3]<<3)
	}
	for i := range 4 {
		w, x, y, z := computeDCT4(b[i], b[i+4], b[i+8], b[i+12])
		b[i], b[i+4], b[i+8], b[i+12] = (w+8)>>4, (x+8)>>4, (y+8)>>4, (z+8)>>4
	}
}

// invertDCT replaces coefficients with exactly the residuals that a decoder computes.
func (b *block) invertDCT() {
	for i := range 4 {
		b[i], b[i+4], b[i+8], b[i+12] = invertDCT4(b[i], b[i+4], b[i+8], b[i+12])
	}
	for i := 0; i < 16; i += 4 {
		w, x, y, z := invertDCT4(b[i]+4, b[i+1], b[i+2], b[i+3])
		b[i], b[i+1], b[i+2], b[i+3] = w>>3, x>>3, y>>3, z>>3
	}
}

// applyHadamard transforms the block, and replaces each result r with (r+bias)>>shift.
func (b *block) applyHadamard(bias int32, shift uint) {
	for i := range 4 {
		b[i], b[i+4], b[i+8], b[i+12] = computeHadamard4(b[i], b[i+4], b[i+8], b[i+12])
	}
	for i := 0; i < 16; i += 4 {
		w, x, y, z := computeHadamard4(b[i]+bias, b[i+1], b[i+2], b[i+3])
		b[i], b[i+1], b[i+2], b[i+3] = w>>shift, x>>shift, y>>shift, z>>shift
	}
}

// stepSize quantizes one coefficient.
type stepSize struct{ step, reciprocal int32 }

func newStepSize(step int) stepSize { return stepSize{int32(step), int32(1 << 16 / step)} }

// roundingBias, out of 65536, is under a half, so that marginal coefficients become zeros.
const roundingBias = 27_000

// quantizeCoefficient returns the level of *coefficient, and replaces it with the value that a decoder restores.
func (s stepSize) quantizeCoefficient(coefficient *int32) int32 {
	sign := *coefficient >> 31
	level := min(((*coefficient^sign-sign)*s.reciprocal+roundingBias)>>16, maxMagnitude) ^ sign - sign
	*coefficient = level * s.step
	return level
}

// quantizeAC applies quantizeCoefficient to all coefficients but the first, and reports whether any level is nonzero.
func (s stepSize) quantizeAC(coefficients, levels *block) bool {
	var union int32
	for i := 1; i < 16; i++ {
		levels[i] = s.quantizeCoefficient(&coefficients[i])
		union |= levels[i]
	}
	return union != 0
}
