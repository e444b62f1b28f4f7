package photo

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"testing"
)

// bitWriter packs values least significant bit first, as VP8L does.
type bitWriter struct {
	data     []byte
	bitCount int
}

func (w *bitWriter) writeBits(value, count int) {
	for bit := range count {
		if w.bitCount%8 == 0 {
			w.data = append(w.data, 0)
		}
		w.data[w.bitCount/8] |= byte(value>>bit&1) << (w.bitCount % 8)
		w.bitCount++
	}
}

func (w *bitWriter) writeFlag(isSet bool, count int) {
	if isSet {
		w.writeBits(1, count)
	} else {
		w.writeBits(0, count)
	}
}

// writeCode writes a Huffman code, which is stored most significant bit first.
func (w *bitWriter) writeCode(code, length int) {
	for bit := length - 1; bit >= 0; bit-- {
		w.writeBits(code>>bit, 1)
	}
}

// writeFullTree writes a Huffman tree that uses all symbolCount symbols.
func (w *bitWriter) writeFullTree(symbolCount int) {
	shortLength := bits.Len(uint(symbolCount)) - 1
	w.writeBits(0, 1)
	w.writeBits(15, 4)
	for _, length := range []int{17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} {
		w.writeFlag(length == shortLength || length == shortLength+1, 3)
	}
	w.writeBits(0, 1)
	for symbol := range symbolCount {
		w.writeFlag(symbol >= 2<<shortLength-symbolCount, 1)
	}
}

// encodeWebPWithLargestTables returns a black lossless WebP with the most and the largest Huffman trees that the decoder accepts.
func encodeWebPWithLargestTables(side int) []byte {
	const groupCount, colorCacheBits = 2600, 11
	var w bitWriter
	for _, field := range [][2]int{{0x2f, 8}, {side - 1, 14}, {side - 1, 14}, {0, 5}, {1, 1}, {colorCacheBits, 4}, {1, 1}, {0, 3}, {0, 1}} {
		w.writeBits(field[0], field[1])
	}
	// The entropy image gives each tile of 4x4 pixels its group in the red and green channels.
	for _, symbolCount := range []int{280, 256, 256, 256, 40} {
		w.writeFullTree(symbolCount)
	}
	for tileIndex := range side / 4 * (side / 4) {
		green := tileIndex % groupCount & 0xff
		if shortCodeCount := 512 - 280; green < shortCodeCount {
			w.writeCode(green, 8)
		} else {
			w.writeCode(green+shortCodeCount, 9)
		}
		w.writeCode(tileIndex%groupCount>>8, 8)
		w.writeBits(0, 16)
	}
	for range groupCount {
		for _, symbolCount := range []int{280 + 1<<colorCacheBits, 256, 256, 256, 40} {
			w.writeFullTree(symbolCount)
		}
	}
	data := slices.Concat(w.data, make([]byte, side*side*35/8+1)) // symbol 0 of each channel
	data = append(data, make([]byte, len(data)%2)...)
	chunk := binary.LittleEndian.AppendUint32([]byte("WEBPVP8L"), uint32(len(data)))
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(chunk)+len(data))), chunk, data)
}

func TestLosslessWebPUsesSlowQueueAndLowerSizeLimit(t *testing.T) {
	plan, err := planDecode(newSection(encodeWebPWithLargestTables(208)))
	if err != nil || !plan.isSlow {
		t.Errorf("error = %v and isSlow = %v, expected the slow queue", err, plan.isSlow)
	}
	const header3000x3000 = "RIFF\x12\x00\x00\x00WEBPVP8L\x06\x00\x00\x00\x2f\xb7\xcb\xed\x02\x00"
	assertRejected(t, []byte(header3000x3000), ErrTooComplex)
}
