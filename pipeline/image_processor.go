package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/color"

	"sticker-bot/internal/job"
	"sticker-bot/internal/photo"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/sticker"
)

// ImageProcessor does the pipeline's work on pixels. Simulations of thousands of jobs substitute a cheap one.
type ImageProcessor interface {
	// PreparePhoto converts the guest's file at path to a JPEG for a provider. It calls beforeDecode
	// just before the decode begins. An unusable file is reported as a job.FailureReason.
	PreparePhoto(ctx context.Context, path string, beforeDecode func() error) ([]byte, error)
	// IsIntactPhoto reports whether data is a complete result of PreparePhoto.
	IsIntactPhoto(data []byte) bool
	// ChooseKeyColor returns a background color that the person in a prepared photo does not wear.
	ChooseKeyColor(photo []byte) string
	// CutSheet returns a sheet's stickers, or an error that wraps sticker.ErrUncuttable if the sheet is unusable.
	CutSheet(image []byte, grid sticker.Grid) (sticker.CutResult, error)
	// ComposeReviewImage returns a JPEG of stickers, numbered from 1.
	ComposeReviewImage(stickers []sticker.Sticker) ([]byte, error)
	// AddCaption returns the sticker with text rendered on it.
	AddCaption(webp []byte, text string, textColor color.RGBA) ([]byte, error)
}

// NewImageProcessor returns the real ImageProcessor.
func NewImageProcessor() ImageProcessor { return imageProcessor{photo.NewPreparer()} }

type imageProcessor struct{ preparer *photo.Preparer }

func (p imageProcessor) PreparePhoto(ctx context.Context, path string, beforeDecode func() error) ([]byte, error) {
	prepared, err := p.preparer.Prepare(ctx, path, beforeDecode)
	if rejection, ok := errors.AsType[photo.Rejection](err); ok {
		return nil, fmt.Errorf("%w: %w", job.FailureReason(rejection), err) // the two types share their values
	}
	return prepared, err
}

// IsIntactPhoto checks for JPEG's start and end markers.
func (imageProcessor) IsIntactPhoto(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xFF, 0xD8}) && bytes.HasSuffix(data, []byte{0xFF, 0xD9})
}

func (imageProcessor) ChooseKeyColor(prepared []byte) string { return photo.ChooseKeyColor(prepared) }

func (imageProcessor) CutSheet(image []byte, grid sticker.Grid) (sticker.CutResult, error) {
	sheet, err := sticker.DecodeSheet(image)
	if err != nil {
		return sticker.CutResult{}, err
	}
	return sheet.Cut(grid)
}

func (imageProcessor) ComposeReviewImage(stickers []sticker.Sticker) ([]byte, error) {
	return sticker.ComposeReviewImage(stickers)
}

func (imageProcessor) AddCaption(webp []byte, text string, textColor color.RGBA) ([]byte, error) {
	return poster.AddCaption(webp, text, textColor)
}
