package codec

import (
	"image"
	"math/bits"
)

// encodeAlpha returns the payload of an ALPH chunk: a lossless WebP stream (RFC 9649, section 3) whose green
// channel is img's alpha. It uses one fixed prefix code, and backward references of distance 1 only.
func encodeAlpha(img *image.NRGBA) []byte {
	const (
		lossless     = 1
		maxRunLength = 4096
	)
	w := bitWriter{bytes: []byte{lossless}}
	w.writeBits(0, 3) // no transform, no color cache, one set of prefix codes
	w.writeGreenCode()
	for range 3 {
		w.writeSingleSymbolCode(0) // red, blue and alpha
	}
	w.writeSingleSymbolCode(1) // the distance to the pixel on the left

	for y := range img.Rect.Dy() {
		row := img.Pix[y*img.Stride:][:4*img.Rect.Dx()]
		for i := 3; i < len(row); {
			alpha, repeatCount := row[i], 0
			for i += 4; i < len(row) && row[i] == alpha && repeatCount < maxRunLength; i += 4 {
				repeatCount++
			}
			w.writePrefixCode(1<<8|uint(alpha), 9)
			if repeatCount > 0 {
				w.writeRepeat(uint(repeatCount))
			}
		}
	}
	w.writeBits(0, 7)
	return w.bytes
}

type bitWriter struct {
	bytes        []byte
	pending      uint
	pendingCount int
}

// writeBits appends length bits of value, least significant first.
func (w *bitWriter) writeBits(value uint, length int) {
	w.pending |= value << w.pendingCount
	for w.pendingCount += length; w.pendingCount >= 8; w.pendingCount -= 8 {
		w.bytes = append(w.bytes, byte(w.pending))
		w.pending >>= 8
	}
}

// writePrefixCode appends length bits of value, most significant first.
func (w *bitWriter) writePrefixCode(value uint, length int) {
	w.writeBits(bits.Reverse(value)>>(bits.UintSize-length), length)
}

// writeSingleSymbolCode declares a prefix code whose only symbol, 0 or 1, takes no bits.
func (w *bitWriter) writeSingleSymbolCode(symbol uint) { w.writeBits(1|symbol<<3, 4) }

// writeGreenCode declares a code with 9 bits for the 256 literals, 5 for the first 8 length symbols and 6 for
// the other 16. The code lengths are themselves coded: 9 as 0, 5 as 10 and 6 as 11.
func (w *bitWriter) writeGreenCode() {
	lengthCode := []uint{17: 0, 5: 2, 6: 2, 9: 1, 18: 0}
	order := []int{17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9}
	w.writeBits(0, 1)
	w.writeBits(uint(len(order)-4), 4)
	for _, length := range order {
		w.writeBits(lengthCode[length], 3)
	}
	w.writeBits(0, 1) // every symbol's length follows
	for range 256 {
		w.writePrefixCode(0b0, 1)
	}
	for range 8 {
		w.writePrefixCode(0b10, 2)
	}
	for range 16 {
		w.writePrefixCode(0b11, 2)
	}
}

// writeRepeat appends a backward reference that repeats the previous pixel count times.
func (w *bitWriter) writeRepeat(count uint) {
	rest := count - 1
	extra := max(0, bits.Len(rest)-2)
	if symbol := uint(2*extra) + rest>>extra; symbol < 8 {
		w.writePrefixCode(symbol, 5)
	} else {
		w.writePrefixCode(symbol+8, 6)
	}
	w.writeBits(rest&(1<<extra-1), extra)
}
