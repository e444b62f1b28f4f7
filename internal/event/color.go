package event

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"image/color"
	"regexp"
	"strings"

	"golang.org/x/image/colornames"
)

var (
	hexColorPattern      = regexp.MustCompile(`^#?([\da-f]{6})$`)
	shortHexColorPattern = regexp.MustCompile(`^#([\da-f])([\da-f])([\da-f])$`)

	russianColorNames = map[string]string{
		"красный": "red", "оранжевый": "orange", "желтый": "yellow", "зеленый": "green", "голубой": "deepskyblue", "синий": "blue",
		"фиолетовый": "purple", "розовый": "pink", "золотой": "gold", "черный": "black", "белый": "white", "серый": "gray",
	}
)

// Color is an event's color as "#RRGGBB". It is empty for the default.
type Color string

// ToRGBA returns the opaque color, or the zero value if c is empty.
func (c Color) ToRGBA() color.RGBA {
	channels, err := hex.DecodeString(strings.TrimPrefix(string(c), "#"))
	if err != nil || len(channels) != 3 {
		return color.RGBA{}
	}
	return color.RGBA{R: channels[0], G: channels[1], B: channels[2], A: 0xFF}
}

// parseColor accepts RRGGBB with an optional "#", #RGB, a CSS color name or a basic Russian one.
func parseColor(text string) (Color, *ValueError) {
	text = strings.NewReplacer(" ", "", "ё", "е").Replace(strings.ToLower(text))
	if value, isFound := colornames.Map[cmp.Or(russianColorNames[text], text)]; isFound {
		return Color(fmt.Sprintf("#%02X%02X%02X", value.R, value.G, value.B)), nil
	}
	if parts := hexColorPattern.FindStringSubmatch(shortHexColorPattern.ReplaceAllString(text, "$1$1$2$2$3$3")); parts != nil {
		return Color("#" + strings.ToUpper(parts[1])), nil
	}
	return "", newValueError("event.error.color")
}
