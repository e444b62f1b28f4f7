package poster

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"math"

	"sticker-bot/internal/poster/typeset"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/raster"
)

var errNoStickers = errors.New("the pack has no stickers")

// Print is the content of a pack's photo print.
type Print struct {
	Title string
	Theme
	Stickers [][]byte // WebP files
	Link     string   // optional; encoded in a QR code in the header
	Code     string   // optional; printed under Title
}

// RenderPrint returns content as a PNG of 4x6 inches at 300 dpi.
func RenderPrint(content Print) ([]byte, error) {
	const margin, gap = 54, 30 // borderless printing crops up to 4 mm, or 47 px
	headerHeight := 150
	if content.Link != "" {
		headerHeight = 280
	}
	eventColor := content.ResolveColor()
	page := newCanvas(pageWidth, pageHeight, chooseStickerBackground(eventColor))
	header := image.Rect(margin, margin, pageWidth-margin, margin+headerHeight)
	fillRectangle(page, image.Rect(0, 0, pageWidth, header.Max.Y+gap), eventColor)
	if err := drawStickerGrid(page, image.Rect(margin, header.Max.Y+gap+16, pageWidth-margin, pageHeight-margin), content.Stickers); err != nil {
		return nil, err
	}

	textBox := header
	if content.Link != "" {
		square := image.Rect(header.Max.X-headerHeight, header.Min.Y, header.Max.X, header.Max.Y)
		fillRoundedRectangle(page, square, 20, white)
		if err := drawQRCode(page, square, content.Link); err != nil {
			return nil, err
		}
		textBox.Max.X = square.Min.X - gap
	}
	if len(content.Logo) > 0 {
		logo, err := renderLogo(content.Logo)
		if err != nil {
			return nil, err
		}
		logoBox := fitRectangle(logo.Rect.Size(), image.Rect(0, header.Min.Y, 240, header.Max.Y))
		logoBox = logoBox.Add(image.Pt(margin-logoBox.Min.X, 0))
		drawImage(page, logoBox, logo)
		textBox.Min.X = logoBox.Max.X + gap
	}
	textColor := ChooseTextColor(eventColor)
	if content.Code != "" {
		codeBox := textBox
		codeBox.Min.Y = textBox.Max.Y - headerHeight*3/10
		textBox.Max.Y = codeBox.Min.Y
		drawText(page, codeBox, content.Code, typeset.Style{Typeface: typeset.Monospace, MaxSize: 48}, textColor)
	}
	drawText(page, textBox, content.Title, typeset.Style{MaxSize: 76}, textColor)
	return encodePage(page)
}

// RenderPreview returns a JPEG, 1064 px wide, of title above all the stickers. It uses theme.Color but not
// theme.Logo, which the pack already has as a sticker.
func RenderPreview(title string, theme Theme, stickers [][]byte) ([]byte, error) {
	const margin, headerHeight = 20, 104
	const width = 2*stickerSide + 2*margin // four columns at half size, which needs no resampling
	if len(stickers) == 0 {
		return nil, errNoStickers
	}
	columnCount := max(2, int(math.Ceil(math.Sqrt(float64(len(stickers))))))
	rowCount := (len(stickers) + columnCount - 1) / columnCount
	grid := image.Rect(0, 0, width-2*margin, rowCount*((width-2*margin)/columnCount)).Add(image.Pt(margin, headerHeight+margin))

	eventColor := theme.ResolveColor()
	canvas := newCanvas(width, grid.Max.Y+margin, chooseStickerBackground(eventColor))
	header := image.Rect(0, 0, width, headerHeight)
	fillRectangle(canvas, header, eventColor)
	drawText(canvas, image.Rect(2*margin, 12, width-2*margin, headerHeight-12), title, typeset.Style{MaxSize: 52}, ChooseTextColor(eventColor))
	if err := drawStickerGrid(canvas, grid, stickers); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, canvas, &jpeg.Options{Quality: 88}); err != nil {
		return nil, fmt.Errorf("encode JPEG: %w", err)
	}
	return file.Bytes(), nil
}

// drawStickerGrid draws stickers in area, decoding one at a time.
func drawStickerGrid(canvas *image.RGBA, area image.Rectangle, stickers [][]byte) error {
	if len(stickers) == 0 {
		return errNoStickers
	}
	for index, cell := range arrangeCells(len(stickers), area) {
		decoded, err := sticker.Decode(stickers[index])
		if err != nil {
			return fmt.Errorf("decode sticker %d: %w", index+1, err)
		}
		if 2*cell.Dx() <= decoded.Rect.Dx() {
			decoded = raster.DownsampleBox(decoded, 2, raster.NewLinearOpacity(), 255)
		}
		drawImage(canvas, cell, decoded)
	}
	return nil
}

// arrangeCells returns cellCount equal squares in reading order, as large as area allows.
// Rows are centered, and their lengths differ by at most one cell.
func arrangeCells(cellCount int, area image.Rectangle) []image.Rectangle {
	rowCount, side := 1, 0
	for candidateRowCount := 1; candidateRowCount <= cellCount; candidateRowCount++ {
		columnCount := (cellCount + candidateRowCount - 1) / candidateRowCount
		if candidateSide := min(area.Dx()/columnCount, area.Dy()/candidateRowCount); candidateSide > side {
			rowCount, side = candidateRowCount, candidateSide
		}
	}
	cells := make([]image.Rectangle, 0, cellCount)
	for row := range rowCount {
		// Rounding to the nearest integer distributes the shorter rows evenly.
		columnCount := (cellCount*(row+1)+rowCount/2)/rowCount - len(cells)
		left := area.Min.X + (area.Dx()-columnCount*side)/2
		top := area.Min.Y + area.Dy()*(2*row+1)/(2*rowCount) - side/2
		for column := range columnCount {
			cells = append(cells, image.Rect(left+column*side, top, left+(column+1)*side, top+side))
		}
	}
	return cells
}
