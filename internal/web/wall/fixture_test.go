package wall_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/internal/web/webtest"
)

const (
	publicURL = "https://stickers.example.com"

	optInLabel    = "Show on the big screen"
	confirmLabel  = "Yes, show it"
	withdrawLabel = "Take it back"

	// replyDelay lets the bot handle an update and send its replies.
	replyDelay = 5 * time.Second
	// maxRemovalDelay is what remains of three seconds after the wall's poll interval.
	maxRemovalDelay = 2 * time.Second
)

var linkPattern = regexp.MustCompile(`/(?:wall|gallery)/([A-Z2-7]{26,})`) // 26 base-32 digits are 130 bits

// fixture is a bot in virtual time, with the paths of its wall and gallery.
type fixture struct {
	*testharness.Harness
	t                     *testing.T
	wallPath, galleryPath string
}

// runWithWall runs test on a bot with PUBLIC_URL and wall=mode, and asserts that no token was logged.
func runWithWall(t *testing.T, mode string, test func(*testing.T, *fixture), settings ...string) {
	t.Helper()
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		f := &fixture{Harness: h, t: t}
		f.sendAdminCommand("/set wall " + mode)
		f.wallPath, f.galleryPath = f.requestLink("/wall"), f.requestLink("/gallery")
		test(t, f)
		for _, path := range []string{f.wallPath, f.galleryPath} {
			if strings.Contains(h.Log(), filepath.Base(path)) {
				t.Errorf("the token of %s is in the log", path)
			}
		}
	}, append([]string{"PUBLIC_URL=" + publicURL}, settings...)...)
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}

func assertContains(t *testing.T, text string, expectedTexts ...string) {
	t.Helper()
	for _, expected := range expectedTexts {
		if !strings.Contains(text, expected) {
			t.Errorf("%q is missing from:\n%s", expected, text)
		}
	}
}

func getLastMessage(user *fake.User) fake.Message {
	messages := user.ReceivedMessages()
	return messages[len(messages)-1]
}

// sendAdminCommand returns the last reply.
func (f *fixture) sendAdminCommand(command string) fake.Message {
	f.Admin.SendText(command)
	synctest.Sleep(replyDelay)
	return getLastMessage(f.Admin)
}

func (f *fixture) requestLink(command string) (path string) {
	f.t.Helper()
	reply := f.sendAdminCommand(command).Text
	if path = linkPattern.FindString(reply); path == "" {
		f.t.Fatalf("the reply to %s has no link: %s", command, reply)
	}
	return path
}

// pressLabels presses each button in turn, and waits for its replies.
func (f *fixture) pressLabels(user *fake.User, labels ...string) {
	f.t.Helper()
	for _, label := range labels {
		if !user.PressLabel(label) {
			f.t.Fatalf("there is no button %q; the last message is %q", label, getLastMessage(user).Text)
		}
		synctest.Sleep(replyDelay)
	}
}

// deliverPack returns a new Telegram guest who has their pack.
func (f *fixture) deliverPack(userID int64) *fake.User {
	guest := f.AdmitGuest(userID)
	guest.SendPhoto(testharness.NewSelfie(userID))
	if _, isDelivered := f.WaitForPack(userID, time.Hour); !isDelivered {
		f.t.Errorf("guest %d got no pack", userID)
	}
	time.Sleep(replyDelay)
	return guest
}

// showPack returns a new Telegram guest who has opted in.
func (f *fixture) showPack(userID int64) *fake.User {
	f.t.Helper()
	guest := f.deliverPack(userID)
	f.pressLabels(guest, optInLabel, confirmLabel)
	return guest
}

func (f *fixture) sendRequest(method, path, contentType string, body io.Reader) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, publicURL+path, body), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	f.App.Web.ServeHTTP(response, request)
	return response
}

func (f *fixture) getPage(path string) *httptest.ResponseRecorder {
	return f.sendRequest(http.MethodGet, path, "", nil)
}

func (f *fixture) postForm(path string) (status int) {
	return f.sendRequest(http.MethodPost, path, "", nil).Code
}

// submitWebPhoto returns the path of the pack's page.
func (f *fixture) submitWebPhoto(photo []byte) string {
	contentType, body := webtest.EncodeUpload(photo, "consent", "on")
	response := f.sendRequest(http.MethodPost, "/e/"+testharness.EventCode, contentType, body)
	if response.Code != http.StatusSeeOther {
		f.t.Fatalf("the upload got status %d: %s", response.Code, response.Body)
	}
	return response.Header().Get("Location")
}

type wallState struct {
	Name, QRCodeURL string
	Count           int
	Packs           []struct {
		ID           job.ID
		StickerCount int
	}
}

func (f *fixture) getWallState() (state wallState) {
	f.t.Helper()
	requireNoError(f.t, json.Unmarshal(f.getPage(f.wallPath+"/state").Body.Bytes(), &state))
	return state
}

// assertShown asserts that the wall, the gallery and their images show exactly the packs expectedIDs, among jobs 1 to 4.
func (f *fixture) assertShown(expectedIDs ...job.ID) {
	f.t.Helper()
	var wallIDs []job.ID
	for _, pack := range f.getWallState().Packs {
		wallIDs = append(wallIDs, pack.ID)
	}
	if slices.Sort(wallIDs); !slices.Equal(wallIDs, expectedIDs) {
		f.t.Errorf("the wall lists %v, expected %v", wallIDs, expectedIDs)
	}
	gallery := f.getPage(f.galleryPath).Body.String()
	for id := job.ID(1); id <= 4; id++ {
		packPath, isExpected := fmt.Sprint("/packs/", id), slices.Contains(expectedIDs, id)
		assertEqual(f.t, "in the gallery: "+packPath, strings.Contains(gallery, packPath+`"`), isExpected)
		for _, path := range []string{f.wallPath + packPath + "/1.webp", f.galleryPath + packPath + "/1.webp", f.galleryPath + packPath} {
			assertEqual(f.t, "served: "+path, f.getPage(path).Code == http.StatusOK, isExpected)
		}
	}
}

func (f *fixture) countCopies() int {
	entries, _ := os.ReadDir(filepath.Join(f.DataDirectory, "wall"))
	return len(entries)
}

// assertSharedStickers asserts that the admin's sets hold one sticker of each of expectedUserIDs, in that order.
func (f *fixture) assertSharedStickers(expectedUserIDs ...int64) {
	f.t.Helper()
	var stickers []fake.Sticker
	for _, set := range f.Admin.StickerSets() {
		stickers = append(stickers, set.Stickers...)
	}
	if !slices.EqualFunc(stickers, expectedUserIDs, func(sticker fake.Sticker, userID int64) bool {
		return bytes.HasSuffix(sticker.Data, testharness.NewSelfie(userID))
	}) {
		f.t.Errorf("the shared sets hold %d stickers, expected those of guests %v", len(stickers), expectedUserIDs)
	}
}

// listPreviews returns the images in the admin's chat that have not been deleted.
func (f *fixture) listPreviews() []fake.Message {
	return slices.DeleteFunc(f.Admin.ReceivedMessages(), func(m fake.Message) bool { return m.Deleted || m.FileName != "stickers.jpg" })
}
