package pipeline_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/pipeline"
)

const (
	guestID      = 100
	withFallback = "FALLBACK_AI_PROVIDER=openai"
	withOneModel = "GEMINI_IMAGE_MODEL=gemini-nano-banana-3"
	withOneSheet = "SHEETS_PER_PACK=1"
)

// submitPhoto returns an admitted guest who has just sent a photo.
func submitPhoto(h *testharness.Harness, userID int64) *fake.User {
	guest := h.AdmitGuest(userID)
	guest.SendPhoto(testharness.NewSelfie(userID))
	return guest
}

// submitBurst admits guestCount guests, who then send their photos at the same instant.
func submitBurst(h *testharness.Harness, guestCount int) []*fake.User {
	guests := make([]*fake.User, guestCount)
	for i := range guests {
		guests[i] = h.AdmitGuest(1000 + int64(i))
	}
	synctest.Sleep(10 * time.Second)
	for _, guest := range guests {
		guest.SendPhoto(testharness.NewSelfie(guest.ID))
		synctest.Sleep(0)
	}
	return guests
}

// submitBoothPhoto has the admin take guestID's photo at the booth as job 1, and returns its claim code.
func submitBoothPhoto(t *testing.T, h *testharness.Harness) string {
	t.Helper()
	h.Admin.SendText("/booth")
	h.Admin.SendPhoto(testharness.NewSelfie(guestID))
	synctest.Sleep(3 * time.Second)
	h.Admin.PressButton("consent:1")
	synctest.Sleep(time.Second)
	return getFirstJob(t, h).ClaimCode
}

// assertPackDelivered returns the guest's only set, which must arrive within timeout and come from their photo.
func assertPackDelivered(t *testing.T, h *testharness.Harness, guest *fake.User, timeout time.Duration) fake.StickerSet {
	t.Helper()
	_, isLinkSent := h.WaitForPack(guest.ID, timeout)
	synctest.Sleep(0)
	sets := guest.StickerSets()
	if !isLinkSent || len(sets) != 1 || !testharness.IsSetFromGuest(sets[0], guest.ID) || len(sets[0].Stickers) < pipeline.MinStickerCount {
		t.Fatalf("guest %d has %d sets after %v (link sent: %v), expected one from their own photo", guest.ID, len(sets), timeout, isLinkSent)
	}
	return sets[0]
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func getFirstJob(t *testing.T, h *testharness.Harness) job.Job {
	t.Helper()
	j, err := h.App.Store.GetJob(t.Context(), 1)
	requireNoError(t, err)
	return j
}

func getStatus(t *testing.T, h *testharness.Harness) pipeline.Status {
	t.Helper()
	e, err := h.App.Store.GetActiveEvent(t.Context())
	requireNoError(t, err)
	status, err := h.App.Pipeline.GetStatus(t.Context(), e)
	requireNoError(t, err)
	return status
}

func assertFirstJobFailed(t *testing.T, h *testharness.Harness, reason job.FailureReason) {
	t.Helper()
	if j := getFirstJob(t, h); j.State != job.Failed || j.FailureReason != reason || !j.FailureNotified {
		t.Errorf("job 1 is %s (%s, notified: %v), expected failed for %s and notified", j.State, string(j.FailureReason), j.FailureNotified, string(reason))
	}
}

func injectAlways(fault fake.ModelFault) func(fake.ImageRequest) fake.ModelFault {
	return func(fake.ImageRequest) fake.ModelFault { return fault }
}

func injectOnce(fault fake.ModelFault) func(fake.ImageRequest) fake.ModelFault {
	return func(fake.ImageRequest) (next fake.ModelFault) {
		next, fault = fault, nil
		return next
	}
}

// paintFigureCounts gives the nth sheet figureCounts[n] usable figures, and later sheets the last count.
func paintFigureCounts(figureCounts ...int) fake.Painter {
	var mu sync.Mutex
	return func(photo []byte, _ fake.Canvas) []byte {
		mu.Lock()
		defer mu.Unlock()
		count := figureCounts[0]
		if len(figureCounts) > 1 {
			figureCounts = figureCounts[1:]
		}
		return testharness.NewSheet(photo, count)
	}
}

// listFilesContaining returns the names of the files in the data directory that contain text.
func listFilesContaining(t *testing.T, h *testharness.Harness, text string) (names []string) {
	t.Helper()
	requireNoError(t, filepath.WalkDir(h.DataDirectory, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}

func listImageFiles(t *testing.T, h *testharness.Harness) []string {
	t.Helper()
	return listFilesContaining(t, h, "photo of")
}

func getFirstJobPath(h *testharness.Harness, fileName string) string {
	return filepath.Join(h.DataDirectory, "jobs", "1", fileName)
}

// countMessages returns the number of the bot's messages to user that contain substring.
func countMessages(user *fake.User, substring string) (count int) {
	for _, message := range user.ReceivedMessages() {
		if strings.Contains(message.Text, substring) {
			count++
		}
	}
	return count
}
