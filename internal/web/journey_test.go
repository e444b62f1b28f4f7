package web_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/testharness"
)

func sendAdminCommand(h *testharness.Harness, command string) {
	h.Admin.SendText(command)
	synctest.Sleep(2 * time.Second)
}

func TestClientWithoutCookiesKeepsPackAcrossOrganizersChanges(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		c.http.Jar = nil
		getEventPath := func() string {
			e, err := h.App.Store.GetActiveEvent(t.Context())
			requireNoError(t, err)
			return "/e/" + e.Code
		}
		path := c.submitSelfie(1).path
		assertPage(t, c.getPage(path+"/stickers.zip"), http.StatusNotFound)
		sendAdminCommand(h, "/pause")
		assertPage(t, c.submitSelfie(2), http.StatusServiceUnavailable, "come back in a little while")
		h.Restart()
		sendAdminCommand(h, "/resume")
		sendAdminCommand(h, "/set code new")
		assertPage(t, c.submitSelfie(2), http.StatusNotFound)
		oldEventPath := getEventPath()
		secondPath := c.postPhoto(oldEventPath, testharness.NewSelfie(2), "consent", "on").path
		sendAdminCommand(h, "/event new Spring")
		assertPage(t, c.postPhoto(oldEventPath, testharness.NewSelfie(3), "consent", "on"), http.StatusNotFound, "!Spring")
		thirdPath := c.postPhoto(getEventPath(), testharness.NewSelfie(3), "consent", "on").path
		h.Restart()
		synctest.Sleep(5 * time.Minute)

		for index, expected := range []struct{ path, eventName string }{{path, testharness.EventName}, {secondPath, testharness.EventName}, {thirdPath, "Spring"}} {
			pack := c.getPage(expected.path)
			assertPage(t, pack, http.StatusOK, "Your stickers are ready", expected.eventName)
			assertPage(t, c.getPage(pack.listStickerURLs()[0]), http.StatusOK, string(testharness.NewSelfie(int64(index+1))))
			assertPage(t, c.getPage(expected.path+"/stickers.zip"), http.StatusOK, "sticker-16.png")
		}
	})
}

func TestBoothGuestOptsInAddsToTelegramAndRejectsLikeness(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		sendAdminCommand(h, "/set wall on")
		c, j := newClient(t, h), submitBoothPhoto(t, h)
		path := "/p/" + j.PageToken
		assertPage(t, c.getPage(path), http.StatusOK, "on their way")
		synctest.Sleep(time.Minute)
		hasPrint := false
		for _, message := range h.Admin.ReceivedMessages() {
			hasPrint = hasPrint || message.FileName == "stickers-"+j.ClaimCode+".png"
		}
		assertEqual(t, "the operator has the print", hasPrint, true)

		pack := c.postForm(path + "/wall")
		assertPage(t, pack, http.StatusOK, "Look up!")
		user := addToTelegram(t, h, pack)
		for _, label := range []string{"Show on the big screen", "Take it back"} {
			assertEqual(t, "is pressed: "+label, user.PressLabel(label), true)
			synctest.Sleep(5 * time.Second)
		}
		assertPage(t, c.getPage(path), http.StatusOK, "Show on the big screen")
		assertPage(t, c.postForm(path+"/wall"), http.StatusOK, "Look up!")
		synctest.Sleep(time.Minute)

		c.postForm(path + "/likeness")
		synctest.Sleep(time.Minute)
		assertPackGone(t, c, pack, "are deleted")
		assertEqual(t, "the guest's sets", len(user.StickerSets()), 0)
		assertEqual(t, "wall copies", countFiles(h, "wall/*"), 0)
		for _, set := range h.Admin.StickerSets() {
			assertEqual(t, "shared stickers", len(set.Stickers), 0)
		}
	})
}
