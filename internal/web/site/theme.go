package site

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sticker-bot/internal/event"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/sticker/raster"
)

// logoSize is the side in pixels of the logo on a page, small enough to keep the first page under 100 KB.
const logoSize = 256

var (
	themeFilePattern = regexp.MustCompile(`^([0-9a-f]{6})\.css$`)
	logoFilePattern  = regexp.MustCompile(`^(\w+)\.webp$`)

	white     = color.RGBA{0xff, 0xff, 0xff, 0xff}
	black     = color.RGBA{A: 0xff}
	nearBlack = color.RGBA{0x16, 0x15, 0x1c, 0xff}
)

// GetThemeColor returns the event's color, or the default one, as "#rrggbb".
func (p Page) GetThemeColor() string {
	return formatColor(poster.Theme{Color: p.Event.Color.ToRGBA()}.ResolveColor())
}

// GetThemeURL returns the URL of the stylesheet that defines the event's colors as CSS variables.
func (p Page) GetThemeURL() string { return "/theme/" + p.GetThemeColor()[1:] + ".css" }

// GetLogoURL returns the URL of the event's logo, or "" if it has none.
func (p Page) GetLogoURL() string {
	if p.Event.Logo == "" {
		return ""
	}
	return "/logo/" + string(p.Event.Logo) + ".webp"
}

func formatColor(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// palette maps the names of CSS variables to their colors.
type palette map[string]color.RGBA

// buildPalette returns the colors for an event's brand color. "text", "muted", "accent" and "danger"
// have a contrast of 4.5 on "page", "card" and "tint"; each "on-X" has it on X, and "on-brand" also on "brand-shade".
func buildPalette(brand color.RGBA, isDark bool) palette {
	colors := palette{
		"brand": brand, "on-brand": poster.ChooseTextColor(brand), "brand-shade": poster.MixColors(brand, white, 0.3), "text": nearBlack,
		"page": poster.MixColors(white, brand, 0.06), "card": white, "tint": poster.MixColors(white, brand, 0.12),
	}
	if colors["on-brand"] == white {
		colors["brand-shade"] = poster.MixColors(brand, black, 0.35)
	}
	minButtonContrast := 1.3
	if isDark {
		surface := poster.MixColors(nearBlack, brand, 0.07)
		colors["page"], colors["card"] = poster.MixColors(surface, black, 0.4), poster.MixColors(surface, white, 0.03)
		colors["tint"], colors["text"] = poster.MixColors(poster.MixColors(surface, white, 0.08), brand, 0.1), poster.MixColors(white, nearBlack, 0.05)
		minButtonContrast = 2
	}
	tint := colors["tint"] // of the three backgrounds, the nearest to the text
	colors["muted"] = poster.ChooseAccentColor(poster.MixColors(colors["text"], tint, 0.32), tint)
	colors["accent"] = poster.ChooseAccentColor(brand, tint)
	colors["danger"] = poster.ChooseAccentColor(color.RGBA{0xd0, 0x25, 0x35, 0xff}, tint)
	colors["border"] = poster.MixColors(tint, colors["text"], 0.1)
	if colors["button"] = brand; poster.ComputeContrast(brand, colors["card"]) < minButtonContrast {
		colors["button"] = colors["accent"]
	}
	colors["on-button"] = poster.ChooseTextColor(colors["button"])
	return colors
}

func (p palette) formatRule() string {
	var declarations strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&declarations, "--%s:%s;", name, formatColor(p[name]))
	}
	return ":root{" + declarations.String() + "}"
}

func serveTheme(w http.ResponseWriter, r *http.Request) error {
	match := themeFilePattern.FindStringSubmatch(r.PathValue("file"))
	if match == nil {
		return ErrNotFound
	}
	brand := event.Color("#" + match[1]).ToRGBA()
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=3600")
	fmt.Fprintf(w, "%s\n@media (prefers-color-scheme:dark){%s}\n", buildPalette(brand, false).formatRule(), buildPalette(brand, true).formatRule())
	return nil
}

func (s *Site) serveLogo(w http.ResponseWriter, r *http.Request) error {
	match := logoFilePattern.FindStringSubmatch(r.PathValue("file"))
	if match == nil {
		return ErrNotFound
	}
	id := event.LogoID(match[1])
	scaled, isCached := s.logos.Load(id)
	if !isCached {
		err := s.RunConversion(r.Context(), func() (err error) {
			if scaled, isCached = s.logos.Load(id); isCached {
				return nil
			}
			if scaled, err = s.scaleLogo(id); err == nil {
				s.logos.Store(id, scaled)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	w.Header().Set("Cache-Control", immutableCacheControl)
	WriteContent(w, "image/webp", scaled.([]byte))
	return nil
}

// scaleLogo returns the logo's sticker, whose outline keeps it legible on any color, at logoSize.
func (s *Site) scaleLogo(id event.LogoID) ([]byte, error) {
	logo, err := s.store.LoadLogo(id)
	if err != nil {
		return nil, err
	}
	if logo.Sticker == nil {
		return nil, ErrNotFound
	}
	decoded, err := sticker.Decode(logo.Sticker)
	if err != nil {
		return nil, err
	}
	scaled := image.NewNRGBA(image.Rect(0, 0, logoSize, logoSize))
	draw.Draw(scaled, scaled.Rect, raster.Scale(decoded, scaled.Rect.Max), image.Point{}, draw.Src)
	return sticker.Encode(scaled)
}
