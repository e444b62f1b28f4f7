// Package photo converts the file that a guest sent into the image that a provider receives:
// an upright JPEG of up to 1024 px with no metadata.
package photo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/image/tiff"
	"golang.org/x/sync/semaphore"

	"sticker-bot/internal/photo/heif"
)

// MaxBytes is the maximum file size. It equals Telegram's download limit for bots.
const MaxBytes = 20 << 20

const (
	maxPixelCount = 120_000_000
	maxOutputSide = 1024
	minSide       = 160 // a smaller image has too little facial detail
	jpegQuality   = 90

	// fastQueueBytes is shared by concurrent fast decodes. It fits the largest photo that Telegram
	// compresses, a progressive JPEG of 2560x2560.
	fastQueueBytes    = 64 << 20
	maxFastPixelCount = 17_000_000
	// maxDecodeBytes is the limit for one file. It fits a baseline 4:2:2 JPEG of 50 megapixels.
	maxDecodeBytes = 128 << 20
	// decodeTimeout applies to HEIC and AVIF. The size limits bound the time of the other formats.
	decodeTimeout = 3 * time.Minute
)

var errDecodeTimeout = fmt.Errorf("%w: timeout after %v", ErrTooComplex, decodeTimeout)

// Preparer bounds the memory used for decoding. It is safe for concurrent use. Slow decodes run one
// at a time in their own queue, so they never delay an ordinary photo.
type Preparer struct {
	fastQueue *semaphore.Weighted // weighted in bytes
	slowQueue *semaphore.Weighted
}

// NewPreparer returns a Preparer. The memory bound holds only if the process has a single one.
func NewPreparer() *Preparer {
	return &Preparer{fastQueue: semaphore.NewWeighted(fastQueueBytes), slowQueue: semaphore.NewWeighted(1)}
}

// Prepare returns the image at path as an upright JPEG, downscaled but never upscaled, with
// transparency composited on white. A file that waits in a queue holds only its metadata in memory.
//
// beforeDecode, if not nil, is called once after that wait and before any pixel is decoded. It is not
// called for a file that is rejected from its header.
//
// The error wraps a Rejection, unless it comes from the file system, ctx or beforeDecode.
func (p *Preparer) Prepare(ctx context.Context, path string, beforeDecode func() error) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	plan, err := runDecoder(ctx, func() (decodePlan, error) { return planDecode(io.NewSectionReader(file, 0, info.Size())) })
	if err != nil {
		return nil, err
	}

	queue, weight := p.fastQueue, plan.estimateMemory()
	isSlow := plan.isSlow || weight > fastQueueBytes || countPixels(plan.size) > maxFastPixelCount
	if isSlow {
		queue, weight = p.slowQueue, 1
	}
	if err := queue.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	defer queue.Release(weight)
	if isSlow {
		defer debug.FreeOSMemory() // the next decode must not allocate beside this one's garbage
	}
	if beforeDecode != nil {
		if err := beforeDecode(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, decodeTimeout, errDecodeTimeout)
	defer cancel()
	return runDecoder(ctx, func() ([]byte, error) { return convertToJPEG(ctx, plan) })
}

// runDecoder calls decode, and converts a panic or a decoding error to a Rejection.
func runDecoder[T any](ctx context.Context, decode func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: the decoder panicked: %v", ErrCorrupt, cause)
		}
	}()
	result, err = decode()
	switch {
	case err == nil, isErrorType[Rejection](err), isErrorType[*fs.PathError](err):
		return result, err
	case errors.Is(context.Cause(ctx), errDecodeTimeout):
		return result, errDecodeTimeout
	case ctx.Err() != nil:
		return result, ctx.Err()
	case errors.Is(err, heif.ErrLimitExceeded):
		return result, fmt.Errorf("%w: %w", ErrTooComplex, err)
	case errors.Is(err, heif.ErrUnsupported), isErrorType[tiff.UnsupportedError](err), isErrorType[jpeg.UnsupportedError](err):
		return result, fmt.Errorf("%w: %w", ErrUnsupported, err)
	default:
		return result, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
}

func isErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// decodePlan is what a file's header says about decoding it.
type decodePlan struct {
	size         image.Point
	decoderBytes int64 // the peak memory use of decode, excluding the canvas
	isSlow       bool  // the codec can be slow, or exceed decoderBytes, at any size
	orientations []int // EXIF orientation values, in the order of application
	decode       func(context.Context, *canvas) error
}

func (p decodePlan) estimateMemory() int64 { return p.decoderBytes + estimateCanvasMemory(p.size) }

func countPixels(size image.Point) int64 { return int64(size.X) * int64(size.Y) }

// planDecode reads the header of file, and rejects an image that is outside the limits.
func planDecode(file *io.SectionReader) (decodePlan, error) {
	if file.Size() > MaxBytes {
		return decodePlan{}, ErrTooLarge
	}
	plan, err := planByFormat(file)
	if err != nil {
		return plan, err
	}
	if float64(plan.size.X)*float64(plan.size.Y) > maxPixelCount {
		return plan, ErrTooLarge
	}
	if size := getOutputSize(plan.size); min(size.X, size.Y) < minSide {
		return plan, ErrTooSmall
	}
	if memoryBytes := plan.estimateMemory(); memoryBytes > maxDecodeBytes {
		return plan, fmt.Errorf("%w: it needs %d MB, and the limit is %d MB", ErrTooComplex, memoryBytes>>20, maxDecodeBytes>>20)
	}
	return plan, nil
}

func convertToJPEG(ctx context.Context, plan decodePlan) ([]byte, error) {
	canvas := newCanvas(plan.size)
	if err := plan.decode(ctx, canvas); err != nil {
		return nil, err
	}
	img := canvas.renderOutput()
	if isBlank(img) {
		return nil, ErrBlank
	}
	for _, orientation := range plan.orientations {
		img = applyOrientation(img, orientation)
	}
	var output bytes.Buffer
	err := jpeg.Encode(&output, img, &jpeg.Options{Quality: jpegQuality})
	return output.Bytes(), err
}
