package testharness

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"os"
	"slices"
	"strconv"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/sticker"
)

const (
	// photoPrefix begins a stub photo, whose remaining bytes name its guest. The stub painter and
	// processor copy them into each sticker, so a test can tell whose photo a set was made from.
	photoPrefix = "photo of "
	// blankWebP is one transparent pixel. It begins every stub sticker; decoders ignore what follows.
	blankWebP = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"

	// PanickingSheet makes StubImageProcessor.CutSheet panic.
	PanickingSheet = "panic"
)

// NewSelfie returns a stub photo of the user.
func NewSelfie(userID int64) []byte { return fmt.Appendf(nil, "%s%d.", photoPrefix, userID) }

// NewSheet returns a stub sheet with figureCount usable figures, for a test's own painter.
func NewSheet(photo []byte, figureCount int) []byte {
	return fmt.Appendf(nil, "%d|%s", figureCount, photo)
}

// IsSetFromGuest reports whether every sticker of set came from that user's NewSelfie.
func IsSetFromGuest(set fake.StickerSet, userID int64) bool {
	for _, s := range set.Stickers {
		if !bytes.HasSuffix(s.Data, NewSelfie(userID)) {
			return false
		}
	}
	return len(set.Stickers) > 0
}

func paintStubSheet(photo []byte, canvas fake.Canvas) []byte {
	return NewSheet(photo, canvas.RowCount*canvas.ColumnCount)
}

func renderStubPreview(string, poster.Theme, [][]byte) ([]byte, error) {
	var preview bytes.Buffer
	err := jpeg.Encode(&preview, image.NewGray(image.Rect(0, 0, 8, 8)), nil)
	return preview.Bytes(), err
}

// StubImageProcessor is a pipeline.ImageProcessor for stub photos and sheets. It rejects any other file as not an image.
type StubImageProcessor struct{}

func (p StubImageProcessor) PreparePhoto(_ context.Context, path string, beforeDecode func() error) ([]byte, error) {
	original, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !p.IsIntactPhoto(original) {
		return nil, job.FailureNotImage
	}
	return original, beforeDecode()
}

func (StubImageProcessor) IsIntactPhoto(data []byte) bool {
	return bytes.HasPrefix(data, []byte(photoPrefix))
}

func (StubImageProcessor) ChooseKeyColor([]byte) string { return "#00FF00" }

func (StubImageProcessor) CutSheet(sheet []byte, _ sticker.Grid) (cut sticker.CutResult, _ error) {
	if string(sheet) == PanickingSheet {
		panic("injected panic in CutSheet")
	}
	countText, photo, _ := bytes.Cut(sheet, []byte("|"))
	figureCount, _ := strconv.Atoi(string(countText))
	if figureCount == 0 {
		return cut, sticker.ErrUncuttable
	}
	for cellIndex := range figureCount {
		cut.Stickers = append(cut.Stickers, sticker.Sticker{CellIndex: cellIndex, WebP: append([]byte(blankWebP), photo...)})
	}
	return cut, nil
}

// ComposeReviewImage returns the stub sheet that stickers would be cut from.
func (StubImageProcessor) ComposeReviewImage(stickers []sticker.Sticker) ([]byte, error) {
	return NewSheet(stickers[0].WebP[len(blankWebP):], len(stickers)), nil
}

// AddCaption inserts "[text]" before the sticker's photo.
func (StubImageProcessor) AddCaption(webp []byte, text string, _ color.RGBA) ([]byte, error) {
	return slices.Insert(slices.Clone(webp), len(blankWebP), []byte("["+text+"]")...), nil
}

// WriteUpload stores the user's NewSelfie as a channel does an upload, and returns its path.
func (h *Harness) WriteUpload(userID int64) string {
	path := h.App.Store.NewUploadPath()
	if err := os.WriteFile(path, NewSelfie(userID), 0o600); err != nil {
		h.t.Error(err)
	}
	return path
}
