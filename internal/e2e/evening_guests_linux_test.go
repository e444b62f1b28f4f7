package e2e

import (
	"context"
	"net/http"
	"slices"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
	"sticker-bot/locales"
)

// replyTimeout is how long a guest waits before repeating a command or a button: a kill may lose a reply.
const replyTimeout = 15 * time.Second

// runGuest is one guest's visit, until they have a pack or ctx ends. Even indexes use Telegram, and
// a third of the guests opt in to the wall. A photo is sent once, so that a lost one is not replaced.
func (v *evening) runGuest(ctx context.Context, index int) {
	if shouldOptIn := index%3 == 0; index%2 == 0 {
		v.runTelegramGuest(ctx, v.addGuest(index), shouldOptIn)
	} else {
		v.runWebGuest(ctx, int64(firstGuestID+index), shouldOptIn)
	}
}

// repeatUntilReply calls send until the bot has sent guest a message that satisfies isMatch, or ctx ends.
func (v *evening) repeatUntilReply(ctx context.Context, guest *fake.User, send func(), isMatch func(fake.Message) bool) {
	for isFound := false; !isFound && ctx.Err() == nil; {
		send()
		replyContext, cancel := context.WithTimeout(ctx, replyTimeout)
		_, isFound = v.findMessage(replyContext, guest, isMatch)
		cancel()
	}
}

func newButtonMatcher(label string) func(fake.Message) bool {
	return func(m fake.Message) bool {
		return slices.ContainsFunc(slices.Concat(m.Buttons...), func(button fake.Button) bool { return button.Label == label })
	}
}

func (v *evening) runTelegramGuest(ctx context.Context, guest *fake.User, shouldOptIn bool) {
	v.repeatUntilReply(ctx, guest, func() { guest.SendText("/start " + testharness.EventCode) }, func(fake.Message) bool { return true })
	guest.PressButton("agree") // absent if the event takes no photos
	guest.SendPhoto(newSelfie(guest.ID))
	v.submittedCount.Add(1)
	if _, isDelivered := v.findMessage(ctx, guest, hasPackLink); !isDelivered {
		return
	}
	v.assertOneOwnSet(guest)
	if shouldOptIn {
		optIn, confirm, withdraw := locales.English.Translate("guest.wall.button"), locales.English.Translate("guest.wall.confirm"), locales.English.Translate("guest.wall.withdraw")
		v.findMessage(ctx, guest, newButtonMatcher(optIn))
		v.repeatUntilReply(ctx, guest, func() { guest.PressLabel(optIn) }, newButtonMatcher(confirm))
		v.repeatUntilReply(ctx, guest, func() { _ = guest.PressLabel(confirm) || guest.PressLabel(optIn) }, newButtonMatcher(withdraw))
		v.optInCount.Add(1)
	}
	v.telegramPackCount.Add(1)
}

func (v *evening) runWebGuest(ctx context.Context, guestID int64, shouldOptIn bool) {
	guest := v.site.openBrowser()
	defer guest.close()
	packPath := guest.uploadPhoto(ctx, newSelfie(guestID))
	v.submittedCount.Add(1)
	if packPath == "" {
		return
	}
	stickers := guest.waitForStickers(ctx, packPath)
	if stickers == nil {
		v.t.Errorf("web guest %d has no pack for an accepted photo", guestID)
		return
	}
	v.assertOwnFace(guestID, stickers[2])
	if shouldOptIn {
		if response := guest.sendRequest(ctx, "opt-in", http.MethodPost, packPath+"/wall", "", nil); response.statusCode != http.StatusSeeOther {
			v.t.Errorf("opt-in: status %d, expected 303", response.statusCode)
		}
		v.optInCount.Add(1)
	}
	v.webPackCount.Add(1)
}
