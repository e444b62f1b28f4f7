package poster

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"io"
	"time"

	"golang.org/x/image/webp"

	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/codec"
)

// WhatsApp's limits for a sticker pack.
const (
	MinWhatsAppStickerCount = 3
	MaxWhatsAppStickerCount = 30
	maxWhatsAppStickerBytes = 100_000
	whatsAppIconSide        = 96
)

type archiveEntry struct {
	name    string
	content []byte
}

// ConvertToPNG returns stickerWebP as a PNG of the same size, with its transparency.
func ConvertToPNG(stickerWebP []byte) ([]byte, error) {
	decoded, err := sticker.Decode(stickerWebP)
	if err != nil {
		return nil, fmt.Errorf("decode sticker: %w", err)
	}
	return encodePNG(decoded)
}

// WritePNGArchive streams a ZIP archive of stickers to w, as sticker-01.png, sticker-02.png and so on.
// After an error the archive is incomplete.
func WritePNGArchive(w io.Writer, stickers [][]byte) error {
	if len(stickers) == 0 {
		return errNoStickers
	}
	archive := zip.NewWriter(w)
	for index, stickerWebP := range stickers {
		file, err := ConvertToPNG(stickerWebP)
		if err != nil {
			return fmt.Errorf("sticker %d: %w", index+1, err)
		}
		if err := writeArchiveEntry(archive, archiveEntry{fmt.Sprintf("sticker-%02d.png", index+1), file}); err != nil {
			return err
		}
	}
	return archive.Close()
}

// WriteWhatsAppPack writes a .wastickers file to w: a ZIP archive of title.txt, author.txt, a 96 px icon made from
// the first sticker, and the stickers, each under 100 KB. It validates every sticker before it writes anything.
func WriteWhatsAppPack(w io.Writer, title, author string, stickers [][]byte) error {
	if len(stickers) < MinWhatsAppStickerCount || len(stickers) > MaxWhatsAppStickerCount {
		return fmt.Errorf("the pack has %d stickers; WhatsApp requires %d to %d", len(stickers), MinWhatsAppStickerCount, MaxWhatsAppStickerCount)
	}
	icon, err := renderWhatsAppIcon(stickers[0])
	if err != nil {
		return err
	}
	entries := []archiveEntry{{"title.txt", []byte(title)}, {"author.txt", []byte(author)}, {"cover.png", icon}}
	for index, stickerWebP := range stickers {
		file, err := fitWhatsAppLimits(stickerWebP)
		if err != nil {
			return fmt.Errorf("sticker %d: %w", index+1, err)
		}
		entries = append(entries, archiveEntry{fmt.Sprintf("sticker-%02d.webp", index+1), file})
	}
	archive := zip.NewWriter(w)
	for _, entry := range entries {
		if err := writeArchiveEntry(archive, entry); err != nil {
			return err
		}
	}
	return archive.Close()
}

func renderWhatsAppIcon(stickerWebP []byte) ([]byte, error) {
	decoded, err := sticker.Decode(stickerWebP)
	if err != nil {
		return nil, fmt.Errorf("decode sticker 1: %w", err)
	}
	icon := image.NewRGBA(image.Rect(0, 0, whatsAppIconSide, whatsAppIconSide))
	drawImage(icon, icon.Rect, decoded)
	return encodePNG(icon)
}

// fitWhatsAppLimits returns stickerWebP unchanged if it is under maxWhatsAppStickerBytes, or else with less detail.
func fitWhatsAppLimits(stickerWebP []byte) ([]byte, error) {
	config, err := webp.DecodeConfig(bytes.NewReader(stickerWebP))
	if err != nil {
		return nil, fmt.Errorf("decode WebP header: %w", err)
	}
	if config.Width != stickerSide || config.Height != stickerSide {
		return nil, fmt.Errorf("size is %dx%d px; WhatsApp requires %dx%[3]d", config.Width, config.Height, stickerSide)
	}
	if len(stickerWebP) < maxWhatsAppStickerBytes {
		return stickerWebP, nil
	}
	decoded, err := sticker.Decode(stickerWebP)
	if err != nil {
		return nil, fmt.Errorf("decode WebP: %w", err)
	}
	return codec.Encode(decoded, maxWhatsAppStickerBytes-1)
}

// writeArchiveEntry uses Deflate, because streaming ZIP readers reject a stored entry whose size follows its data.
func writeArchiveEntry(archive *zip.Writer, entry archiveEntry) error {
	file, err := archive.CreateHeader(&zip.FileHeader{Name: entry.name, Method: zip.Deflate, Modified: time.Now()})
	if err == nil {
		_, err = file.Write(entry.content)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", entry.name, err)
	}
	return nil
}
