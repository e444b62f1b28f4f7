//go:build unix

package e2e

import (
	"crypto/sha256"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

// assertOnePackDespiteKills sends one photo before each of the first guestCount kills, which come at random times.
func assertOnePackDespiteKills(t testing.TB, guestCount, killCount int) {
	e := newEnvironment(t, "SHEETS_PER_PACK=1", "AI_MAX_PARALLEL_IMAGES=3")
	e.gemini.SetLatency(func() time.Duration { return 200 * time.Millisecond })
	e.telegram.SetLatency(20 * time.Millisecond)
	bot := e.startBot()
	guests := e.admitGuests(guestCount)

	random := rand.New(rand.NewPCG(9, 9))
	var killTimes []time.Time
	for i := range killCount {
		if i < guestCount {
			guests[i].SendPhoto(newSelfie(guests[i].ID))
		}
		time.Sleep(time.Duration(random.IntN(1800)) * time.Millisecond) // a real process has no virtual clock
		bot.kill()
		killTimes = append(killTimes, time.Now())
		bot = e.startBot()
	}
	for _, guest := range guests {
		e.assertOneOwnSet(guest)
	}

	// A sheet may be requested again only if a kill came before it was stored.
	const maxStorageDelay = time.Second
	previousRequests := map[[sha256.Size]byte]fake.ImageRequest{}
	for _, request := range e.gemini.Requests() {
		previous := previousRequests[request.PhotoHash]
		if previous.Status == http.StatusOK && !slices.ContainsFunc(killTimes, func(killedAt time.Time) bool {
			return killedAt.After(previous.ReceivedAt.Add(-maxStorageDelay)) && killedAt.Before(previous.FinishedAt.Add(maxStorageDelay))
		}) {
			t.Errorf("request %d repeats request %d, which was not in flight at a kill", request.Number, previous.Number)
		}
		previousRequests[request.PhotoHash] = request
	}
}

func TestEveryPhotoBecomesOneSetDespiteKills(t *testing.T) {
	t.Parallel()
	assertOnePackDespiteKills(t, 6, 8)
}

func BenchmarkKills(b *testing.B) { assertOnePackDespiteKills(b, 27, 40) }

func TestSIGTERMStoresSheetsInFlight(t *testing.T) {
	t.Parallel()
	e := newEnvironment(t)
	e.gemini.SetLatency(func() time.Duration { return time.Second })
	bot := e.startBot()
	guest := e.admitGuests(1)[0]
	guest.SendPhoto(newSelfie(guest.ID))
	e.waitUntil("both sheets are requested", func() bool { return len(e.gemini.Requests()) == 2 })

	requireNoError(t, bot.Process.Signal(syscall.SIGTERM))
	requireNoError(t, bot.Wait())
	assertContains(t, bot.output.String(), "t.me/"+testharness.BotUsername+"?start="+testharness.EventCode)
	e.startBot()
	e.assertOneOwnSet(guest)
	if requestCount := len(e.gemini.Requests()); requestCount != 2 {
		t.Errorf("%d requests, expected 2", requestCount)
	}
}

func TestSecondProcessOnDataDirectoryExits(t *testing.T) {
	t.Parallel()
	e := newEnvironment(t)
	e.waitForOutput(e.startBot(), "Guests' link")
	e.assertRun(e.newProcess(), 1, "DATA_DIR", "another sticker-bot process")
}
