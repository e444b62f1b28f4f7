package e2e

import (
	"context"
	"image/color"
	"slices"
	"strings"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/sticker"
	"sticker-bot/internal/testharness"
)

const (
	firstGuestID    = 1000
	minStickerCount = 12
)

func hasButtons(m fake.Message) bool  { return len(m.Buttons) > 0 }
func hasToast(m fake.Message) bool    { return len(m.Toasts) > 0 }
func hasPackLink(m fake.Message) bool { return strings.Contains(m.Text, "t.me/addstickers/") }

// findMessage returns the bot's first message to user that satisfies isMatch, or false if ctx ends before there is one.
func (e *environment) findMessage(ctx context.Context, user *fake.User, isMatch func(fake.Message) bool) (message fake.Message, isFound bool) {
	err := e.telegram.WaitForChat(ctx, user.ID, func(messages []fake.Message) bool {
		index := slices.IndexFunc(messages, func(m fake.Message) bool { return m.FromBot && isMatch(m) })
		if index >= 0 {
			message = messages[index]
		}
		return index >= 0
	})
	return message, err == nil
}

// waitForMessage is findMessage with e.timeout, which fails the test. It may be called from any goroutine.
func (e *environment) waitForMessage(user *fake.User, isMatch func(fake.Message) bool) fake.Message {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), e.timeout)
	defer cancel()
	message, isFound := e.findMessage(ctx, user, isMatch)
	if !isFound {
		e.t.Errorf("user %d did not receive the expected message within %v", user.ID, e.timeout)
	}
	return message
}

// sendCommand sends text as the admin, and returns the first later message that contains expectedText.
func (e *environment) sendCommand(text, expectedText string) fake.Message {
	e.t.Helper()
	sentAt := time.Now()
	e.admin.SendText(text)
	return e.waitForMessage(e.admin, func(m fake.Message) bool { return m.SentAt.After(sentAt) && strings.Contains(m.Text, expectedText) })
}

func (e *environment) addGuest(index int) *fake.User {
	return e.telegram.AddUser(int64(firstGuestID+index), "Annabel", "en")
}

// admitGuests returns count guests who have sent the event's code and agreed.
func (e *environment) admitGuests(count int) []*fake.User {
	guests := make([]*fake.User, count)
	for i := range guests {
		guests[i] = e.addGuest(i)
	}
	e.admitWithCode(testharness.EventCode, guests...)
	return guests
}

func (e *environment) admitWithCode(code string, guests ...*fake.User) {
	for _, guest := range guests {
		guest.SendText("/start " + code)
	}
	for _, guest := range guests {
		e.waitForMessage(guest, hasButtons)
		guest.PressButton("agree")
	}
	for _, guest := range guests {
		e.waitForMessage(guest, hasToast)
	}
}

// getFaceColor returns a different color for each of 27 consecutive IDs.
func getFaceColor(guestID int64) color.RGBA {
	getLevel := func(digit int64) uint8 { return uint8(70 + 65*(digit%3)) }
	return color.RGBA{R: getLevel(guestID), G: getLevel(guestID / 3), B: getLevel(guestID / 9), A: 255}
}

func newSelfie(guestID int64) []byte { return fake.NewSelfie(getFaceColor(guestID)) }

// assertOwnFace checks that the encoded sticker was made from newSelfie(guestID).
func (e *environment) assertOwnFace(guestID int64, encoded []byte) {
	e.t.Helper()
	decoded, err := sticker.Decode(encoded)
	if err != nil {
		e.t.Errorf("guest %d: %v", guestID, err)
		return
	}
	actual, expected := fake.DetectFaceColor(decoded), getFaceColor(guestID)
	isDifferent := func(a, b uint8) bool { return max(a, b)-min(a, b) > 25 }
	if isDifferent(actual.R, expected.R) || isDifferent(actual.G, expected.G) || isDifferent(actual.B, expected.B) {
		e.t.Errorf("guest %d: face color %v, expected %v", guestID, actual, expected)
	}
}

// assertOneOwnSet waits for the pack's link, and checks that guest owns exactly one set, made from their selfie.
func (e *environment) assertOneOwnSet(guest *fake.User) {
	e.t.Helper()
	e.waitForMessage(guest, hasPackLink)
	if sets := guest.StickerSets(); len(sets) != 1 || len(sets[0].Stickers) < minStickerCount {
		e.t.Errorf("guest %d has %d sets, expected one of at least %d stickers", guest.ID, len(sets), minStickerCount)
	} else {
		e.assertOwnFace(guest.ID, sets[0].Stickers[2].Data)
	}
}
