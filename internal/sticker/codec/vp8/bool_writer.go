package vp8

import "math/bits"

// evenProbability is that of a bit that is as often set as not.
const evenProbability = 128

// boolWriter is VP8's arithmetic coder. Create it with newBoolWriter.
type boolWriter struct {
	output       []byte
	low          uint64 // the interval's start, of which pendingCount+8 bits are not in output
	width        uint32 // the interval's width, from 128 to 255
	pendingCount int
}

func newBoolWriter() *boolWriter { return &boolWriter{width: 255} }

// writeBit codes bit, which is false with a probability of probability/256.
func (w *boolWriter) writeBit(bit bool, probability uint8) {
	split := 1 + (w.width-1)*uint32(probability)>>8
	offset, width := uint32(0), split
	if bit {
		offset, width = split, w.width-split
	}
	shift := bits.LeadingZeros8(uint8(width))
	w.low, w.width = (w.low+uint64(offset))<<shift, width<<shift
	if w.pendingCount += shift; w.pendingCount >= 8 {
		w.flushByte()
	}
}

func (w *boolWriter) flushByte() {
	top := w.low >> w.pendingCount
	for i := len(w.output) - 1; top > 0xFF; i-- { // a carry into the bytes already written
		if w.output[i]++; w.output[i] != 0 {
			break
		}
	}
	w.output = append(w.output, byte(top))
	w.low &= 1<<w.pendingCount - 1
	w.pendingCount -= 8
}

// writeLiteral codes the low bitCount bits of value, the highest first.
func (w *boolWriter) writeLiteral(value, bitCount int) {
	for i := bitCount - 1; i >= 0; i-- {
		w.writeBit(value>>i&1 != 0, evenProbability)
	}
}

// finish returns the coded bytes, with the padding that a decoder reads ahead into.
func (w *boolWriter) finish() []byte {
	w.writeLiteral(0, 32)
	return w.output
}

// estimateProbability returns the probability for a bit that was false falseCount times in totalCount, which is positive.
func estimateProbability(falseCount, totalCount int) uint8 {
	return uint8(min(255, max(1, (256*falseCount+totalCount/2)/totalCount)))
}
