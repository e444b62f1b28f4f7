package web_test

import (
	"archive/zip"
	"bytes"
	"image/png"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web"
	"sticker-bot/internal/web/webtest"
	"sticker-bot/pipeline"
)

// submitBoothPhoto returns the job of an operator's photo.
func submitBoothPhoto(t *testing.T, h *testharness.Harness) job.Job {
	h.Admin.SendText("/booth")
	h.Admin.SendPhoto(testharness.NewSelfie(7))
	synctest.Sleep(3 * time.Second)
	h.Admin.PressButton("consent:1")
	synctest.Sleep(time.Second)
	return listJobs(t, h)[0]
}

// addToTelegram follows the page's claim link as a new Telegram user.
func addToTelegram(t *testing.T, h *testharness.Harness, pack page) *fake.User {
	t.Helper()
	user := h.Telegram.AddUser(100, "Annabel", "en")
	user.SendText("/start " + pack.findAll(`t\.me/party_bot\?start=(\w+)`)[0])
	synctest.Sleep(time.Minute)
	assertEqual(t, "sets", len(user.StickerSets()), 1)
	return user
}

func assertPackGone(t *testing.T, c *client, pack page, expectedText string) {
	t.Helper()
	assertPage(t, c.getPage(pack.path), http.StatusOK, expectedText, "!/s/")
	stickerURL := pack.listStickerURLs()[0]
	for _, path := range []string{stickerURL, strings.Replace(stickerURL, ".webp", ".png", 1), pack.path + "/stickers.zip", pack.path + "/stickers.wastickers"} {
		assertPage(t, c.getPage(path), http.StatusNotFound)
	}
	assertEqual(t, "job files", countFiles(c.h, "jobs/*"), 0)
}

func TestPackDownloadsAreValidFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testharness.New(t, "PUBLIC_URL="+publicURL, "SHEETS_PER_PACK=1")
		h.UseRealImages()
		h.Start()
		c := newClient(t, h)
		path := c.postPhoto(eventPath, samplephoto.JPEG, "consent", "on").path
		synctest.Sleep(time.Minute)
		pack := c.getPage(path)
		assertPage(t, pack, http.StatusOK, "Sticker Maker", "iOS 17", "2000-01-08")
		downloadArchive := func(name string) *zip.Reader {
			file := c.getPage(path + "/" + name)
			assertEqual(t, "Content-Disposition", file.header.Get("Content-Disposition"), "attachment; filename="+name)
			archive, err := zip.NewReader(strings.NewReader(file.body), int64(len(file.body)))
			requireNoError(t, err)
			return archive
		}
		archive := downloadArchive("stickers.zip")
		assertEqual(t, "PNG files", len(archive.File), 16)
		last, err := fs.ReadFile(archive, "sticker-16.png")
		requireNoError(t, err)
		config, err := png.DecodeConfig(bytes.NewReader(last))
		requireNoError(t, err)
		assertEqual(t, "size", [2]int{config.Width, config.Height}, [2]int{512, 512})
		assertEqual(t, "the single PNG equals the archive's", c.getPage(pack.findAll(`href="([^"]+\.png)"`)[15]).body == string(last), true)

		whatsAppPack := downloadArchive("stickers.wastickers")
		title, err := fs.ReadFile(whatsAppPack, "title.txt")
		requireNoError(t, err)
		assertEqual(t, "title", strings.TrimSpace(string(title)), testharness.EventName)
		assertEqual(t, "stickers, title, author and icon", len(whatsAppPack.File), 16+3)
		assertEqual(t, "temporary files", countTemporaryFiles(h), 0)
	})
}

func TestImageURLRevealsNeitherTokenNorAnotherPack(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		newClient(t, h).makePack(2)
		stickerURL := pack.listStickerURLs()[0]
		assertEqual(t, "the URL has the token", strings.Contains(stickerURL, strings.TrimPrefix(pack.path, "/p/")), false)
		key := strings.Split(stickerURL, "/")[3]
		assertPage(t, c.postForm("/p/"+key+"/delete"), http.StatusNotFound)
		for _, path := range []string{"/s/2/" + key + "/sticker-01.webp", "/s/3/" + key + "/sticker-01.webp", "/s/1/" + key + "/sticker-00.webp", "/s/1/" + key + "/sticker-19.png"} {
			assertPage(t, c.getPage(path), http.StatusNotFound)
		}
	})
}

func TestPhotoIsDeletedWithPackAndStickersAfterSevenDays(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		assertEqual(t, "job files", countFiles(h, "jobs/*/*"), 1)
		h.Stop()
		synctest.Sleep(web.PackTTL - 5*time.Minute)
		h.Start()
		assertPage(t, c.getPage(pack.listStickerURLs()[0]), http.StatusOK)
		synctest.Sleep(5 * time.Minute)
		assertPage(t, c.getPage(pack.listStickerURLs()[0]), http.StatusNotFound)
		synctest.Sleep(10 * time.Minute) // the cleanup's interval
		assertPackGone(t, c, pack, "have expired")
	})
}

func TestDeleteRemovesPackAndConsentAndKeepsAllowanceUsed(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		pack := c.makePack(1)
		guestID := listJobs(t, h)[0].GuestID
		assertPage(t, c.getPage(pack.path+"/delete"), http.StatusNotFound)
		assertPage(t, c.postForm(pack.path+"/delete"), http.StatusOK, "deleted")
		synctest.Sleep(time.Second)
		assertPackGone(t, c, pack, "pack and its photo are deleted")
		record, err := h.App.Store.GetGuest(t.Context(), guestID)
		requireNoError(t, err)
		assertEqual(t, "the guest's record", record, store.Guest{})
		assertPage(t, c.submitSelfie(1), http.StatusForbidden, "had all your packs")
	}, "PACKS_PER_GUEST=1")
}

func TestLikenessRejectionReturnsAllowanceOnce(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		first := c.makePack(1)
		assertPage(t, first, http.StatusOK, "Doesn't look like me")
		assertPage(t, c.postForm(first.path+"/likeness"), http.StatusOK, "deleted", `href="/e/"`)
		second := c.makePack(1)
		assertPage(t, second, http.StatusOK, "!Doesn't look like me")
		assertPage(t, c.postForm(second.path+"/likeness"), http.StatusConflict, "only once")
		assertPage(t, c.getPage(second.path), http.StatusOK, "Your stickers are ready")
	}, "PACKS_PER_GUEST=1")
}

func TestLikenessQuestionOffersAnotherPackOnlyIfOneCanBeMade(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		const finalQuestion = "can't make you another"
		c := newClient(t, h)
		pack := c.makePack(1)
		assertPage(t, pack, http.StatusOK, "give you the try back")
		requireNoError(t, h.App.Guests.SetBlocked(t.Context(), 1, true))
		assertPage(t, c.getPage(pack.path), http.StatusOK, finalQuestion)
		requireNoError(t, h.App.Guests.SetBlocked(t.Context(), 1, false))
		assertPage(t, c.getPage("/p/"+submitBoothPhoto(t, h).PageToken), http.StatusOK)
		synctest.Sleep(time.Minute)
		assertPage(t, c.getPage("/p/"+listJobs(t, h)[0].PageToken), http.StatusOK, "where you made this one")

		webtest.UpdateEvent(t, h, func(e *event.Event) { e.EndsAt = time.Now() })
		assertPage(t, c.getPage(pack.path), http.StatusOK, finalQuestion)
		webtest.UpdateEvent(t, h, func(e *event.Event) { e.EndsAt = time.Time{} })
		h.Restart("EVENT_NAME=Spring")
		assertPage(t, c.getPage(pack.path), http.StatusOK, finalQuestion)
	})
}

func TestAddToTelegramKeepsPageAndDeleteRemovesSet(t *testing.T) {
	for _, claimDelay := range []time.Duration{0, time.Minute} {
		runWithPages(t, func(t *testing.T, h *testharness.Harness) {
			c := newClient(t, h)
			path := c.submitSelfie(1).path
			synctest.Sleep(claimDelay)
			user := addToTelegram(t, h, c.getPage(path))
			pack := c.getPage(path)
			assertPage(t, pack, http.StatusOK, "Your stickers are ready", "!Add to Telegram")
			c.postForm(path + "/delete")
			synctest.Sleep(5 * time.Minute)
			assertEqual(t, "sets", len(user.StickerSets()), 0)
			assertPackGone(t, c, pack, "are deleted")
		})
	}
}

func TestOpeningBoothPageClaimsPackForSevenDays(t *testing.T) {
	for _, openDelay := range []time.Duration{0, time.Hour} {
		runWithPages(t, func(t *testing.T, h *testharness.Harness) {
			c, path := newClient(t, h), strings.TrimPrefix(h.App.Links.GetClaimLink(submitBoothPhoto(t, h)), publicURL)
			synctest.Sleep(openDelay)
			assertPage(t, c.getPage(path), http.StatusOK, "Your stickers are")
			synctest.Sleep(time.Minute)
			h.Stop()
			synctest.Sleep(pipeline.ClaimTTL + time.Hour)
			h.Start()
			pack := newClient(t, h).getPage(path) // the print also works on a second phone
			assertPage(t, pack, http.StatusOK, "Your stickers are ready", "!Make another")
			assertPage(t, c.getPage(eventPath+"x"), http.StatusNotFound)
			addToTelegram(t, h, pack)
		})
	}
}

func TestTypedBoothCodeOpensPackOnlyForFirstGuest(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c, j := newClient(t, h), submitBoothPhoto(t, h)
		for range 2 {
			assertEqual(t, "page", c.postForm("/", "code", strings.ToLower(j.ClaimCode)).path, "/p/"+j.PageToken)
		}
		assertPage(t, newClient(t, h).postForm("/", "code", j.ClaimCode), http.StatusNotFound, "already been used", "!"+j.PageToken)
	})
}

func TestUnopenedBoothPackExpiresAfterTwoDays(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		j := submitBoothPhoto(t, h)
		synctest.Sleep(time.Minute)
		h.Stop()
		synctest.Sleep(pipeline.ClaimTTL)
		h.Start()
		assertPage(t, newClient(t, h).getPage("/p/"+j.PageToken), http.StatusOK, "have expired", "!/s/")
		assertEqual(t, "job files", countFiles(h, "jobs/*"), 0)
	})
}

func TestPrintCannotControlPackClaimedInTelegram(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c, j, user := newClient(t, h), submitBoothPhoto(t, h), h.Telegram.AddUser(100, "Annabel", "en")
		user.SendText(j.ClaimCode)
		for _, delay := range []time.Duration{time.Second, time.Minute} {
			synctest.Sleep(delay)
			assertPage(t, c.getPage("/p/"+j.PageToken), http.StatusOK, "sent to Telegram", "!<form")
			assertPage(t, c.postForm("/p/"+j.PageToken+"/delete"), http.StatusNotFound)
			assertPage(t, c.postForm("/p/"+j.PageToken+"/likeness"), http.StatusNotFound)
		}
		assertEqual(t, "sets", len(user.StickerSets()), 1)
	})
}

func TestUnusablePhotoIsExplainedAndNotCounted(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		c := newClient(t, h)
		path := c.postPhoto(eventPath, []byte("a text file"), "consent", "on").path
		synctest.Sleep(time.Second)
		assertPage(t, c.getPage(path), http.StatusOK, "doesn't look like a picture", `href="/e/"`)
		c.makePack(1)
	}, "PACKS_PER_GUEST=1")
}

func TestHeldJobAsksBeforeUsingNewProvider(t *testing.T) {
	runWithPages(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetLimits(fake.Limits{PerDay: 1, ExternalUsedToday: 1})
		c := newClient(t, h)
		oldNotice, path := c.getPage(eventPath).findField("notice"), c.submitSelfie(1).path
		h.Restart("FALLBACK_AI_PROVIDER=openai")
		synctest.Sleep(time.Minute)
		question := c.postForm(path+"/consent", "notice", oldNotice)
		assertPage(t, question, http.StatusOK, "will come later", "Google Gemini or OpenAI")
		synctest.Sleep(time.Minute)
		assertEqual(t, "OpenAI requests", len(h.OpenAI.Requests()), 0)
		c.postForm(path+"/consent", "notice", question.findField("notice"))
		synctest.Sleep(time.Minute)
		assertPage(t, c.getPage(path), http.StatusOK, "Your stickers are ready")
	})
}
