package typeset

import (
	"bytes"
	"cmp"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"codeberg.org/go-fonts/dejavu/dejavusansbold"
	"codeberg.org/go-fonts/dejavu/dejavusansmonobold"
	"eliasnaur.com/font/roboto/robotoblack"
	"eliasnaur.com/font/roboto/robotomedium"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/fontscan"
)

// Typeface selects the preferred font. A character that it lacks comes from DejaVu Sans Bold, then from a system font.
type Typeface int

// The embedded typefaces.
const (
	Display   Typeface = iota // Roboto Black
	Body                      // Roboto Medium
	Monospace                 // DejaVu Sans Mono Bold, which distinguishes 0 from O
)

var (
	preferredFontLoaders = [...]func() *font.Font{
		Display:   newEmbeddedFontLoader(robotoblack.TTF),
		Body:      newEmbeddedFontLoader(robotomedium.TTF),
		Monospace: newEmbeddedFontLoader(dejavusansmonobold.TTF),
	}
	loadFallbackFont = newEmbeddedFontLoader(dejavusansbold.TTF)
	listSystemFonts  = sync.OnceValue(scanSystemFonts)
)

// newEmbeddedFontLoader returns a function that parses ttf on its first call.
func newEmbeddedFontLoader(ttf []byte) func() *font.Font {
	return sync.OnceValue(func() *font.Font {
		face, err := font.ParseTTF(bytes.NewReader(ttf))
		if err != nil {
			panic("typeset: parse embedded font: " + err.Error())
		}
		return face.Font
	})
}

// findFont returns the first font that has a glyph for character, or nil.
// It scans the system fonts only if no embedded font has one.
func findFont(typeface Typeface, character rune) *font.Font {
	if preferred := preferredFontLoaders[typeface](); hasGlyph(preferred, character) {
		return preferred
	}
	if fallback := loadFallbackFont(); hasGlyph(fallback, character) {
		return fallback
	}
	for _, candidate := range listSystemFonts() {
		if candidate.characters.Contains(character) {
			if loaded := candidate.load(); loaded != nil {
				return loaded
			}
		}
	}
	return nil
}

func hasGlyph(candidate *font.Font, character rune) bool {
	_, found := candidate.NominalGlyph(character)
	return found
}

type systemFont struct {
	characters fontscan.RuneSet
	load       func() *font.Font // parses the file once; nil if it is unusable
}

// scanSystemFonts returns the installed fonts in order of preference. After a failed scan it returns none,
// so CheckText reports the characters that needed them.
func scanSystemFonts() []systemFont {
	// fontscan must write an index file, and the service has no writable home directory.
	indexDirectory, err := os.MkdirTemp("", "font-index-")
	if err != nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(indexDirectory) }()
	footprints, err := fontscan.SystemFonts(log.New(io.Discard, "", 0), indexDirectory)
	if err != nil {
		return nil
	}
	slices.SortStableFunc(footprints, func(a, b fontscan.Footprint) int { return cmp.Compare(rankFont(a), rankFont(b)) })
	var fonts []systemFont
	for _, footprint := range footprints {
		// macOS's Last Resort font maps every character to a placeholder.
		if !strings.Contains(footprint.Family, "lastresort") {
			location := footprint.Location
			fonts = append(fonts, systemFont{footprint.Runes, sync.OnceValue(func() *font.Font { return loadOutlineFont(location) })})
		}
	}
	return fonts
}

// rankFont returns the lowest value for an upright, bold, sans-serif font, which matches the embedded ones.
func rankFont(footprint fontscan.Footprint) float32 {
	rank := float32(max(footprint.Aspect.Weight-font.WeightBold, font.WeightBold-footprint.Aspect.Weight))
	if !strings.Contains(footprint.Family, "sans") {
		rank += 1000
	}
	if footprint.Aspect.Style == font.StyleItalic {
		rank += 2000
	}
	return rank
}

// loadOutlineFont returns the font at location, or nil if it is unreadable or has only bitmaps.
func loadOutlineFont(location fontscan.Location) *font.Font {
	file, err := os.Open(location.File)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	loaders, err := opentype.NewLoaders(file)
	if err != nil || int(location.Index) >= len(loaders) {
		return nil
	}
	loaded, err := font.NewFont(loaders[location.Index])
	if err != nil {
		return nil
	}
	if _, hasOutlines := font.NewFace(loaded).GlyphDataOutline(0); !hasOutlines {
		return nil
	}
	return loaded
}

// faceResolver implements shaping.Fontmap for one text. Fonts are shared between goroutines; faces cannot be.
type faceResolver struct {
	typeface Typeface
	faces    map[*font.Font]*font.Face
}

// ResolveFace returns the face for character. If no font has it, the fallback font draws its missing-glyph box.
func (r faceResolver) ResolveFace(character rune) *font.Face {
	found := findFont(r.typeface, character)
	if found == nil {
		found = loadFallbackFont()
	}
	if r.faces[found] == nil {
		r.faces[found] = font.NewFace(found)
	}
	return r.faces[found]
}
