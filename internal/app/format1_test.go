package app_test

import (
	"image/color"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

// The directory, and the ids and codes below, are described in its README.md.
const format1Directory = "../store/testdata/format1"

type format1Fixture struct {
	*testharness.Harness
	t *testing.T
}

// runOnFormat1 starts the bot on a copy of the directory, at the time of its snapshot, and lets it run for a minute.
func runOnFormat1(t *testing.T, test func(*testing.T, format1Fixture)) {
	synctest.Test(t, func(t *testing.T) {
		synctest.Sleep(time.Until(time.Date(2027, 1, 7, 9, 12, 55, 0, time.UTC)))
		f := format1Fixture{testharness.New(t, "PACKS_PER_GUEST=1", "IMAGE_RPD_LIMIT=24", "SHEETS_PER_PACK=2", "STICKER_STYLE=pixel"), t}
		if err := os.CopyFS(f.DataDirectory, os.DirFS(format1Directory)); err != nil {
			t.Fatal(err)
		}
		f.UseRealImages()
		// The stored requests took milliseconds, so slower ones would be hedged.
		f.Gemini.SetLatency(func() time.Duration { return time.Second })
		f.Telegram.SeedFile("file157", fake.NewSelfie(color.RGBA{R: 200, A: 255}))
		f.Telegram.SeedFile("file135", fake.NewSelfie(color.RGBA{B: 200, A: 255}))
		f.Telegram.SeedFile("file131", fake.NewSelfie(color.RGBA{G: 200, A: 255}))
		for userID, prefix := range map[int64]string{101: "sprv3ky4depvxseq", 201: "s35eo6xbwoi5bovy", 206: "szsqk5rvawmi775i", 207: "sptyknpu7wz7jt6f"} {
			f.Telegram.SeedStickerSet(fake.StickerSet{Name: prefix + "_by_party_bot", OwnerID: userID, Stickers: make([]fake.Sticker, 12)})
		}
		for _, userID := range []int64{101, 102, 202, 210, 211, 212, 213, 214} {
			f.getUser(userID)
		}
		f.Start()
		synctest.Sleep(time.Minute)
		test(t, f)
	})
}

func (f format1Fixture) getUser(userID int64) *fake.User {
	return f.Telegram.AddUser(userID, "Annabel", "en").MarkStarted()
}

// assertReply sends text as the user and checks that a later message from the bot contains expected.
func (f format1Fixture) assertReply(userID int64, text, expected string) {
	f.t.Helper()
	user := f.getUser(userID)
	earlierCount := len(user.ReceivedMessages())
	user.SendText(text)
	synctest.Sleep(30 * time.Second)
	f.assertContains(user.ReceivedMessages()[earlierCount:], expected)
}

func (f format1Fixture) assertContains(messages []fake.Message, expected string) {
	f.t.Helper()
	if !slices.ContainsFunc(messages, func(m fake.Message) bool { return strings.Contains(m.Text, expected) }) {
		f.t.Errorf("no message contains %q among %d", expected, len(messages))
	}
}

func (f format1Fixture) assertStickerCount(userID int64, expected int) {
	f.t.Helper()
	if sets := f.getUser(userID).StickerSets(); len(sets) != 1 || len(sets[0].Stickers) != expected {
		f.t.Errorf("user %d has %d sets, expected one of %d stickers", userID, len(sets), expected)
	}
}

func (f format1Fixture) assertRequestCount(expected int) {
	f.t.Helper()
	if actual := len(f.Gemini.Requests()); actual != expected {
		f.t.Errorf("%d image requests, expected %d", actual, expected)
	}
}

// The steps share one run, because each run cuts real images.
func TestFormat1DirectoryOpensWhole(t *testing.T) {
	runOnFormat1(t, func(t *testing.T, f format1Fixture) {
		// Only jobs 15 and 16 have no sheet, and economy gives them one each.
		f.assertRequestCount(2)
		for userID, stickerCount := range map[int64]int{210: 12, 211: 18, 212: 16, 213: 16} {
			f.assertStickerCount(userID, stickerCount)
		}
		f.assertContains(f.Admin.ReceivedMessages(), "API key not valid.")
		if alerts := f.FindLogLines("ALERT"); len(alerts) != 0 {
			t.Errorf("alerts were raised again: %q", alerts)
		}
		assertFormat1Figures(t, f)

		f.assertReply(209, "hello", "pause")
		f.assertReply(300, "party7", "isn't a code")
		f.assertReply(300, "MHD38Q", "18 or over")
		f.assertReply(101, "hello", "isn't a code")
		f.assertReply(201, "hello", "all your packs")
		f.assertReply(301, "AF3KBD3F", "already been used")
		f.assertReply(301, "DRJUVAUX", "expired")
		f.assertReply(302, "TNCNSM7A", "addstickers/swznyluukaewkzxm")
		f.assertStickerCount(302, 12)
		f.assertReply(303, "FRDDFB3U", "addstickers/sls4efr4orarc2l5")
		f.assertReply(206, "/start", "addstickers/szsqk5rvawmi775i")
		f.assertRequestCount(2)

		for _, userID := range []int64{101, 201, 207} {
			f.assertReply(userID, "/delete", "Delete your")
			f.getUser(userID).PressButton("confirm")
			synctest.Sleep(10 * time.Second)
			if sets := f.getUser(userID).StickerSets(); len(sets) != 0 {
				t.Errorf("user %d still has a set after /delete", userID)
			}
		}
		assertFormat1Resumes(t, f)
	})
}

func assertFormat1Figures(t *testing.T, f format1Fixture) {
	t.Helper()
	events, err := f.App.Store.ListEvents(t.Context())
	if err != nil || len(events) != 2 || events[0].Name != "Winter Party" || !events[0].IsPaused || !events[0].IsEconomy || events[1].IsPaused {
		t.Fatalf("events are %+v (%v), expected Winter Party paused and in economy, then Autumn Fair", events, err)
	}
	status, err := f.App.Pipeline.GetStatus(t.Context(), events[1])
	if totals := status.Totals; err != nil || totals.JobCount != 4 || totals.RequestCount != 7 || totals.Cost != job.FromDollars(0.189846) {
		t.Errorf("Autumn Fair's totals are %+v (%v), expected 4 jobs, 7 requests and $0.189846", totals, err)
	}
	if usedCount := status.DailyUsage[job.Gemini].UsedCount; usedCount != 23 || status.RetryableCount != 2 {
		t.Errorf("daily count is %d and RetryableCount %d, expected 23 and 2", usedCount, status.RetryableCount)
	}
}

// assertFormat1Resumes checks what was waiting for a person: the pause, Agree, the booth and /retry.
func assertFormat1Resumes(t *testing.T, f format1Fixture) {
	t.Helper()
	f.assertReply(testharness.AdminID, "hello", "The booth is on")
	f.Admin.SendText("/resume")
	synctest.Sleep(10 * time.Second)
	f.assertContains(f.getUser(214).ReceivedMessages(), "We're back")
	f.assertReply(209, "hello", "send me a selfie")
	f.assertReply(205, "MHD38Q", "18 or over")
	f.getUser(205).PressButton("agree")
	f.assertReply(208, "hello", "18 or over")
	f.getUser(208).PressButton("agree")
	f.Admin.PressButtonOn(1, "consent:5")
	f.Admin.SendText("/retry")
	synctest.Sleep(time.Minute)

	f.assertContains(f.getUser(205).ReceivedMessages(), "all your packs")
	f.assertContains(f.Admin.ReceivedMessages(), "to print")
	for _, userID := range []int64{102, 202, 208} {
		if _, isDelivered := f.WaitForPack(userID, time.Minute); !isDelivered {
			t.Errorf("user %d has no pack", userID)
		}
	}
	for id, expectedStyle := range map[job.ID]string{4: "cartoon", 6: "pixel"} {
		if j, err := f.App.Store.GetJob(t.Context(), id); err != nil || j.Style != expectedStyle {
			t.Errorf("job %d has style %q (%v), expected its own event's, %q", id, j.Style, err, expectedStyle)
		}
	}
}
