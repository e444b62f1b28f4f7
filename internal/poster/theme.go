// Package poster renders an event's images and files: the table card, the print, the chat preview, QR codes,
// captioned stickers and sticker archives. Stickers are passed as WebP files. It is safe for concurrent use.
package poster

import (
	"image/color"
	"math"

	"sticker-bot/internal/poster/typeset"
)

// minTextContrast is the contrast ratio that WCAG 2 requires of normal text at level AA.
const minTextContrast = 4.5

var (
	white        = color.RGBA{0xff, 0xff, 0xff, 0xff}
	black        = color.RGBA{0x00, 0x00, 0x00, 0xff}
	darkText     = color.RGBA{0x1c, 0x1b, 0x26, 0xff}
	defaultColor = color.RGBA{0x5b, 0x3d, 0xe0, 0xff}
)

// Theme is an event's branding.
type Theme struct {
	Color color.RGBA // the zero value selects the default color
	Logo  []byte     // PNG, or nil
}

// ResolveColor returns t.Color as an opaque color, or the default color if it is the zero value.
func (t Theme) ResolveColor() color.RGBA {
	if t.Color == (color.RGBA{}) {
		return defaultColor
	}
	return color.RGBA{t.Color.R, t.Color.G, t.Color.B, 0xff}
}

// CheckText returns the distinct characters of text that no embedded or system font can draw, and whether text has
// emoji that are left out. Symbols with a one-color form, such as ❤, are drawn and not reported.
func CheckText(text string) (unsupported []rune, hasEmoji bool) { return typeset.CheckText(text) }

// ChooseTextColor returns white, near-black or black: the first with a contrast ratio of at least 4.5 on background.
func ChooseTextColor(background color.RGBA) color.RGBA {
	for _, candidate := range []color.RGBA{white, darkText} {
		if ComputeContrast(candidate, background) >= minTextContrast {
			return candidate
		}
	}
	return black
}

// ChooseAccentColor returns accent, darkened or lightened just enough for a contrast ratio of 4.5 on background.
func ChooseAccentColor(accent, background color.RGBA) color.RGBA {
	target := black
	if ChooseTextColor(background) == white {
		target = white
	}
	const stepCount = 50
	for step := range stepCount {
		if mixed := MixColors(accent, target, float64(step)/stepCount); ComputeContrast(mixed, background) >= minTextContrast {
			return mixed
		}
	}
	return target
}

// ComputeContrast returns the WCAG 2 contrast ratio of two opaque colors, from 1 to 21.
func ComputeContrast(first, second color.RGBA) float64 {
	a, b := computeLuminance(first)+0.05, computeLuminance(second)+0.05
	return max(a, b) / min(a, b)
}

// MixColors returns the opaque color between from (fraction 0) and to (fraction 1).
func MixColors(from, to color.RGBA, fraction float64) color.RGBA {
	mixChannel := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (float64(b)-float64(a))*fraction)) }
	return color.RGBA{mixChannel(from.R, to.R), mixChannel(from.G, to.G), mixChannel(from.B, to.B), 0xff}
}

// computeLuminance returns the WCAG 2 relative luminance of an sRGB color, from 0 to 1.
func computeLuminance(c color.RGBA) float64 {
	linearizeChannel := func(channel uint8) float64 {
		value := float64(channel) / 0xff
		if value <= 0.04045 {
			return value / 12.92
		}
		return math.Pow((value+0.055)/1.055, 2.4)
	}
	return 0.2126*linearizeChannel(c.R) + 0.7152*linearizeChannel(c.G) + 0.0722*linearizeChannel(c.B)
}

// chooseStickerBackground returns a tint of eventColor that is dark enough to show a sticker's white outline.
func chooseStickerBackground(eventColor color.RGBA) color.RGBA {
	const outlineContrast = 1.6
	for percent := 80; percent >= 0; percent -= 2 {
		if tint := MixColors(eventColor, white, float64(percent)/100); ComputeContrast(tint, white) >= outlineContrast {
			return tint
		}
	}
	if ComputeContrast(eventColor, white) < 1.25 {
		return MixColors(eventColor, black, 0.14)
	}
	return eventColor
}
