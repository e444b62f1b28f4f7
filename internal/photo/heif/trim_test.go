package heif

import (
	"bytes"
	"slices"
	"testing"
)

const (
	av1SequenceHeader = "\x0a\x01\x00"
	av1Frame          = "\x32\x02\x00\x00"
	hevcFirstSlice    = "\x00\x00\x00\x03\x26\x01\x80"
	hevcLaterSlice    = "\x00\x00\x00\x03\x26\x01\x00"
)

func TestTrimToFirstAV1FrameRemovesLaterFrames(t *testing.T) {
	const expected = av1SequenceHeader + av1Frame
	if actual := trimToFirstAV1Frame([]byte(expected + av1Frame + av1Frame)); string(actual) != expected {
		t.Errorf("result = %q, expected %q", actual, expected)
	}
}

func TestTrimToFirstHEVCFrameKeepsAllItsSlices(t *testing.T) {
	const expected = hevcFirstSlice + hevcLaterSlice
	if actual := trimToFirstHEVCFrame([]byte(expected + expected)); string(actual) != expected {
		t.Errorf("result = %q, expected %q", actual, expected)
	}
}

func FuzzTrimBitstream(f *testing.F) {
	f.Add([]byte(av1SequenceHeader + av1Frame + av1Frame))
	f.Add([]byte(hevcFirstSlice + hevcLaterSlice + hevcFirstSlice))
	f.Fuzz(func(t *testing.T, data []byte) {
		hevcFrame := trimToFirstHEVCFrame(data)
		if actual := trimToFirstHEVCFrame(slices.Clip(hevcFrame)); !bytes.Equal(actual, hevcFrame) {
			t.Errorf("second HEVC result = %q, expected %q", actual, hevcFrame)
		}
		if frame := trimToFirstAV1Frame(data); !bytes.HasPrefix(data, frame) {
			t.Errorf("AV1 result %q is not a prefix of the input", frame)
		}
	})
}
