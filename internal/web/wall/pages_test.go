package wall_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
)

func TestCommandsNameSettingsIfNoPageIsServed(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		f := &fixture{Harness: h, t: t}
		f.sendAdminCommand("/set wall on")
		for _, command := range []string{"/wall", "/gallery"} {
			assertContains(t, f.sendAdminCommand(command).Text, "WEB_ADDR=", "PUBLIC_URL=")
		}
		assertEqual(t, "has the button", f.deliverPack(101).PressLabel(optInLabel), false)
	})
}

func TestWallWorksWithOnlyWebAddress(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		assertContains(t, f.sendAdminCommand("/wall").Text, "http://127.0.0.1:8099"+f.wallPath, "only on the bot's computer")
		f.showPack(101)
		f.assertShown(1)
		f.assertQRCode("https://t.me/party_bot?start=" + testharness.EventCode)
		assertEqual(t, "status of the guest page", f.getPage("/e/"+testharness.EventCode).Code, http.StatusNotFound)
	}, "PUBLIC_URL=", "WEB_ADDR=:8099")
}

func (f *fixture) assertQRCode(expectedLink string) {
	f.t.Helper()
	expected, err := poster.RenderQRCode(expectedLink)
	requireNoError(f.t, err)
	assertEqual(f.t, "is the QR code of "+expectedLink, bytes.Equal(f.getPage(f.getWallState().QRCodeURL).Body.Bytes(), expected), true)
}

func TestWallFollowsItsOwnEvent(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		f.showPack(101)
		f.deliverPack(102)
		before := f.getWallState()
		assertEqual(t, "count", before.Count, 2)
		f.assertQRCode(publicURL + "/e/" + testharness.EventCode)

		f.sendAdminCommand("/set name <b>Ball</b>")
		f.sendAdminCommand("/set code ball2027")
		assertEqual(t, "name", f.getWallState().Name, "<b>Ball</b>")
		assertEqual(t, "has a new image URL", f.getWallState().QRCodeURL != before.QRCodeURL, true)
		f.assertQRCode(publicURL + "/e/ball2027")
		for _, pagePath := range []string{f.wallPath, f.galleryPath} {
			assertContains(t, f.getPage(pagePath).Body.String(), ">&lt;b&gt;Ball&lt;/b&gt;</h1>")
		}

		f.sendAdminCommand("/event new Spring")
		f.assertShown(1)
		assertEqual(t, "QR code of an earlier event", f.getWallState().QRCodeURL, "")
		assertEqual(t, "the earlier event's gallery", f.requestLink("/gallery <b>Ball</b>"), f.galleryPath)
		f.sendAdminCommand("/set wall on")
		f.wallPath, f.galleryPath = f.requestLink("/wall"), f.requestLink("/gallery")
		f.assertShown()
	})
}

func TestPagesRevealNoNameCostOrCode(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		guestSet := f.showPack(101).StickerSets()[0]
		f.deliverPack(102)
		assertContains(t, f.getPage(f.galleryPath).Body.String(), "Guests</dt><dd>2<", "Packs made</dt><dd>2<", "gallery</dt><dd>1<")
		for _, pagePath := range []string{f.wallPath, f.wallPath + "/state", f.galleryPath, f.galleryPath + "/packs/1", f.galleryPath + "/packs/1/1.webp"} {
			response := f.getPage(pagePath)
			assertEqual(t, "status", response.Code, http.StatusOK)
			assertEqual(t, "Cache-Control", response.Header().Get("Cache-Control"), "no-store")
			assertEqual(t, "Referrer-Policy", response.Header().Get("Referrer-Policy"), "strict-origin")
			assertContains(t, response.Header().Get("X-Robots-Tag"), "noindex")
			for _, secret := range []string{"Annabel", "$", guestSet.Name, testharness.EventCode} {
				assertEqual(t, secret+" is in "+pagePath, strings.Contains(response.Body.String(), secret), false)
			}
		}
		for _, invalidPath := range []string{
			"/wall/" + path.Base(f.galleryPath), "/gallery/" + path.Base(f.wallPath), f.galleryPath + "/packs/2/stickers.zip",
			f.wallPath + "/packs/1/0.webp", f.wallPath + "/packs/1/19.webp", f.wallPath + "/packs/x/1.webp",
		} {
			assertEqual(t, "status of "+invalidPath, f.getPage(invalidPath).Code, http.StatusNotFound)
		}
	})
}

func TestRevokedLinkStopsWorkingAndIsReplaced(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		f.showPack(101)
		for command, oldPath := range map[string]string{"/wall": f.wallPath, "/gallery": f.galleryPath} {
			oldMessage := f.sendAdminCommand(command)
			assertContains(t, oldMessage.Text, publicURL+oldPath)
			f.pressLabels(f.Admin, "Revoke")
			newPath := f.requestLink(command)
			f.Admin.PressButtonOn(oldMessage.ID, oldMessage.Buttons[len(oldMessage.Buttons)-1][0].Data) // it must not revoke the new link
			synctest.Sleep(replyDelay)
			for _, suffix := range []string{"", "/packs/1/1.webp"} {
				assertEqual(t, "status of the old link", f.getPage(oldPath+suffix).Code, http.StatusNotFound)
				assertEqual(t, "status of the new link", f.getPage(newPath+suffix).Code, http.StatusOK)
			}
		}
	})
}

func openArchive(t *testing.T, body *bytes.Buffer) *zip.Reader {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(body.Bytes()), int64(body.Len()))
	requireNoError(t, err)
	return archive
}

// observedWriter calls onWrite before each write.
type observedWriter struct {
	http.ResponseWriter
	onWrite func()
}

func (w observedWriter) Write(data []byte) (int, error) {
	w.onWrite()
	return w.ResponseWriter.Write(data)
}

func TestGalleryDownloadsAreLimitedAndLeaveGuestsOwnAvailable(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		packPath := f.submitWebPhoto(testharness.NewSelfie(101))
		synctest.Sleep(time.Minute)
		f.postForm(packPath + "/wall")
		for range 400 / 18 {
			assertEqual(t, "status within the pack's limit", f.getPage(f.galleryPath+"/packs/1/stickers.zip").Code, http.StatusOK)
		}
		assertEqual(t, "status past the pack's limit", f.getPage(f.galleryPath+"/packs/1/stickers.zip").Code, http.StatusTooManyRequests)
		assertEqual(t, "status for its guest", f.getPage(packPath+"/stickers.zip").Code, http.StatusOK)

		isReleased := make(chan struct{})
		for range 8 {
			go f.App.Web.ServeHTTP(observedWriter{httptest.NewRecorder(), func() { <-isReleased }}, httptest.NewRequest(http.MethodGet, f.galleryPath+"/stickers.zip", nil))
		}
		synctest.Wait()
		assertEqual(t, "status of a ninth stream", f.getPage(f.galleryPath+"/stickers.zip").Code, http.StatusTooManyRequests)
		close(isReleased)
		synctest.Wait()
		assertEqual(t, "status after the others have ended", f.getPage(f.galleryPath+"/stickers.zip").Code, http.StatusOK)
	})
}

func TestGalleryPaginatesAndStreamsArchive(t *testing.T) {
	runWithWall(t, "on", func(t *testing.T, f *fixture) {
		const packCount = 26
		for number := range int64(packCount) {
			f.submitWebPhoto(testharness.NewSelfie(number + 1))
		}
		synctest.Sleep(10 * time.Minute)
		for id := range job.ID(packCount) {
			requireNoError(t, f.App.Wall.OptIn(t.Context(), id+1))
		}
		for query, expectedCount := range map[string]int{"": 24, "?page=2": 2, "?page=99": 2, "?page=-1": 24} {
			assertEqual(t, "covers for "+query, strings.Count(f.getPage(f.galleryPath+query).Body.String(), `class="cover"`), expectedCount)
		}
		f.sendAdminCommand("/wall")
		f.pressLabels(f.Admin, "More packs")
		assertEqual(t, "buttons on the second page", getLastMessage(f.Admin).Buttons[0][1].Label, "✅ 1")

		// Pack 1 is written last, so it is absent only if the response began before it was read.
		response := httptest.NewRecorder()
		f.App.Web.ServeHTTP(observedWriter{response, func() { requireNoError(t, f.App.Wall.WithdrawPack(t.Context(), 1)) }},
			httptest.NewRequest(http.MethodGet, f.galleryPath+"/stickers.zip", nil))
		archive := openArchive(t, response.Body)
		directories, err := fs.ReadDir(archive, ".")
		requireNoError(t, err)
		assertEqual(t, "packs in the archive", len(directories), packCount-1)
		file, err := archive.Open("pack-0002/sticker-12.webp")
		requireNoError(t, err)
		content, err := io.ReadAll(file)
		requireNoError(t, err)
		assertEqual(t, "is the guest's sticker", bytes.HasSuffix(content, testharness.NewSelfie(2)), true)
		assertEqual(t, "first file of one pack", openArchive(t, f.getPage(f.galleryPath+"/packs/2/stickers.zip").Body).File[0].Name, "sticker-01.png")

		link, err := f.App.Store.GetWallLink(t.Context(), store.LinkGallery, path.Base(f.galleryPath))
		requireNoError(t, err)
		defer func() { assertEqual[any](t, "the end of a download that is revoked", recover(), http.ErrAbortHandler) }()
		f.App.Web.ServeHTTP(observedWriter{httptest.NewRecorder(), func() { _, _ = f.App.Store.DeleteWallLink(t.Context(), link.ID) }},
			httptest.NewRequest(http.MethodGet, f.galleryPath+"/stickers.zip", nil))
	})
}
