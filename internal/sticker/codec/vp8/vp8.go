// Package vp8 encodes a VP8 key frame (RFC 6386), the color data of a lossy WebP.
//
// Encoding is the largest CPU cost of a pack, and libwebp transpiled to Go is several times slower than this
// encoder, which suits stickers: it predicts whole macroblocks only, and skips the transform of flat blocks.
package vp8

import (
	"encoding/binary"
	"image"
	"slices"
)

// MacroblockSide is the side of a macroblock, in pixels.
const MacroblockSide = 16

// macroblock is what the frame header stores for each macroblock.
type macroblock struct {
	lumaMode, chromaMode predictionMode
	isSkipped            bool // all its levels are zero, so it has no tokens
}

type encoder struct {
	luma   *plane
	chroma []*plane
	tokens tokenBuffer

	acStep, chromaDCStep, secondDCStep, secondACStep stepSize
	// These are plane.topFlags and leftFlags for the blocks of luma DC coefficients.
	topDCFlags []int
	leftDCFlag int
}

// Encode returns the frame for the top left size pixels of img. img must be 4:2:0 with no padding
// between rows, and its sides must be those of size rounded up to multiples of MacroblockSide.
func Encode(img *image.YCbCr, size image.Point, quantizer Quantizer) []byte {
	columnCount, rowCount := img.Rect.Dx()/MacroblockSide, img.Rect.Dy()/MacroblockSide
	e := encoder{
		luma:   newPlane(img.Y, img.YStride, MacroblockSide),
		chroma: []*plane{newPlane(img.Cb, img.CStride, MacroblockSide/2), newPlane(img.Cr, img.CStride, MacroblockSide/2)},
		tokens: make(tokenBuffer, 0, len(img.Y)), topDCFlags: make([]int, columnCount),
		acStep: newStepSize(quantizer.acStep), chromaDCStep: newStepSize(quantizer.dcStep),
		secondDCStep: newStepSize(2 * quantizer.dcStep), secondACStep: newStepSize(quantizer.acStep * 155 / 100),
	}
	macroblocks := make([]macroblock, 0, columnCount*rowCount)
	for row := range rowCount {
		e.leftDCFlag = 0
		for column := range columnCount {
			macroblocks = append(macroblocks, e.encodeMacroblock(column, row))
		}
	}

	header := newFrameHeader(quantizer)
	tokens := e.tokens.encode(header)
	writeMacroblocks(header, macroblocks)
	headerBytes := header.finish()
	const showFrameFlag, startCode = 1 << 4, "\x9d\x01\x2a"
	frameTag := binary.LittleEndian.AppendUint32(nil, uint32(len(headerBytes)<<5|showFrameFlag))[:3]
	dimensions := binary.LittleEndian.AppendUint32(nil, uint32(size.X|size.Y<<16))
	return slices.Concat(frameTag, []byte(startCode), dimensions, headerBytes, tokens)
}

// predictPlanes writes the prediction of the mode that suits planes best, transforms the residuals, and returns the mode.
func (e *encoder) predictPlanes(column, row int, planes ...*plane) predictionMode {
	var errors [4]int32
	for _, p := range planes {
		p.selectMacroblock(column, row)
		p.addPredictionErrors(&errors)
	}
	mode := predictionMode(slices.Index(errors[:], slices.Min(errors[:])))
	for _, p := range planes {
		p.writePrediction(mode)
		p.transformResiduals(e.acStep)
	}
	return mode
}

func (e *encoder) encodeMacroblock(column, row int) macroblock {
	result := macroblock{lumaMode: e.predictPlanes(column, row, e.luma), chromaMode: e.predictPlanes(column, row, e.chroma...)}
	firstToken := len(e.tokens)
	e.leftDCFlag = e.tokens.addBlock(lumaDCBlock, e.topDCFlags[column]+e.leftDCFlag, new(e.quantizeLumaDC()))
	e.topDCFlags[column] = e.leftDCFlag
	hasLevel := e.luma.addTokens(&e.tokens, lumaACBlock, column) || e.leftDCFlag != 0
	e.luma.addResiduals()
	for _, p := range e.chroma {
		for index := range p.countBlocks() {
			p.levels[index][0] = e.chromaDCStep.quantizeCoefficient(&p.coefficients[index][0])
		}
		hasLevel = p.addTokens(&e.tokens, chromaBlock, column) || hasLevel
		p.addResiduals()
	}
	if result.isSkipped = !hasLevel; result.isSkipped {
		e.tokens = e.tokens[:firstToken]
	}
	return result
}

// quantizeLumaDC returns the levels of the second transform, over the luma blocks' first
// coefficients, and replaces those with the values that a decoder restores.
func (e *encoder) quantizeLumaDC() (levels block) {
	var coefficients block
	for index := range coefficients {
		coefficients[index] = e.luma.coefficients[index][0]
	}
	coefficients.applyHadamard(0, 1)
	levels[0] = e.secondDCStep.quantizeCoefficient(&coefficients[0])
	e.secondACStep.quantizeAC(&coefficients, &levels)
	coefficients.applyHadamard(3, 3)
	for index, coefficient := range coefficients {
		e.luma.coefficients[index][0] = coefficient
	}
	return levels
}

// newFrameHeader writes the header's fields up to the token probabilities.
func newFrameHeader(quantizer Quantizer) *boolWriter {
	header := newBoolWriter()
	header.writeLiteral(0, 4)                 // BT.601, clamped samples, no segments, the normal loop filter
	header.writeLiteral(quantizer.index/2, 6) // the loop filter's level
	header.writeLiteral(0, 3+1+2)             // its sharpness, no adjustments of it, one token partition
	header.writeLiteral(quantizer.index, 7)
	header.writeLiteral(0, 5+1) // no deltas to that index; the probabilities are not kept for later frames
	return header
}

// writeMacroblocks writes each macroblock's skip flag and modes. The modes' probabilities are fixed by the format.
func writeMacroblocks(header *boolWriter, macroblocks []macroblock) {
	codedCount := 0
	for _, m := range macroblocks {
		if !m.isSkipped {
			codedCount++
		}
	}
	skipProbability := estimateProbability(codedCount, len(macroblocks))
	header.writeLiteral(1, 1) // skip flags are present
	header.writeLiteral(int(skipProbability), 8)
	for _, m := range macroblocks {
		header.writeBit(m.isSkipped, skipProbability)
		header.writeBit(true, 145) // one mode for all luma blocks
		if header.writeBit(m.lumaMode >= predictHorizontal, 156); m.lumaMode >= predictHorizontal {
			header.writeBit(m.lumaMode == predictGradient, 128)
		} else {
			header.writeBit(m.lumaMode == predictVertical, 163)
		}
		for mode, probability := range []uint8{142, 114, 183} {
			if header.writeBit(int(m.chromaMode) > mode, probability); int(m.chromaMode) == mode {
				break
			}
		}
	}
}
