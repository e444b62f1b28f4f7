package fake

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	tgMaxInitialStickerCount = 50
	tgMaxSetStickerCount     = 120
	tgMaxSetFieldLength      = 64 // of the name and of the title

	tgStickerSetInvalid = "STICKERSET_INVALID"
	tgSetNameOccupied   = "sticker set name is already occupied"
)

var tgSetNamePattern = regexp.MustCompile(`^[a-z](_?[a-z0-9])*$`)

// StickerSet is a set that a bot created. Its slices are shared and must not be modified.
type StickerSet struct {
	Name, Title string
	OwnerID     int64
	CreatedAt   time.Time
	Stickers    []Sticker

	creator        *Telegram
	sequenceNumber int
}

// GetStickerSet returns the set with that name, which is case-insensitive.
func (t *Telegram) GetStickerSet(name string) (set StickerSet, exists bool) {
	t.withLock(func() {
		if stored := t.findSet(name); stored != nil {
			set, exists = *stored, true
		}
	})
	return set, exists
}

// ListStickerSets returns the existing sets of all bots, oldest first.
func (t *Telegram) ListStickerSets() (sets []StickerSet) {
	t.withLock(func() {
		sets = copyStickerSets(slices.SortedFunc(maps.Values(t.shared.setsByName), func(a, b *StickerSet) int { return a.sequenceNumber - b.sequenceNumber }))
	})
	return sets
}

// CountStickerSets returns len(ListStickerSets()) in constant time.
func (t *Telegram) CountStickerSets() (count int) {
	t.withLock(func() { count = len(t.shared.setsByName) })
	return count
}

// StickerSets returns the sets that the user owns, oldest first.
func (u *User) StickerSets() (sets []StickerSet) {
	u.server.withLock(func() { sets = copyStickerSets(u.server.shared.setsByOwner[u.ID]) })
	return sets
}

// SeedStickerSet stores set without validation as if this bot had created it, for tests that start
// from stored data. It assigns the stickers' file IDs.
func (t *Telegram) SeedStickerSet(set StickerSet) { t.withLock(func() { t.storeSet(set) }) }

func copyStickerSets(sets []*StickerSet) (copies []StickerSet) {
	for _, set := range sets {
		copies = append(copies, *set)
	}
	return copies
}

func (t *Telegram) findSet(name string) *StickerSet {
	return t.shared.setsByName[strings.ToLower(name)]
}

func (t *Telegram) findEditableSet(name string) (*StickerSet, *tgError) {
	if set := t.findSet(name); set != nil && set.creator.botID == t.botID {
		return set, nil
	}
	return nil, newTGBadRequest(tgStickerSetInvalid)
}

func (t *Telegram) storeSet(set StickerSet) {
	stickers := set.Stickers
	t.shared.lastSequenceNumber++
	set.creator, set.sequenceNumber, set.CreatedAt, set.Stickers = t, t.shared.lastSequenceNumber, time.Now(), nil
	t.shared.setsByName[strings.ToLower(set.Name)] = &set
	t.shared.setsByOwner[set.OwnerID] = append(t.shared.setsByOwner[set.OwnerID], &set)
	set.appendStickers(stickers...)
}

// appendStickers gives each sticker a file whose ID and unique ID differ from those of its source.
func (s *StickerSet) appendStickers(stickers ...Sticker) {
	for _, sticker := range stickers {
		file := s.creator.addFile(KindSticker, "", sticker.Data)
		file.setName, sticker.FileID = s.Name, file.id
		s.Stickers = append(s.Stickers, sticker)
	}
	s.creator.notifyChange(s.creator.chats[s.OwnerID])
}

// getStickerFile returns the sticker's file under an ID that is valid for this bot.
func (t *Telegram) getStickerFile(set *StickerSet, sticker Sticker) *tgFile {
	file := set.creator.files[sticker.FileID]
	if set.creator == t {
		return file
	}
	alias := t.addFile(KindSticker, "", file.data)
	alias.uniqueID, alias.setName = file.uniqueID, file.setName
	return alias
}

func (t *Telegram) encodeSticker(set *StickerSet, sticker Sticker) tgObject {
	encoded := t.getStickerFile(set, sticker).encodeFile()
	encoded["type"] = "regular"
	if len(sticker.Emoji) > 0 {
		encoded["emoji"] = sticker.Emoji[0]
	}
	return encoded
}

func (t *Telegram) validateSetOwner(userID int64) *tgError {
	switch owner := t.chats[userID]; {
	case userID == t.botID:
		return newTGBadRequest("USER_IS_BOT")
	case owner == nil || owner.isGroup() || owner.botStatus == tgNotStarted:
		return newTGBadRequest("user not found")
	case owner.botStatus == tgUserDeactivated:
		return newTGBadRequest("PEER_ID_INVALID")
	}
	return nil
}

// truncateSetField truncates a name or title without an error, as Telegram does.
func truncateSetField(text string) string {
	characters := []rune(strings.TrimSpace(text))
	return string(characters[:min(len(characters), tgMaxSetFieldLength)])
}

func (t *Telegram) createNewStickerSet(request *tgRequest) (any, *tgError) {
	set := StickerSet{Name: truncateSetField(request.fields["name"]), Title: truncateSetField(request.fields["title"]), OwnerID: request.getInt("user_id")}
	lowercaseName := strings.ToLower(set.Name)
	var inputs []tgInputSticker
	switch apiErr := t.validateSetOwner(set.OwnerID); {
	case apiErr != nil:
		return nil, apiErr
	case !utf8.ValidString(request.fields["title"]):
		return nil, newTGBadRequest(tgInvalidUTF8)
	case strings.Trim(set.Title, " \u200b\u200c\u200d\u200e\u200f\u2800\u3164\ufeff") == "":
		return nil, newTGBadRequest("sticker set title must be non-empty")
	case !tgSetNamePattern.MatchString(lowercaseName) || !strings.HasSuffix(lowercaseName, "_by_"+strings.ToLower(t.username)):
		return nil, newTGBadRequest("invalid sticker set name is specified")
	case json.Unmarshal([]byte(request.fields["stickers"]), &inputs) != nil:
		return nil, newTGBadRequest("can't parse stickers JSON object")
	case len(inputs) == 0:
		return nil, newTGBadRequest("at least 1 sticker must be specified")
	case len(inputs) > tgMaxInitialStickerCount:
		return nil, newTGBadRequest("too many stickers specified")
	}
	for _, input := range inputs {
		sticker, apiErr := t.parseInputSticker(request, input)
		if apiErr != nil {
			return nil, apiErr
		}
		set.Stickers = append(set.Stickers, sticker)
	}
	if t.findSet(set.Name) != nil {
		return nil, newTGBadRequest(tgSetNameOccupied)
	}
	t.storeSet(set)
	if t.shared.deletedSetNames[lowercaseName] {
		return nil, newTGError(http.StatusInternalServerError, "created sticker set not found")
	}
	return true, nil
}

// addStickerToSet ignores a file that was already added, but not a second upload of the same bytes.
func (t *Telegram) addStickerToSet(request *tgRequest) (any, *tgError) {
	if apiErr := t.validateSetOwner(request.getInt("user_id")); apiErr != nil {
		return nil, apiErr
	}
	set, apiErr := t.findEditableSet(request.fields["name"])
	if apiErr != nil || set.OwnerID != request.getInt("user_id") {
		return nil, newTGBadRequest(tgStickerSetInvalid)
	}
	var input tgInputSticker
	if json.Unmarshal([]byte(request.fields["sticker"]), &input) != nil {
		return nil, newTGBadRequest("can't parse sticker JSON object")
	}
	sticker, apiErr := t.parseInputSticker(request, input)
	switch {
	case apiErr != nil:
		return nil, apiErr
	case slices.ContainsFunc(set.Stickers, func(existing Sticker) bool { return existing.sourceFileID == sticker.sourceFileID }):
		return true, nil
	case len(set.Stickers) >= tgMaxSetStickerCount:
		return nil, newTGBadRequest("STICKERS_TOO_MUCH")
	}
	set.appendStickers(sticker)
	return true, nil
}

func (t *Telegram) deleteStickerFromSet(request *tgRequest) (any, *tgError) {
	file := t.files[request.fields["sticker"]]
	if file == nil || file.setName == "" {
		return nil, newTGBadRequest("STICKER_INVALID")
	}
	set, apiErr := t.findEditableSet(file.setName)
	if apiErr != nil {
		return nil, apiErr
	}
	index := slices.IndexFunc(set.Stickers, func(sticker Sticker) bool { return set.creator.files[sticker.FileID].uniqueID == file.uniqueID })
	if index < 0 {
		return nil, newTGBadRequest("STICKERSET_NOT_MODIFIED")
	}
	set.Stickers = slices.Concat(set.Stickers[:index], set.Stickers[index+1:]) // callers share the old slice
	t.notifyChange(t.chats[set.OwnerID])
	return true, nil
}

func (t *Telegram) getStickerSet(request *tgRequest) (any, *tgError) {
	set := t.findSet(request.fields["name"])
	if set == nil {
		return nil, newTGBadRequest(tgStickerSetInvalid)
	}
	stickers := []tgObject{}
	for _, sticker := range set.Stickers {
		stickers = append(stickers, t.encodeSticker(set, sticker))
	}
	return tgObject{"name": set.Name, "title": set.Title, "sticker_type": "regular", "stickers": stickers}, nil
}

func (t *Telegram) deleteStickerSet(request *tgRequest) (any, *tgError) {
	set, apiErr := t.findEditableSet(request.fields["name"])
	if apiErr != nil {
		return nil, apiErr
	}
	lowercaseName := strings.ToLower(set.Name)
	delete(t.shared.setsByName, lowercaseName)
	t.shared.deletedSetNames[lowercaseName] = true
	t.shared.setsByOwner[set.OwnerID] = slices.DeleteFunc(t.shared.setsByOwner[set.OwnerID], func(owned *StickerSet) bool { return owned == set })
	t.notifyChange(t.chats[set.OwnerID])
	return true, nil
}
