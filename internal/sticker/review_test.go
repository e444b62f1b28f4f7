package sticker

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"testing"
)

func TestComposeReviewImageShowsNumberedStickersInOrder(t *testing.T) {
	t.Parallel()
	colors := []color.NRGBA{heartRed, shirtBlue, skin}
	result, err := renderFlatSheet(Grid{1, 3}, pureGreen, func(cell int) []part { return []part{newDiscPart(0, 0, 0.35, colors[cell])} }).Cut(Grid{1, 3})
	if err != nil {
		t.Fatal(err)
	}
	result.Stickers[1] = Sticker{WebP: result.Stickers[1].WebP} // as loaded from storage, with no preview
	data, err := ComposeReviewImage(result.Stickers)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	img, labelAreas := convertToNRGBA(decoded), map[int]bool{}
	for i, expected := range colors {
		left, top := i%2*previewSide, i/2*(previewSide+labelHeight)
		if actual := img.NRGBAAt(left+128, top+labelHeight+128); !isNearColor(actual, expected, 8) {
			t.Errorf("sticker %d is %v, expected %v", i+1, actual, expected)
		}
		if actual := img.NRGBAAt(left+250, top+labelHeight+250); !isNearColor(actual, color.NRGBA{reviewGray, reviewGray, reviewGray, 255}, 4) {
			t.Errorf("the background of sticker %d is %v, expected gray", i+1, actual)
		}
		label := image.NewNRGBA(image.Rect(0, 0, 64, labelHeight))
		for y := range labelHeight {
			copy(label.Pix[y*label.Stride:][:label.Stride], img.Pix[img.PixOffset(left, top+y):])
		}
		area := countPixels(label, lineBlack, 40)
		if area < 50 || labelAreas[area] {
			t.Errorf("label %d has %d dark px, expected a distinct digit", i+1, area)
		}
		labelAreas[area] = true
	}
}

func TestComposeReviewImageInvalidStickersReturnsError(t *testing.T) {
	for name, stickers := range map[string][]Sticker{
		"none":       nil,
		"not WebP":   {{WebP: []byte("text")}},
		"wrong size": {{WebP: encodeFile(t, renderSmallSheet(pureGreen), false)}},
	} {
		if _, err := ComposeReviewImage(stickers); err == nil {
			t.Errorf("%s: expected an error", name)
		}
	}
}
