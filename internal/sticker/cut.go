package sticker

import (
	"errors"
	"fmt"
	"image"
	"runtime"

	"golang.org/x/sync/errgroup"

	"sticker-bot/internal/sticker/layout"
	"sticker-bot/internal/sticker/matte"
	"sticker-bot/internal/sticker/raster"
)

// ErrUncuttable is wrapped by every error that means the sheet is unusable, and by no other.
var ErrUncuttable = errors.New("the sheet cannot be cut")

// CutResult lists a sheet's stickers and dropped figures, in reading order.
type CutResult struct {
	Stickers []Sticker
	Defects  []Defect
}

// Sticker is one encoded figure.
type Sticker struct {
	// CellIndex is the figure's index, from 0, in the requested grid, even if other cells are empty or
	// dropped. If the sheet has another grid, it is the index in reading order.
	CellIndex int
	// WebP is 512 px square, has a transparent margin, and is within Telegram's size limit.
	WebP []byte

	preview *image.YCbCr // set by Cut, so that ComposeReviewImage need not decode WebP
}

// Defect identifies a figure that was dropped.
type Defect struct {
	CellIndex int
	Kind      DefectKind
}

// DefectKind is the reason why a figure was dropped.
type DefectKind = layout.DefectKind

// The defect kinds.
const (
	DefectTooSmall = layout.DefectTooSmall // under a third of the median area
	DefectMerged   = layout.DefectMerged   // overlaps a neighbor
	DefectCropped  = layout.DefectCropped  // cut off by the sheet's edge
)

// maxWorkerCount bounds the stickers that one Cut renders at once; each needs about 8 MB.
const maxWorkerCount = 4

// Cut finds the figures and encodes a sticker of each. hint is the requested grid, which the sheet need not
// match. If the sheet is unusable the error wraps ErrUncuttable; an encoder error does not.
func (s *Sheet) Cut(hint Grid) (CutResult, error) {
	sheetMatte, figures, defects, err := s.findFigures(hint)
	if err != nil {
		return CutResult{}, fmt.Errorf("%w: %w", ErrUncuttable, err)
	}
	stickers, err := encodeStickers(sheetMatte, figures)
	if err != nil {
		return CutResult{}, err
	}
	return CutResult{Stickers: stickers, Defects: defects}, nil
}

// findFigures returns the sheet's matte, its valid figures and the defects of the others.
func (s *Sheet) findFigures(hint Grid) (sheetMatte *matte.Matte, valid []layout.Figure, defects []Defect, err error) {
	if hint != (Grid{}) && !hint.isValid() {
		return nil, nil, nil, fmt.Errorf("invalid grid %s: expected 1 to %d rows and columns", hint, maxGridSide)
	}
	if sheetMatte, err = matte.New(s.pixels); err != nil {
		return nil, nil, nil, err
	}
	valid, defects, err = selectValidFigures(sheetMatte, hint)
	return sheetMatte, valid, defects, err
}

func selectValidFigures(sheetMatte *matte.Matte, hint Grid) (valid []layout.Figure, defects []Defect, err error) {
	figures, err := layout.FindFigures(sheetMatte.Foreground, layout.Grid(hint))
	if err != nil {
		return nil, nil, err
	}
	if !sheetMatte.HasDistinctBackground() && layout.IsTiledPortraits(figures, sheetMatte.Foreground.Bounds()) {
		return nil, nil, errors.New("the sheet has portraits on opaque tiles instead of figures on a background")
	}
	for _, figure := range figures {
		if figure.Defect == layout.DefectNone {
			valid = append(valid, figure)
		} else {
			defects = append(defects, Defect{CellIndex: figure.CellIndex, Kind: figure.Defect})
		}
	}
	return valid, defects, nil
}

func encodeStickers(sheetMatte *matte.Matte, figures []layout.Figure) ([]Sticker, error) {
	stickers := make([]Sticker, len(figures))
	span := computeCommonSpan(figures)
	var group errgroup.Group
	group.SetLimit(min(maxWorkerCount, runtime.GOMAXPROCS(0)))
	for i, figure := range figures {
		group.Go(func() (err error) {
			// The caller cannot recover from a panic on this goroutine, which would end the process.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("cell %d: panic: %v", figure.CellIndex, cause)
				}
			}()
			img := renderSticker(sheetMatte.ExtractFigure(figure.Region), span)
			stickers[i] = Sticker{CellIndex: figure.CellIndex, preview: renderPreview(img)}
			stickers[i].WebP, err = Encode(img)
			return err
		})
	}
	return stickers, group.Wait()
}

// computeCommonSpan returns the figure length that fills a sticker: the 60th percentile, so that all but the
// largest poses share one scale. It does not depend on the grid, so sheets of different grids match.
func computeCommonSpan(figures []layout.Figure) int {
	return 2*matte.Margin + raster.ComputeQuantile(figures, 0.6, func(f layout.Figure) int { return max(f.Box.Dx(), f.Box.Dy()) })
}
