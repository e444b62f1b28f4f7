package poster

import (
	"fmt"
	"image"
	"image/color"
	"strconv"
	"strings"

	"sticker-bot/internal/poster/typeset"
)

// Card is the content of a table card.
type Card struct {
	EventName string
	Theme
	Link    string     // encoded in the QR code
	Address string     // what a guest types instead of scanning: "@bot" or a web address
	Code    string     // the event code; if empty, CodeLabel is omitted too
	Texts   []CardText // one for each language, at most two; the first is more prominent
}

// CardText is a table card's text in one language.
type CardText struct {
	Headline  string
	Steps     []string // numbered by the card; three or four fit best
	CodeLabel string   // printed between Address and Code
}

const (
	maxCardLanguageCount = 2
	cardMargin           = 90
	cardHeaderHeight     = 800
	cardQRCodeTop        = 520
	cardQRCodeSide       = 600
)

// RenderTableCard returns card as a PNG of 4x6 inches at 300 dpi.
func RenderTableCard(card Card) ([]byte, error) {
	if len(card.Texts) > maxCardLanguageCount {
		return nil, fmt.Errorf("table card has %d languages; the maximum is %d", len(card.Texts), maxCardLanguageCount)
	}
	page := newCanvas(pageWidth, pageHeight, white)
	if err := card.drawHeader(page); err != nil {
		return nil, err
	}
	square := image.Rect(0, 0, cardQRCodeSide, cardQRCodeSide).Add(image.Pt((pageWidth-cardQRCodeSide)/2, cardQRCodeTop))
	fillRoundedRectangle(page, square.Inset(-10), 54, darkText)
	fillRoundedRectangle(page, square, 44, white)
	if err := drawQRCode(page, square, card.Link); err != nil {
		return nil, err
	}
	card.drawSteps(page)
	card.drawFooter(page)
	return encodePage(page)
}

// getCardRow returns the part of the page from top to bottom, without the side margins.
func getCardRow(top, bottom int) image.Rectangle {
	return image.Rect(cardMargin, top, pageWidth-cardMargin, bottom)
}

func (c Card) drawHeader(page *image.RGBA) error {
	background := c.ResolveColor()
	textColor := ChooseTextColor(background)
	fillRectangle(page, image.Rect(0, 0, pageWidth, cardHeaderHeight), background)
	for _, dot := range []struct {
		x, y, radius int
		opacity      float64
	}{{125, 580, 34, 0.3}, {215, 660, 15, 0.6}, {110, 725, 20, 0.45}, {1075, 565, 19, 0.45}, {995, 645, 13, 0.6}, {1090, 715, 36, 0.3}} {
		fillRoundedRectangle(page, image.Rect(dot.x, dot.y, dot.x, dot.y).Inset(-dot.radius), dot.radius, MixColors(background, white, dot.opacity))
	}

	nameBox, headlineBox := getCardRow(80, 190), getCardRow(215, 465)
	if len(c.Logo) > 0 {
		logo, err := renderLogo(c.Logo)
		if err != nil {
			return err
		}
		drawImage(page, image.Rect(350, 54, 850, 214), logo)
		nameBox, headlineBox = getCardRow(226, 300), getCardRow(312, 482)
	}
	drawText(page, nameBox, c.EventName, typeset.Style{Typeface: typeset.Body, MaxSize: 60}, textColor)
	boxes := splitBox(headlineBox, len(c.Texts))
	for index, text := range c.Texts {
		style := []typeset.Style{{MaxSize: 104}, {Typeface: typeset.Body, MaxSize: 62}}[index]
		drawText(page, boxes[index], text.Headline, style, textColor)
	}
	return nil
}

// splitBox returns box for one language, or its upper and lower parts for two.
func splitBox(box image.Rectangle, languageCount int) []image.Rectangle {
	if languageCount < maxCardLanguageCount {
		return []image.Rectangle{box}
	}
	upper, lower := box, box
	upper.Max.Y = box.Min.Y + box.Dy()*11/20
	lower.Min.Y = upper.Max.Y
	return []image.Rectangle{upper, lower}
}

// drawSteps draws one numbered row for each step, with the second language under the first.
func (c Card) drawSteps(page *image.RGBA) {
	stepCount := 0
	for _, text := range c.Texts {
		stepCount = max(stepCount, len(text.Steps))
	}
	if stepCount == 0 {
		return
	}
	area := getCardRow(1155, 1510)
	rowHeight := min(area.Dy()/stepCount, 118)
	radius := rowHeight * 3 / 10
	textLeft := area.Min.X + 2*radius + 28
	top := area.Min.Y + (area.Dy()-rowHeight*stepCount)/2
	masks, textRight := make([][]*image.Alpha, len(c.Texts)), textLeft
	for languageIndex, text := range c.Texts {
		style := typeset.Style{Typeface: typeset.Body, MaxSize: []int{46, 36}[languageIndex], Alignment: typeset.AlignLeft}
		for index, step := range text.Steps {
			row := image.Rect(textLeft, top+index*rowHeight, area.Max.X, top+(index+1)*rowHeight).Inset(rowHeight / 14)
			mask := typeset.RenderText(step, style, splitBox(row, len(c.Texts))[languageIndex])
			masks[languageIndex], textRight = append(masks[languageIndex], mask), max(textRight, mask.Rect.Max.X)
		}
	}

	centeringOffset := image.Pt((area.Max.X-textRight)/2, 0)
	for languageIndex, languageMasks := range masks {
		for _, mask := range languageMasks {
			mask.Rect = mask.Rect.Add(centeringOffset)
			fillMask(page, mask, []color.RGBA{darkText, MixColors(darkText, white, 0.3)}[languageIndex])
		}
	}
	badgeColor := c.ResolveColor()
	for index := range stepCount {
		badge := image.Rect(0, -radius, 2*radius, radius).Add(image.Pt(area.Min.X, top+index*rowHeight+rowHeight/2)).Add(centeringOffset)
		fillRoundedRectangle(page, badge, radius, badgeColor)
		drawText(page, badge, strconv.Itoa(index+1), typeset.Style{MaxSize: max(1, radius*5/4)}, ChooseTextColor(badgeColor))
	}
}

// drawFooter draws Address and Code, for a guest who cannot scan the QR code.
func (c Card) drawFooter(page *image.RGBA) {
	background := MixColors(chooseStickerBackground(c.ResolveColor()), white, 0.6)
	addressColor, addressStyle := ChooseAccentColor(c.ResolveColor(), background), typeset.Style{MaxSize: 48}
	getTextRow := func(top, bottom int) image.Rectangle {
		return image.Rect(cardMargin+30, top, pageWidth-cardMargin-30, bottom)
	}
	if c.Code == "" {
		fillRoundedRectangle(page, getCardRow(1570, 1700), 36, background)
		drawText(page, getTextRow(1605, 1665), c.Address, addressStyle, addressColor)
		return
	}
	var labels []string
	for _, text := range c.Texts {
		labels = append(labels, text.CodeLabel)
	}
	fillRoundedRectangle(page, getCardRow(1525, 1745), 36, background)
	drawText(page, getTextRow(1540, 1600), c.Address, addressStyle, addressColor)
	drawText(page, getTextRow(1600, 1655), strings.Join(labels, " / "), typeset.Style{Typeface: typeset.Body, MaxSize: 32}, darkText)
	drawText(page, getTextRow(1658, 1730), c.Code, typeset.Style{Typeface: typeset.Monospace, MaxSize: 76}, darkText)
}
