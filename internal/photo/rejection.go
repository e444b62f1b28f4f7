package photo

import "fmt"

// Rejection is an error in the file itself, which its sender can fix by sending another file.
// Its values are stored as job failure reasons.
type Rejection string

// The reasons for which Prepare rejects a file.
const (
	ErrNotImage    Rejection = "not_picture"
	ErrCorrupt     Rejection = "broken"
	ErrTooSmall    Rejection = "tiny"
	ErrBlank       Rejection = "blank"
	ErrTooLarge    Rejection = "too_large"
	ErrUnsupported Rejection = "unsupported"
	ErrTooComplex  Rejection = "too_complex"
)

func (r Rejection) Error() string {
	switch r {
	case ErrNotImage:
		return "the file is not a JPEG, PNG, HEIC, AVIF, WebP, GIF, BMP or TIFF image"
	case ErrTooSmall:
		return fmt.Sprintf("the image is too small or too narrow: each side needs %d px", minSide)
	case ErrBlank:
		return "the image has a single color"
	case ErrTooLarge:
		return fmt.Sprintf("the image exceeds %d MB or %d megapixels", MaxBytes>>20, maxPixelCount/1_000_000)
	case ErrUnsupported:
		return "the image is a RAW file or uses an unsupported encoding"
	case ErrTooComplex:
		return "decoding the image would exceed the memory or time limit"
	default:
		return "the image is corrupt or truncated"
	}
}
