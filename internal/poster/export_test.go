package poster

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"

	"sticker-bot/internal/sticker"
)

func openArchive(t *testing.T, file *bytes.Buffer, expectedEntryCount int) *zip.Reader {
	t.Helper()
	archive := requireNoError(zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len())))
	if len(archive.File) != expectedEntryCount {
		t.Fatalf("the archive has %d entries, expected %d", len(archive.File), expectedEntryCount)
	}
	return archive
}

func assertTransparentSquare(t *testing.T, source image.Image, side int) {
	t.Helper()
	_, _, _, cornerAlpha := source.At(0, 0).RGBA()
	_, _, _, centerAlpha := source.At(side/2, side/2).RGBA()
	if source.Bounds() != image.Rect(0, 0, side, side) || cornerAlpha != 0 || centerAlpha != 0xffff {
		t.Errorf("bounds are %v, alpha is %d in the corner and %d in the center", source.Bounds(), cornerAlpha, centerAlpha)
	}
}

func TestWritePNGArchiveKeepsOrderColorAndAlpha(t *testing.T) {
	var file bytes.Buffer
	if err := WritePNGArchive(&file, getTestPack()[:3]); err != nil {
		t.Fatal(err)
	}
	archive := openArchive(t, &file, 3)
	for index := range 3 {
		decoded := requireNoError(png.Decode(requireNoError(archive.Open(fmt.Sprintf("sticker-%02d.png", index+1)))))
		assertTransparentSquare(t, decoded, 512)
		assertShowsColor(t, decoded, getStickerColor(index))
	}
}

func TestWriteWhatsAppPackMeetsLimits(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 512, 512))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for index := range 512 * 512 {
		noise.Pix[4*index+3] = uint8(0xff * min(1, index/512/12))
	}
	oversized := requireNoError(sticker.Encode(noise))
	if len(oversized) < 100_000 {
		t.Fatalf("the oversized fixture has only %d bytes", len(oversized))
	}
	var file bytes.Buffer
	if err := WriteWhatsAppPack(&file, "Әйгерім", "Gala", [][]byte{getTestPack()[0], getTestPack()[1], oversized}); err != nil {
		t.Fatal(err)
	}
	archive := openArchive(t, &file, 6)
	for name, expected := range map[string]string{"title.txt": "Әйгерім", "author.txt": "Gala", "sticker-02.webp": string(getTestPack()[1])} {
		if actual := string(requireNoError(fs.ReadFile(archive, name))); actual != expected {
			t.Errorf("%s is %.20q, expected %.20q", name, actual, expected)
		}
	}
	icon, compressed := requireNoError(fs.ReadFile(archive, "cover.png")), requireNoError(fs.ReadFile(archive, "sticker-03.webp"))
	if len(icon) >= 50_000 || len(compressed) >= 100_000 {
		t.Errorf("the icon has %d bytes and the oversized sticker %d", len(icon), len(compressed))
	}
	assertTransparentSquare(t, requireNoError(png.Decode(bytes.NewReader(icon))), 96)
	assertTransparentSquare(t, requireNoError(sticker.Decode(compressed)), 512)
}

func TestWriteWhatsAppPackInvalidPackWritesNothing(t *testing.T) {
	valid := getTestPack()[0]
	for name, stickers := range map[string][][]byte{
		"2 stickers":  {valid, valid},
		"31 stickers": slices.Repeat([][]byte{valid}, 31),
		"corrupt":     {valid, valid, []byte("RIFF")},
		"wrong size":  {valid, valid, requireNoError(sticker.Encode(image.NewNRGBA(image.Rect(0, 0, 64, 64))))},
	} {
		var file bytes.Buffer
		if err := WriteWhatsAppPack(&file, "Gala", "Gala", stickers); err == nil || file.Len() > 0 {
			t.Errorf("%s: wrote %d bytes, error is %v", name, file.Len(), err)
		}
	}
}
