package vp8

import "sticker-bot/internal/sticker/raster"

// predictionMode is how a macroblock is predicted from the decoded samples above it and to its left.
type predictionMode int

const (
	predictAverage predictionMode = iota
	predictVertical
	predictHorizontal
	predictGradient
)

// The format's sample values above the first row and left of the first column.
const topEdgeSample, leftEdgeSample = 127, 129

// plane is one component of the image.
type plane struct {
	source []byte
	stride int
	side   int // of a macroblock, in samples
	// decoded is what a decoder will reconstruct, with one row of edge samples above and one column to the left.
	decoded []byte
	// topFlags and leftFlags are 1 where the nearest block above or to the left has a nonzero level.
	topFlags  []int
	leftFlags [4]int

	// These describe the current macroblock.
	sourceOffset, decodedOffset int
	average                     byte
	coefficients, levels        [16]block
	hasAC                       [16]bool
}

func newPlane(source []byte, stride, side int) *plane {
	p := &plane{source: source, stride: stride, side: side, decoded: make([]byte, (stride+1)*(len(source)/stride+1)), topFlags: make([]int, stride/4)}
	raster.FillSlice(p.decoded, leftEdgeSample)
	raster.FillSlice(p.decoded[:stride+1], topEdgeSample)
	return p
}

// getSourceRow returns row y of the current macroblock.
func (p *plane) getSourceRow(y int) []byte { return p.source[p.sourceOffset+y*p.stride:][:p.side] }

// getDecodedRow returns row y of the current macroblock, which may be -1, and the sample to its left.
func (p *plane) getDecodedRow(y int) (row []byte, left byte) {
	offset := p.decodedOffset + y*(p.stride+1)
	return p.decoded[offset:][:p.side], p.decoded[offset-1]
}

// selectMacroblock makes the macroblock at that column and row the current one.
func (p *plane) selectMacroblock(column, row int) {
	p.sourceOffset, p.decodedOffset = (row*p.stride+column)*p.side, (row*p.side+1)*(p.stride+1)+column*p.side+1
	if column == 0 {
		p.leftFlags = [4]int{}
	}
	top, _ := p.getDecodedRow(-1)
	sum, count := 0, 0
	for i := range p.side {
		if row > 0 {
			sum, count = sum+int(top[i]), count+1
		}
		if _, left := p.getDecodedRow(i); column > 0 {
			sum, count = sum+int(left), count+1
		}
	}
	if p.average = 128; count > 0 {
		p.average = byte((sum + count/2) / count)
	}
}

func clampSample(value int32) byte { return byte(min(255, max(0, value))) }

// addPredictionErrors adds each mode's absolute error, on a quarter of the samples, to errors.
func (p *plane) addPredictionErrors(errors *[4]int32) {
	top, corner := p.getDecodedRow(-1)
	for y := 1; y < p.side; y += 2 {
		source := p.getSourceRow(y)
		_, left := p.getDecodedRow(y)
		for x := y >> 1 & 1; x < len(source); x += 2 {
			sample, above := int32(source[x]), int32(top[x])
			errors[predictAverage] += raster.Abs(sample - int32(p.average))
			errors[predictVertical] += raster.Abs(sample - above)
			errors[predictHorizontal] += raster.Abs(sample - int32(left))
			errors[predictGradient] += raster.Abs(sample - int32(clampSample(above+int32(left)-int32(corner))))
		}
	}
}

// writePrediction fills the decoded macroblock with the prediction of mode.
func (p *plane) writePrediction(mode predictionMode) {
	top, corner := p.getDecodedRow(-1)
	for y := range p.side {
		switch row, left := p.getDecodedRow(y); mode {
		case predictAverage:
			raster.FillSlice(row, p.average)
		case predictVertical:
			copy(row, top)
		case predictHorizontal:
			raster.FillSlice(row, left)
		case predictGradient:
			for x, above := range top {
				row[x] = clampSample(int32(above) + int32(left) - int32(corner))
			}
		}
	}
}

func (p *plane) countBlocks() int { return p.side * p.side / 16 }

// getBlockOffsets returns where the current macroblock's block with that index begins in source and in decoded.
func (p *plane) getBlockOffsets(index int) (sourceOffset, decodedOffset int) {
	x, y := index*4&(p.side-1), index*4/p.side*4
	return p.sourceOffset + y*p.stride + x, p.decodedOffset + y*(p.stride+1) + x
}

// transformResiduals sets each block's coefficients from its difference to the prediction, and quantizes all but the first.
func (p *plane) transformResiduals(acStep stepSize) {
	for index := range p.countBlocks() {
		coefficients := &p.coefficients[index]
		sourceOffset, decodedOffset := p.getBlockOffsets(index)
		var sum, absoluteSum int32
		for y := range 4 {
			source, predicted := p.source[sourceOffset+y*p.stride:][:4], p.decoded[decodedOffset+y*(p.stride+1):][:4]
			for x := range 4 {
				residual := int32(source[x]) - int32(predicted[x])
				coefficients[4*y+x], sum, absoluteSum = residual, sum+residual, absoluteSum+raster.Abs(residual)
			}
		}
		// Most blocks of a sticker are flat. Below this sum, an AC coefficient could hardly reach level 1.
		if absoluteSum < acStep.step {
			*coefficients, p.levels[index], p.hasAC[index] = block{(sum + 1) >> 1}, block{}, false
			continue
		}
		coefficients.applyDCT()
		p.hasAC[index] = acStep.quantizeAC(coefficients, &p.levels[index])
	}
}

// addResiduals adds the quantized residuals to the prediction, as a decoder does.
func (p *plane) addResiduals() {
	for index := range p.countBlocks() {
		residuals := &p.coefficients[index]
		if p.hasAC[index] {
			residuals.invertDCT()
		} else if offset := (residuals[0] + 4) >> 3; offset != 0 {
			raster.FillSlice(residuals[:], offset)
		} else {
			continue
		}
		_, decodedOffset := p.getBlockOffsets(index)
		for y := range 4 {
			row := p.decoded[decodedOffset+y*(p.stride+1):][:4]
			for x := range 4 {
				row[x] = clampSample(int32(row[x]) + residuals[4*y+x])
			}
		}
	}
}

// addTokens appends the levels of the macroblock in that column, and reports whether any is nonzero.
func (p *plane) addTokens(tokens *tokenBuffer, kind blockType, column int) (hasLevel bool) {
	blocksPerRow := p.side / 4
	for y := range blocksPerRow {
		for x := range blocksPerRow {
			top := &p.topFlags[column*blocksPerRow+x]
			*top = tokens.addBlock(kind, *top+p.leftFlags[y], &p.levels[y*blocksPerRow+x])
			p.leftFlags[y], hasLevel = *top, hasLevel || *top != 0
		}
	}
	return hasLevel
}
