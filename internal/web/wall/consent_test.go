package wall_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/wall"
)

func TestTelegramPackIsShownOnlyAfterConfirmation(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.deliverPack(101)
		f.pressLabels(guest, optInLabel)
		question := getLastMessage(guest)
		assertContains(t, question.Text, "in the room", "gallery", "30 days", "shared Telegram set")
		f.assertShown()
		assertEqual(t, "copies before the confirmation", f.countCopies(), 0)

		stranger := f.AdmitGuest(102)
		stranger.PressButtonOn(getLastMessage(stranger).ID, "wall_confirm:1")
		synctest.Sleep(replyDelay)
		f.assertShown()

		guest.PressButtonOn(question.ID, "wall_confirm:1")
		guest.PressButtonOn(question.ID, "wall_confirm:1")
		synctest.Sleep(replyDelay)
		f.assertShown(1)
		f.assertSharedStickers(101)
		assertEqual(t, "messages after a double tap", getLastMessage(guest).ID, question.ID+1)
		assertEqual(t, "previews", len(f.listPreviews()), 0)
		assertEqual(t, "is the guest's sticker", bytes.HasSuffix(f.getPage(f.wallPath+"/packs/1/18.webp").Body.Bytes(), testharness.NewSelfie(101)), true)

		f.Restart()
		f.assertShown(1)
		guest.PressButtonOn(question.ID, "wall_confirm:1")
		synctest.Sleep(replyDelay)
		assertEqual(t, "messages after a later tap", getLastMessage(guest).ID, question.ID+2)
		f.pressLabels(guest, withdrawLabel)
		f.assertShown()
	})
}

func TestWallIgnoresOwnersEditsOfSet(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.deliverPack(101)
		set := guest.StickerSets()[0]
		set.Stickers = slices.Repeat([]fake.Sticker{{Data: []byte("an image that was never reviewed")}}, len(set.Stickers))
		f.Telegram.SeedStickerSet(set)
		f.pressLabels(guest, optInLabel, confirmLabel)
		assertEqual(t, "is the delivered sticker", bytes.HasSuffix(f.getPage(f.wallPath+"/packs/1/1.webp").Body.Bytes(), testharness.NewSelfie(101)), true)
	})
}

func TestEveryRemovalAppliesWithinThreeSeconds(t *testing.T) {
	for name, prepareRemoval := range map[string]func(*fixture, *fake.User) (user *fake.User, label string){
		"withdrawal": func(_ *fixture, guest *fake.User) (*fake.User, string) { return guest, withdrawLabel },
		"deletion": func(_ *fixture, guest *fake.User) (*fake.User, string) {
			guest.SendText("/delete")
			synctest.Sleep(replyDelay)
			return guest, "Delete"
		},
		"likeness": func(f *fixture, guest *fake.User) (*fake.User, string) {
			f.pressLabels(guest, "Doesn't look like me")
			return guest, "Delete"
		},
		"hiding": func(f *fixture, _ *fake.User) (*fake.User, string) { return f.Admin, "Hide it" },
	} {
		t.Run(name, func(t *testing.T) {
			runWithWall(t, "on", func(t *testing.T, f *fixture) {
				guest := f.showPack(101)
				f.showPack(102)
				f.sendAdminCommand("/wall #1")
				f.assertShown(1, 2)

				user, label := prepareRemoval(f, guest)
				assertEqual(t, "is pressed", user.PressLabel(label), true)
				synctest.Sleep(maxRemovalDelay)
				f.assertShown(2)
				synctest.Sleep(replyDelay)
				f.assertSharedStickers(102)
				keptCount := 0 // a hidden pack can be shown again
				if name == "hiding" {
					keptCount = 1
				}
				assertEqual(t, "copies", f.countCopies(), 1+keptCount)
				assertEqual(t, "previews", len(f.listPreviews()), keptCount)
			})
		})
	}
}

func TestPackWaitsForAdminUnlessReviewPassedAndWallIsOn(t *testing.T) {
	for name, testCase := range map[string]struct {
		mode, expectedCaption string
		review                fake.ReviewResponse
	}{
		"approve":        {"approve", "Pack #1", fake.ReviewResponse{SamePerson: true}},
		"failed review":  {"on", "didn't pass", fake.ReviewResponse{}},
		"skipped review": {"on", "didn't run", fake.ReviewResponse{Fault: fake.FaultConnectionDropped}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithWall(t, testCase.mode, func(t *testing.T, f *fixture) {
				for _, model := range []*fake.Model{f.Gemini, f.OpenAI} {
					model.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return testCase.review })
				}
				guest := f.showPack(101)
				assertContains(t, getLastMessage(guest).Text, "An organizer will take a look")
				f.Restart()
				synctest.Sleep(time.Minute)
				f.assertShown()
				f.assertSharedStickers()
				previews := f.listPreviews()
				if len(previews) != 1 {
					t.Fatalf("the admin has %d previews, expected 1", len(previews))
				}
				assertContains(t, previews[0].Text, testCase.expectedCaption)

				guest.PressButtonOn(getLastMessage(guest).ID, "wall_approval:1:granted")
				synctest.Sleep(replyDelay)
				f.assertShown()
				f.pressLabels(f.Admin, "Show")
				f.assertShown(1)
				f.assertSharedStickers(101)

				synctest.Sleep(25 * time.Hour)
				assertEqual(t, "previews a day later", len(f.listPreviews()), 0)
			})
		})
	}
}

func TestHiddenPackStaysHiddenAfterSecondOptIn(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.showPack(101)
		assertContains(t, f.sendAdminCommand("/wall").Text, "Shown: 1 · Waiting: 0 · Hidden: 0")
		f.pressLabels(f.Admin, "✅ 1", "Hide it")
		f.pressLabels(guest, withdrawLabel)
		assertContains(t, f.sendAdminCommand("/wall 1").Text, "No pack with that number")
		f.pressLabels(guest, optInLabel, confirmLabel)
		assertContains(t, getLastMessage(guest).Text, "aren't showing this pack")
		f.assertShown()

		f.sendAdminCommand("/wall 1")
		f.pressLabels(f.Admin, "Show it")
		f.assertShown(1)
		f.assertSharedStickers(101)
	})
}

func TestOptInIsRefusedIfWallIsOffOrGuestIsBlocked(t *testing.T) {
	runWithWall(t, "off", func(t *testing.T, f *fixture) {
		assertEqual(t, "has the button", f.deliverPack(101).PressLabel(optInLabel), false)
		f.sendAdminCommand("/wall")
		f.pressLabels(f.Admin, "Turn on")
		shownGuest, lateGuest := f.showPack(102), f.deliverPack(103)
		f.deliverPack(104)
		requireNoError(t, f.App.Guests.SetBlocked(t.Context(), 4, true))
		assertEqual(t, "is a blocked guest refused", errors.Is(f.App.Wall.OptIn(t.Context(), 4), wall.ErrUnavailable), true)

		f.pressLabels(lateGuest, optInLabel)
		f.sendAdminCommand("/set wall off")
		f.pressLabels(lateGuest, confirmLabel)
		assertContains(t, strings.Join(getLastMessage(lateGuest).Toasts, ""), "can't go on the big screen")
		assertEqual(t, "packs on the wall", len(f.getWallState().Packs), 0)
		assertEqual(t, "status on the wall", f.getPage(f.wallPath+"/packs/2/1.webp").Code, http.StatusNotFound)
		assertEqual(t, "status in the gallery", f.getPage(f.galleryPath+"/packs/2/1.webp").Code, http.StatusOK)
		f.pressLabels(shownGuest, withdrawLabel)
		assertEqual(t, "copies", f.countCopies(), 0)
	})
}

func TestEarlierTelegramPacksAreOfferedOnceWallIsOn(t *testing.T) {
	runWithWall(t, "off", func(t *testing.T, f *fixture) {
		countOffers := func(user *fake.User) int {
			return len(slices.DeleteFunc(user.ReceivedMessages(), func(m fake.Message) bool { return !strings.Contains(m.Text, "big screen is on") }))
		}
		guest, deletedGuest, blockedGuest := f.deliverPack(101), f.deliverPack(102), f.deliverPack(103)
		requireNoError(t, errors.Join(f.App.Guests.DeletePack(t.Context(), 2), f.App.Guests.SetBlocked(t.Context(), 3, true)))
		f.Restart()
		synctest.Sleep(time.Minute)
		assertEqual(t, "offers while the wall is off", countOffers(guest), 0)

		f.sendAdminCommand("/set wall on")
		synctest.Sleep(time.Minute)
		f.assertShown()
		f.pressLabels(guest, optInLabel, confirmLabel)
		f.assertShown(1)
		f.pressLabels(guest, withdrawLabel)
		f.sendAdminCommand("/set wall off")
		lateGuest := f.deliverPack(104)
		f.sendAdminCommand("/set wall approve")
		f.Restart()
		synctest.Sleep(time.Minute)
		f.sendAdminCommand("/set wall off")
		lastGuest := f.deliverPack(105)
		f.Stop()
		synctest.Sleep(25 * time.Hour)
		f.Start()
		f.sendAdminCommand("/set wall on")
		f.Restart()
		synctest.Sleep(time.Minute)
		assertEqual(t, "offers", [...]int{countOffers(guest), countOffers(deletedGuest), countOffers(blockedGuest), countOffers(lateGuest), countOffers(lastGuest)},
			[...]int{1, 0, 0, 1, 0})
	})
}

func TestInterruptedDownloadContinuesUnlessWithdrawn(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guests := []*fake.User{f.deliverPack(101), f.deliverPack(102)}
		f.Telegram.SetHook("getFile", func(fake.TelegramCall) fake.TelegramFault { return fake.NewTelegramRejection(502, "Bad Gateway") })
		for _, guest := range guests {
			f.pressLabels(guest, optInLabel, confirmLabel)
		}
		f.Restart()
		f.pressLabels(guests[0], withdrawLabel)
		f.Telegram.SetHook("getFile", nil)
		synctest.Sleep(2 * time.Minute)
		f.assertShown(2)
		assertEqual(t, "copies", f.countCopies(), 1)
	})
}

func TestGuestIsToldIfTelegramHasLostFiles(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guest := f.deliverPack(101)
		f.Telegram.FailNext("getFile", 100, fake.NewTelegramRejection(400, "Bad Request: invalid file_id"))
		f.pressLabels(guest, optInLabel, confirmLabel)
		synctest.Sleep(time.Minute)
		assertContains(t, getLastMessage(guest).Text, "can't go on the big screen")
		f.assertShown()
	})
}

func TestWebGuestOptsInWithdrawsAndDeletes(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		packPath := f.submitWebPhoto(testharness.NewSelfie(101))
		assertEqual(t, "status before the guest has seen the pack", f.postForm(packPath+"/wall"), http.StatusNotFound)
		synctest.Sleep(time.Minute)
		assertContains(t, f.getPage(packPath).Body.String(), optInLabel, "in the room", "30 days", "shared Telegram set")
		f.assertShown()

		for _, removalPath := range []string{"/withdraw", "/delete"} {
			assertEqual(t, "status", f.postForm(packPath+"/wall"), http.StatusSeeOther)
			f.assertShown(1)
			assertContains(t, f.getPage(packPath).Body.String(), "Look up!", withdrawLabel)
			synctest.Sleep(replyDelay)
			f.assertSharedStickers(101)

			f.postForm(packPath + removalPath)
			f.assertShown()
			synctest.Sleep(replyDelay)
			f.assertSharedStickers()
			assertEqual(t, "copies after "+removalPath, f.countCopies(), 0)
		}
		assertEqual(t, "status after the deletion", f.postForm(packPath+"/wall"), http.StatusNotFound)
	})
}

func TestRepeatedOptInsAreLimitedAndWithdrawalsAreNot(t *testing.T) {
	runWithWall(t, "approve", func(t *testing.T, f *fixture) {
		packPath := f.submitWebPhoto(testharness.NewSelfie(101))
		synctest.Sleep(time.Minute)
		for _, expectedStatus := range []int{http.StatusSeeOther, http.StatusSeeOther, http.StatusSeeOther, http.StatusConflict} {
			assertEqual(t, "status of the opt-in", f.postForm(packPath+"/wall"), expectedStatus)
			assertEqual(t, "status of the withdrawal", f.postForm(packPath+"/withdraw"), http.StatusSeeOther)
		}
		synctest.Sleep(time.Hour)
		assertEqual(t, "previews", len(f.listPreviews()), 0)
		assertEqual(t, "status an hour later", f.postForm(packPath+"/wall"), http.StatusSeeOther)
	})
}

func TestAdminCannotApproveWithdrawnPack(t *testing.T) {
	runWithWall(t, "approve", func(t *testing.T, f *fixture) {
		guest := f.showPack(101)
		f.pressLabels(guest, withdrawLabel)
		f.Admin.PressButtonOn(f.sendAdminCommand("/wall").ID, "wall_approval:1:granted")
		synctest.Sleep(replyDelay)
		f.pressLabels(guest, optInLabel, confirmLabel)
		f.assertShown()
		assertEqual(t, "previews", len(f.listPreviews()), 1)
	})
}

func TestCopiesExpireThirtyDaysAfterEventsLastPack(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		sleepWhileStopped := func(duration time.Duration) {
			f.Stop()
			synctest.Sleep(duration)
			f.Start()
		}
		packPath := f.submitWebPhoto(testharness.NewSelfie(101))
		synctest.Sleep(time.Minute)
		f.postForm(packPath + "/wall")
		synctest.Sleep(replyDelay)
		sleepWhileStopped(10 * 24 * time.Hour)
		lateGuest := f.deliverPack(102)
		lastJob, err := f.App.Store.GetJob(t.Context(), 2)
		requireNoError(t, err)

		requireNoError(t, os.WriteFile(filepath.Join(f.DataDirectory, "wall", "7.part"), []byte("left by a crash"), 0o600))
		sleepWhileStopped(time.Until(lastJob.PackedAt.Add(30*24*time.Hour - time.Minute)))
		f.assertShown(1)
		assertEqual(t, "files before the expiry", f.countCopies(), 1)
		synctest.Sleep(time.Minute + time.Second)
		f.assertShown()
		assertEqual(t, "files after the expiry", f.countCopies(), 0)
		f.pressLabels(lateGuest, optInLabel)
		assertEqual(t, "can confirm after the expiry", lateGuest.PressLabel(confirmLabel), false)

		f.assertSharedStickers(101)
		assertContains(t, f.getPage(packPath).Body.String(), withdrawLabel)
		f.postForm(packPath + "/withdraw")
		synctest.Sleep(replyDelay)
		f.assertSharedStickers()
		pack, err := f.App.Store.GetWallPack(t.Context(), 1)
		requireNoError(t, err)
		assertEqual(t, "copy state", pack.CopyState, store.CopyAbsent)
	})
}
