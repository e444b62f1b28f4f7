package heif

import (
	"encoding/binary"
	"iter"
	"slices"
)

// fieldReader reads big-endian fields from data. A read past the end returns zero and sets isTruncated.
type fieldReader struct {
	data        []byte
	isTruncated bool
}

func (r *fieldReader) readBytes(length int) []byte {
	if length < 0 || length > len(r.data) {
		r.data, r.isTruncated = nil, true
		return nil
	}
	field := r.data[:length]
	r.data = r.data[length:]
	return field
}

func (r *fieldReader) readUint(length int) int {
	value := 0
	for _, b := range r.readBytes(length) {
		value = value<<8 | int(b)
	}
	return value
}

// readVersionAndFlags reads the header of an ISOBMFF full box.
func (r *fieldReader) readVersionAndFlags() (version, flags int) {
	return r.readUint(1), r.readUint(3)
}

// readVariableUint reads a field that has 4 bytes if isWide, and otherwise 2.
func (r *fieldReader) readVariableUint(isWide bool) int {
	if isWide {
		return r.readUint(4)
	}
	return r.readUint(2)
}

// readBoxHeader returns the type and payload length of the box at the reader's position, where
// remainingLength bytes of its parent remain. The length is negative if the box is invalid.
func (r *fieldReader) readBoxHeader(remainingLength int) (boxType string, payloadLength int) {
	const extendsToEnd, hasLargeSize = 0, 1
	boxLength, boxType, headerLength := r.readUint(4), string(r.readBytes(4)), 8
	switch boxLength {
	case extendsToEnd:
		boxLength = remainingLength
	case hasLargeSize:
		boxLength, headerLength = r.readUint(8), 16
	}
	if r.isTruncated || boxLength < headerLength || boxLength > remainingLength {
		return boxType, -1
	}
	return boxType, boxLength - headerLength
}

// readBoxes yields the type and payload of each remaining box, up to the first invalid one.
func (r *fieldReader) readBoxes() iter.Seq2[string, *fieldReader] {
	return func(yield func(string, *fieldReader) bool) {
		for len(r.data) > 0 {
			boxType, payloadLength := r.readBoxHeader(len(r.data))
			payload := r.readBytes(payloadLength)
			if r.isTruncated || !yield(boxType, &fieldReader{data: payload}) {
				return
			}
		}
	}
}

func encodeBox(boxType string, fields ...[]byte) []byte {
	payload := slices.Concat(fields...)
	return slices.Concat(encodeUint32(8+len(payload)), []byte(boxType), payload)
}

func encodeUint32(value int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(value)) }
