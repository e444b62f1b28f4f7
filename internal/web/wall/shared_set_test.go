package wall_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func TestSharedSetHasOneStickerForGuestWithTwoPacks(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.showPack(101)
		firstStatus := getLastMessage(guest)
		guest.SendPhoto(testharness.NewSelfie(201))
		synctest.Sleep(time.Minute)
		f.pressLabels(guest, optInLabel, confirmLabel)
		f.assertShown(1, 2)
		f.assertSharedStickers(101)
		assertEqual(t, "title", f.Admin.StickerSets()[0].Title, testharness.EventName)

		guest.PressButtonOn(firstStatus.ID, "wall_withdraw:1")
		synctest.Sleep(time.Minute)
		f.assertSharedStickers(201)
	})
}

func TestFullSharedSetStartsAnother(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		f.showPack(101)
		set := f.Admin.StickerSets()[0]
		for len(set.Stickers) < telegram.MaxSetStickerCount-1 {
			set.Stickers = append(set.Stickers, fake.Sticker{Data: testharness.NewSelfie(int64(len(set.Stickers)))})
		}
		f.Telegram.SeedStickerSet(set)
		f.showPack(102)
		f.showPack(103)
		synctest.Sleep(replyDelay)

		sets := f.Admin.StickerSets()[1:] // the fake still lists the set that was seeded over
		if len(sets) != 2 {
			t.Fatalf("the admin owns %d sets, expected 2", len(sets))
		}
		assertEqual(t, "stickers in the first set", len(sets[0].Stickers), 120)
		assertEqual(t, "is the second set of the last guest", testharness.IsSetFromGuest(sets[1], 103), true)
		assertEqual(t, "title", sets[1].Title, testharness.EventName+" (2)")
		assertContains(t, f.getPage(f.galleryPath).Body.String(), sets[0].Name, sets[1].Name)
		assertContains(t, f.sendAdminCommand("/gallery").Text, sets[0].Name, sets[1].Name)
	})
}

func TestSharedSetSkipsAdminWhoHasNotStartedBot(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		f.showPack(101)
		synctest.Sleep(time.Minute)
		f.assertSharedStickers(101)
		assertEqual(t, "title", f.Admin.StickerSets()[0].Title, testharness.EventName)
	}, "ADMIN_IDS=9,1")
}

func TestRemovalIsPendingUntilTelegramConfirms(t *testing.T) {
	for name, testCase := range map[string]struct {
		labels       []string
		expectedText string
	}{
		"withdrawal": {[]string{withdrawLabel}, "isn't on the big screen"},
		"deletion":   {[]string{"Delete"}, "Done: your packs"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithWall(t, "on", func(t *testing.T, f *fixture) {
				f.showPack(101)
				guest := f.showPack(102)
				f.Telegram.SetHook("deleteStickerFromSet", func(fake.TelegramCall) fake.TelegramFault {
					return fake.NewTelegramRejection(http.StatusBadRequest, "Bad Request: try later")
				})
				if name == "deletion" {
					guest.SendText("/delete")
					synctest.Sleep(replyDelay)
				}
				f.pressLabels(guest, testCase.labels...)
				f.Restart()
				synctest.Sleep(time.Minute)
				f.assertShown(1)
				f.assertSharedStickers(101, 102)
				assertContains(t, getLastMessage(guest).Text, "waiting for Telegram")

				f.Telegram.SetHook("deleteStickerFromSet", nil)
				synctest.Sleep(5 * time.Minute)
				f.assertSharedStickers(101)
				assertContains(t, getLastMessage(guest).Text, testCase.expectedText)
			})
		})
	}
}

func TestInterruptedAdditionLeavesNoUnrecordedSticker(t *testing.T) {
	for name, testCase := range map[string]struct {
		interrupt       func(f *fixture)
		expectedUserIDs []int64
	}{
		"restart":  {func(f *fixture) { f.Restart() }, []int64{101, 102}},
		"deletion": {func(f *fixture) { requireNoError(f.t, f.App.Guests.DeletePack(f.t.Context(), 2)) }, []int64{101}},
		"withdrawal and restart": {func(f *fixture) {
			requireNoError(f.t, f.App.Wall.WithdrawPack(f.t.Context(), 2))
			f.Restart()
		}, []int64{101}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithWall(t, "on", func(t *testing.T, f *fixture) {
				f.showPack(101)
				// The sticker is added, and the bot cannot read its id.
				f.Telegram.SetHook("addStickerToSet", func(fake.TelegramCall) fake.TelegramFault {
					f.Telegram.SetHook("getStickerSet", func(fake.TelegramCall) fake.TelegramFault { return fake.NewTelegramRejection(502, "Bad Gateway") })
					return fake.TelegramFault{}
				})
				f.showPack(102)
				f.assertSharedStickers(101, 102)
				testCase.interrupt(f)
				synctest.Sleep(replyDelay)
				f.Telegram.SetHook("addStickerToSet", nil)
				f.Telegram.SetHook("getStickerSet", nil)
				synctest.Sleep(5 * time.Minute)
				f.assertSharedStickers(testCase.expectedUserIDs...)

				requireNoError(t, f.App.Guests.DeletePack(t.Context(), 2))
				synctest.Sleep(time.Minute)
				f.assertSharedStickers(101)
				j, err := f.App.Store.GetJob(t.Context(), 2)
				requireNoError(t, err)
				assertEqual(t, "deletion", j.Deletion, job.DeletionDone)
			})
		})
	}
}

func TestSharedSetWaitsForDeliveries(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.deliverPack(101)
		f.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Delay: 40 * time.Second})
		f.AdmitGuest(102).SendPhoto(testharness.NewSelfie(102))
		synctest.Sleep(testharness.DefaultModelLatency + replyDelay)
		f.pressLabels(guest, optInLabel, confirmLabel)
		f.assertShown(1)
		f.assertSharedStickers()
		synctest.Sleep(time.Minute)
		f.assertSharedStickers(101)
		assertEqual(t, "has a warning", strings.Contains(f.Log(), "shared set"), false)
	})
}
