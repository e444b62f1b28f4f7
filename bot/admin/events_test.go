package admin_test

import (
	"bytes"
	"image/color"
	"image/png"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func isSimilarColor(first, second color.Color) bool {
	isSimilar := func(a, b uint32) bool { return max(a, b)-min(a, b) < 0x0800 }
	r1, g1, b1, _ := first.RGBA()
	r2, g2, b2, _ := second.RGBA()
	return isSimilar(r1, r2) && isSimilar(g1, g2) && isSimilar(b1, b2)
}

// assertCardColors checks that the PNG of card has a pixel of each color, within the error of lossy compression.
func (f fixture) assertCardColors(card fake.Message, expected ...color.RGBA) {
	f.t.Helper()
	page, err := png.Decode(bytes.NewReader(card.File))
	if err != nil {
		f.t.Fatal(err)
	}
	for y := 0; y < page.Bounds().Dy(); y += 8 {
		for x := 0; x < page.Bounds().Dx(); x += 8 {
			expected = slices.DeleteFunc(expected, func(c color.RGBA) bool { return isSimilarColor(c, page.At(x, y)) })
		}
	}
	if len(expected) > 0 {
		f.t.Errorf("the card lacks the colors %v", expected)
	}
}

func TestOrganizerRunsThreeEventsFromTelegramOnly(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		owner := f.Admin

		// A company party: from the owner link to a branded card.
		f.sendText(owner, buildStartCommand(f.getOwnerLink()), "Step 1 of 3: Name")
		f.sendText(owner, "Acme Party", "Step 2 of 3: Styles")
		f.pressLabel(owner, "Clay", "Step 3 of 3: Budget")
		f.sendText(owner, "a lot", "not changed")
		f.sendText(owner, "$60", "Budget: $60", "table card", "your own selfie")
		f.sendSelfie(owner, "Agree")
		owner.PressButton("agree")
		synctest.Sleep(packDelay)
		assertEqual(t, "test pack count", len(owner.StickerSets()), 1)
		f.pressLabel(owner, "Settings", "Name: Acme Party", "Styles: clay")
		f.pressLabel(owner, "Logo")
		f.sendPNG(owner, newLogoImage(200, 100), "✅")
		f.assertReply(owner, "/set color #E4007C")
		f.assertCardColors(f.assertOneMessage(f.pressLabel(owner, "Table card")), color.RGBA{0xE4, 0x00, 0x7C, 0xFF}, logoColor)
		party, partyGuest := f.getActiveEvent(), f.admitGuest(7)
		partyGuest.SendPhoto(testharness.NewSelfie(7))
		synctest.Sleep(time.Second)

		// A wedding: it inherits nothing, and its cap is raised from the alert.
		const weddingName = "Әйгерім ❤️ Нұрсұлтан"
		f.assertReply(owner, "/event new "+weddingName, "has started")
		wedding := f.getActiveEvent()
		expected := event.NewSettings(weddingName)
		if expected.Code = wedding.Code; !reflect.DeepEqual(wedding.Settings, expected) || wedding.Code == party.Code {
			t.Fatalf("the wedding has %+v, expected %+v with a new code", wedding.Settings, expected)
		}
		synctest.Sleep(packDelay)
		set := partyGuest.StickerSets()[0]
		f.assertContains(set.Title, "Acme Party")
		assertEqual(t, "sticker count with the party's logo", len(set.Stickers), 19)
		f.sendSelfie(partyGuest, "QR code")
		for _, command := range []string{"timezone Asia/Almaty", "ends 07:00", "max_packs 1", "languages ru, en", "poses 💐 holding a bouquet", "captions 💐 Горько!"} {
			f.assertReply(owner, "/set "+command, "✅")
		}
		set = f.makePack(f.admitGuest(8))
		assertEqual(t, "a sticker has the caption", slices.ContainsFunc(set.Stickers, func(s fake.Sticker) bool { return bytes.Contains(s.Data, []byte("[Горько!]")) }), true)
		f.sendText(f.addUser(9), "/start "+wedding.Code)
		f.assertOneMessage(findMessages(owner, "limit of packs"), "["+weddingName+"]")
		f.pressLabel(owner, "Raise to 10", "Packs in total: 10")
		f.makePack(f.admitGuest(9))
		synctest.Sleep(time.Hour)
		f.assertReply(owner, "/status", "the event has ended", "2000-01-01 07:00 +06")

		// A conference for the first client: its settings are copied from the party.
		f.assertReply(owner, "/event")
		f.pressLabel(owner, "New event", "called?")
		f.assertReply(owner, "Acme Summit", "has started")
		f.pressLabel(owner, "Copy from another event")
		f.pressLabel(owner, "Acme Party", "now has the settings")
		summit := f.getActiveEvent()
		expected = party.Settings
		if expected.Name, expected.Code = "Acme Summit", summit.Code; !reflect.DeepEqual(summit.Settings, expected) || summit.Code == party.Code {
			t.Fatalf("the conference has %+v, expected %+v with a new code", summit.Settings, expected)
		}
		f.makePack(f.admitGuest(10))
		description, _ := f.Telegram.GetDescription("en")
		f.assertContains(description, "Acme Summit")

		// The day after: every report is readable.
		f.stopFor(24 * time.Hour)
		f.sendText(owner, "/report", "Acme Summit: the report", "Packs: 1")
		f.sendText(owner, "/report әйгерім", weddingName+": the report", "Packs: 2", "cartoon")
		f.assertReply(owner, "/report acme", "Which event")
		f.pressLabel(owner, "Acme Party", "Acme Party: the report", "Guests: 2", "of the $60.00 budget", "clay")
		f.assertTranslated(owner)
	}, "ADMIN_IDS=", "EVENT_NAME=", "EVENT_CODE=")
}

func TestSwitchingBackRestoresEventAndItsGuests(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest, first := f.admitGuest(7), f.getActiveEvent()
		f.assertReply(f.Admin, "/event new "+strings.ToUpper(testharness.EventName), "already an event")
		assertEqual(t, "active event", f.getActiveEvent().ID, first.ID)
		f.assertReply(f.Admin, "/event new Wedding")
		f.assertReply(f.Admin, "/set name "+testharness.EventName, "already an event")
		f.Restart()
		assertEqual(t, "active event after a restart", f.getActiveEvent().Name, "Wedding")

		f.assertReply(f.Admin, "/event winter", "Entry code: "+testharness.EventCode, "isn't the active event")
		f.pressLabel(f.Admin, "Switch to", "now the active event")
		f.makePack(guest)
		assertEqual(t, "budget", f.getActiveEvent().Budget, job.FromDollars(60))
	}, "EVENT_BUDGET_USD=60")
}

func TestSkippingEverySetupStepEndsWithTableCard(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/event new Wedding")
		f.pressLabel(f.Admin, "step by step", "Styles")
		f.pressLabel(f.Admin, "Skip", "Budget")
		f.pressLabel(f.Admin, "Skip", "table card", "https://party.example/e/"+f.getActiveEvent().Code, "Straight to Telegram")
	}, "PUBLIC_URL=https://party.example")
}

func TestMalformedCallbackDataChangesNothing(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		expected, menu := f.getActiveEvent(), f.assertReply(f.Admin, "/event")
		for data := range strings.FieldsSeq(`event set set:9:name:x set:1:colour:red set:1:budget toggle:1:styles toggle:1:name:+x raise:1:name:x
			event_copy:1:9 event_switch job job:9 job_confirm:x job_action:9:0:remove staff_remove staff_remove:1`) {
			f.Admin.PressButtonOn(menu.ID, data)
			synctest.Sleep(replyDelay)
		}
		if actual := f.getActiveEvent(); !reflect.DeepEqual(actual, expected) {
			t.Errorf("the event is %+v, expected %+v", actual, expected)
		}
		assertEqual(t, "error log line count", len(f.FindLogLines("ERROR")), 0)
	})
}
