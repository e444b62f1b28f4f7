package photo

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"sticker-bot/internal/testcorpus"
)

func TestPrepareCorpusPhotoHasUprightSize(t *testing.T) {
	directory := testcorpus.FindDirectory(t, "photos")
	for _, row := range strings.Split(strings.TrimSpace(string(readFile(t, directory, "INDEX.tsv"))), "\n")[1:] {
		var name string
		var size image.Point
		if _, err := fmt.Sscan(row, &name, &size.X, &size.Y); err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			file := readFile(t, directory, name)
			if min(size.X, size.Y) < minSide {
				assertRejected(t, file, ErrTooSmall)
				return
			}
			if actual, expected := prepareImage(t, file).Bounds().Size(), getOutputSize(size); actual != expected {
				t.Errorf("size = %v, expected %v", actual, expected)
			}
			assertRejected(t, file[:len(file)/20], ErrCorrupt)
			if strings.HasSuffix(name, ".jpg") {
				prepareImage(t, file[:len(file)-100])
			}
		})
	}
}

func TestPrepareRegressionPhotos(t *testing.T) {
	directory := testcorpus.FindDirectory(t, "regressions/photos")
	assertRejected(t, readFile(t, directory, "48mp.heic"), ErrTooComplex) // one tile
	assertRejected(t, readFile(t, directory, "48mp-progressive-444.jpg"), ErrTooComplex)
	if actual, expected := prepareImage(t, readFile(t, directory, "small.avif")).Bounds().Size(), image.Pt(517, 606); actual != expected {
		t.Errorf("small.avif: size = %v, expected %v", actual, expected)
	}
}
