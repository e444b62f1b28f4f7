package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // the format of every photo in a Telegram message
	"image/png"
	"os"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/raster"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

const (
	// maxLogoMemory bounds estimateLogoMemory. It fits Telegram's largest photo, and safeLogoSide in any encoding.
	maxLogoMemory = 80 << 20
	safeLogoSide  = 1600
	// maxLogoSide bounds the scaler's filter tables, which grow with a side and not with the area.
	maxLogoSide = 8192
	// storedLogoSide is the longer side, in pixels, to which a larger logo is scaled.
	storedLogoSide      = 1024
	logoDownloadTimeout = 2 * time.Minute
)

var (
	errLogoUnusable = errors.New("the logo is not a usable PNG or JPEG image")
	errLogoTooLarge = errors.New("the logo exceeds maxLogoSide or maxLogoMemory")
)

// enqueueLogoChange queues the download of the file, and makes it the logo of edit's event.
func (r *request) enqueueLogoChange(edit fieldEdit, file chat.ImageFile) {
	r.enqueueTask(func(ctx context.Context) error {
		err := r.saveLogo(ctx, edit, file)
		switch {
		case errors.Is(err, errLogoTooLarge), errors.Is(err, telegram.ErrFileTooBig):
			err = r.rejectValue(ctx, edit, r.translate("admin.logo.too_large", locales.Int("side", safeLogoSide)))
		case errors.Is(err, errLogoUnusable):
			err = r.rejectValue(ctx, edit, r.translate("admin.logo.unusable"))
		case errors.Is(err, telegram.ErrFileUnavailable), errors.Is(err, telegram.ErrLocalServer), errors.Is(err, context.DeadlineExceeded):
			err = r.rejectValue(ctx, edit, r.translate("admin.logo.not_downloaded"))
		case err != nil && ctx.Err() != nil: // after a shutdown, the image that is sent again is still no selfie
			return r.openFieldPrompt(context.WithoutCancel(ctx), edit)
		}
		if err != nil {
			r.reportError(err)
		}
		return nil
	})
}

func (r *request) saveLogo(ctx context.Context, edit fieldEdit, file chat.ImageFile) error {
	options := r.console.options
	logo, err := r.downloadLogo(ctx, file)
	if err != nil {
		return err
	}
	id, err := options.Store.SaveLogo(logo)
	if err != nil {
		return err
	}
	changed, err := options.Pipeline.UpdateEvent(ctx, edit.event.ID, func(e *event.Event) error {
		e.Logo = id
		return nil
	})
	if err != nil {
		return err
	}
	return r.confirmField(ctx, edit, changed, "")
}

func (r *request) downloadLogo(ctx context.Context, file chat.ImageFile) (store.Logo, error) {
	ctx, cancel := context.WithTimeout(ctx, logoDownloadTimeout)
	defer cancel()
	path := r.console.options.Store.NewUploadPath()
	if err := r.console.options.Client.DownloadFile(ctx, file.FileID, path); err != nil {
		return store.Logo{}, err
	}
	defer os.Remove(path)
	r.console.logoConversion.Lock()
	defer r.console.logoConversion.Unlock()
	data, err := os.ReadFile(path)
	if err != nil {
		return store.Logo{}, err
	}
	return convertLogo(data, file.IsPhoto)
}

// estimateLogoMemory returns the peak bytes of convertLogo. It assumes the most expensive encoding
// that header allows: interlaced for PNG, and progressive without subsampling for a JPEG document.
func estimateLogoMemory(header image.Config, isPhoto bool) int {
	bytesPerPixel := 12
	switch header.ColorModel {
	case color.CMYKModel:
		bytesPerPixel = 28
	case color.YCbCrModel, color.RGBA64Model, color.NRGBA64Model:
		if !isPhoto {
			bytesPerPixel = 19
		}
	}
	return header.Width * header.Height * bytesPerPixel
}

// convertLogo returns both forms of the logo in data, or errLogoUnusable or errLogoTooLarge.
func convertLogo(data []byte, isPhoto bool) (store.Logo, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format != "png" && format != "jpeg" {
		return store.Logo{}, errLogoUnusable
	}
	if max(header.Width, header.Height) > maxLogoSide || estimateLogoMemory(header, isPhoto) > maxLogoMemory {
		return store.Logo{}, errLogoTooLarge
	}
	logo, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return store.Logo{}, errLogoUnusable
	}
	if side := max(header.Width, header.Height); side > storedLogoSide {
		logo = raster.Scale(logo, image.Pt(max(1, header.Width*storedLogoSide/side), max(1, header.Height*storedLogoSide/side)))
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, logo); err != nil {
		return store.Logo{}, err
	}
	webp, err := sticker.EncodeLogo(encoded.Bytes())
	if err != nil {
		return store.Logo{}, fmt.Errorf("%w: %w", errLogoUnusable, err)
	}
	return store.Logo{PNG: encoded.Bytes(), Sticker: webp}, nil
}
