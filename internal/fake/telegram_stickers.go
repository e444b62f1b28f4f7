package fake

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
)

const (
	tgMaxStickerBytes = 512 << 10
	tgStickerSide     = 512
	tgMaxEmojiCount   = 20
)

// Sticker is one sticker of a set.
type Sticker struct {
	// FileID is valid for the bot that created the set.
	FileID string
	Data   []byte
	Emoji  []string

	sourceFileID string // the file that the sticker was made from
}

// AcceptAnyStickerBytes disables the validation of stickers' format and dimensions, for simulations
// that use a few bytes instead of an image.
func (t *Telegram) AcceptAnyStickerBytes() {
	t.withLock(func() { t.shared.acceptsAnyStickerBytes = true })
}

// tgInputSticker is the Bot API's InputSticker.
type tgInputSticker struct {
	Sticker, Format string
	Emoji           []string `json:"emoji_list"`
}

// tgEmojiPattern matches the structure of one emoji: a flag, a keycap, or joined pictographs with
// their modifiers. It also matches sequences that Unicode has not assigned.
var tgEmojiPattern = regexp.MustCompile(strings.ReplaceAll(
	`^([\x{1F1E6}-\x{1F1FF}]{2}|[0-9#*]\x{FE0F}?\x{20E3}|PICTOGRAPH(\x{200D}PICTOGRAPH)*[\x{E0020}-\x{E007F}]*)$`, "PICTOGRAPH",
	`[©®‼⁉™ℹ↔-↪⌚-⏺Ⓜ▪-◾☀-➿⤴⤵⬅-⭕〰〽㊗㊙\x{1F004}-\x{1F1E5}\x{1F201}-\x{1FAFF}][\x{FE0F}\x{1F3FB}-\x{1F3FF}]?`))

// parseInputSticker validates input and returns a Sticker that has no FileID yet.
func (t *Telegram) parseInputSticker(request *tgRequest, input tgInputSticker) (Sticker, *tgError) {
	switch {
	case len(input.Emoji) == 0 || len(input.Emoji) > tgMaxEmojiCount:
		return Sticker{}, newTGBadRequest("invalid sticker emojis")
	case slices.ContainsFunc(input.Emoji, func(emoji string) bool { return !tgEmojiPattern.MatchString(emoji) }):
		return Sticker{}, newTGBadRequest("can't parse InputSticker: expected a Unicode emoji")
	}
	file, apiErr := t.resolveStickerFile(request, input.Sticker, input.Format)
	if apiErr != nil {
		return Sticker{}, apiErr
	}
	return Sticker{Data: file.data, Emoji: input.Emoji, sourceFileID: file.id}, nil
}

func (t *Telegram) resolveStickerFile(request *tgRequest, reference, format string) (*tgFile, *tgError) {
	if format != "static" {
		return nil, newTGBadRequest("invalid sticker format specified")
	}
	file, apiErr := t.resolveInputFile(request, KindSticker, reference)
	if apiErr == nil && !t.shared.acceptsAnyStickerBytes {
		apiErr = validateStickerImage(file.data)
	}
	return file, apiErr
}

func (t *Telegram) uploadStickerFile(request *tgRequest) (any, *tgError) {
	if apiErr := t.validateSetOwner(request.getInt("user_id")); apiErr != nil {
		return nil, apiErr
	}
	file, apiErr := t.resolveStickerFile(request, "", request.fields["sticker_format"])
	if apiErr != nil {
		return nil, apiErr
	}
	file.kind, file.isStickerUpload = KindDocument, true
	return file.encodeFile(), nil
}

func validateStickerImage(data []byte) *tgError {
	if len(data) > tgMaxStickerBytes {
		return newTGBadRequest(tgFileTooBig)
	}
	size, isWebP := parseWebPSize(data)
	if !isWebP {
		config, err := png.DecodeConfig(bytes.NewReader(data))
		if err != nil {
			return newTGBadRequest("STICKER_PNG_NOPNG")
		}
		size = image.Pt(config.Width, config.Height)
	}
	if max(size.X, size.Y) != tgStickerSide {
		return newTGBadRequest("STICKER_PNG_DIMENSIONS")
	}
	return nil
}

// parseWebPSize reads the header itself, because importing a decoder would register it with package
// image and change how the bot decodes photos in a binary that links both.
func parseWebPSize(data []byte) (size image.Point, isWebP bool) {
	order := binary.LittleEndian
	if len(data) < 30 || string(data[:4]) != "RIFF" || string(data[8:12]) != "WEBP" || int(order.Uint32(data[4:])) > len(data)-8 {
		return image.Point{}, false
	}
	switch string(data[12:16]) {
	case "VP8 ":
		return image.Pt(int(order.Uint16(data[26:])&0x3fff), int(order.Uint16(data[28:])&0x3fff)), true
	case "VP8L":
		bits := order.Uint32(data[21:])
		return image.Pt(int(bits&0x3fff)+1, int(bits>>14&0x3fff)+1), true
	case "VP8X":
		return image.Pt(int(order.Uint32(data[23:])>>8)+1, int(order.Uint32(data[26:])>>8)+1), true
	}
	return image.Point{}, false
}
