package bench

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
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
)

const (
	chaosDuration = 90 * time.Minute
	adminGroupID  = -500
)

// A guest whose ID modulo guestFaultPeriod is one of these has that fault.
const (
	refusedPhoto = iota
	panickingSheet
	blockedBot
	guestFaultPeriod = 50
)

// chaosRun is one seeded event with random faults in Telegram, the providers and the process.
type chaosRun struct {
	harness      *testharness.Harness
	group        *fake.Group
	guestByPhoto map[[sha256.Size]byte]int64

	mutex        sync.Mutex
	random       *rand.Rand
	outages      map[*fake.Model]fake.ModelFault
	isFaultFree  bool
	wastedCounts map[int64]int // billed sheets lost to injected faults, by guest
}

func (c *chaosRun) drawInt(n int) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.random.IntN(n)
}

func TestBotLosesNoPackUnderRandomFaults(t *testing.T) {
	guestCount := 100
	if *isLargeRun {
		guestCount = 1000
	}
	for seed := range uint64(*seedCount) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &chaosRun{
					harness: testharness.New(t, "FALLBACK_AI_PROVIDER=openai", "EVENT_MAX_PACKS=2000", fmt.Sprint("ADMIN_CHAT_ID=", adminGroupID)),
					random:  rand.New(rand.NewPCG(seed, 0)), outages: map[*fake.Model]fake.ModelFault{},
					guestByPhoto: map[[sha256.Size]byte]int64{}, wastedCounts: map[int64]int{},
				}
				c.group = c.harness.Telegram.AddGroup(adminGroupID, "Organizers")
				c.harness.Telegram.SetWebhook("https://example.org/old")
				c.harness.Start()
				c.assertOutcomes(t, c.runEvent(guestCount))
			})
		})
	}
}

func (c *chaosRun) runEvent(guestCount int) []*fake.User {
	guests := make([]*fake.User, guestCount)
	for i := range guests {
		guests[i] = c.harness.AdmitGuest(firstGuestID + int64(i))
		c.guestByPhoto[sha256.Sum256(testharness.NewSelfie(guests[i].ID))] = guests[i].ID
	}
	synctest.Sleep(time.Minute)
	c.injectModelFaults(c.harness.Gemini, fake.Limits{PerMinute: 20, SpendPer10Min: 10, PerDay: 3 * guestCount / 10})
	c.injectModelFaults(c.harness.OpenAI, fake.Limits{PerMinute: 8, CountRejectedRequests: true})
	c.harness.Telegram.SetHook("", c.drawTelegramFault)

	var arrivals sync.WaitGroup
	for _, guest := range guests {
		// Half of them come in the first five minutes.
		arrival := time.Duration(c.drawInt([]int{300, int(chaosDuration.Seconds())}[guest.ID%2])) * time.Second
		arrivals.Go(func() {
			time.Sleep(arrival)
			guest.SendPhoto(testharness.NewSelfie(guest.ID))
			if guest.ID%guestFaultPeriod == blockedBot {
				time.Sleep(5 * time.Second)
				guest.BlockBot()
			}
		})
	}
	for startedAt := time.Now(); time.Since(startedAt) < chaosDuration; {
		time.Sleep(time.Duration(c.drawInt(240)) * time.Second)
		c.injectFault()
	}
	c.group.MigrateToSupergroup(-100500)
	arrivals.Wait()

	c.mutex.Lock()
	c.isFaultFree = true
	c.mutex.Unlock()
	c.harness.Telegram.SetSecondPoller(false)
	synctest.Sleep(3 * time.Hour)
	for _, guest := range guests {
		if guest.ID%guestFaultPeriod == blockedBot {
			guest.UnblockBot()
			guest.SendText("/start")
		}
	}
	synctest.Sleep(10 * time.Minute)
	return guests
}

func (c *chaosRun) injectFault() {
	switch model := []*fake.Model{c.harness.Gemini, c.harness.OpenAI}[c.drawInt(2)]; c.drawInt(5) {
	case 0:
		c.harness.Restart()
	case 1:
		c.harness.Telegram.SetSecondPoller(c.drawInt(3) == 0)
	default:
		fault := []fake.ModelFault{nil, nil, nil, fake.FaultUnavailable, fake.FaultOutOfCredit, fake.FaultInvalidKey}[c.drawInt(6)]
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.outages[model] = fault
	}
}

func (c *chaosRun) injectModelFaults(model *fake.Model, limits fake.Limits) {
	model.SetLimits(limits)
	model.SetLatency(func() time.Duration { return time.Duration(5+c.drawInt(20)) * time.Second })
	model.SetReview(func(fake.ReviewRequest) fake.ReviewResponse {
		return fake.ReviewResponse{SamePerson: true, RejectedNumbers: []int{c.drawInt(40)}, Latency: time.Duration(c.drawInt(8)) * time.Second}
	})
	// Each guest meets at most one billed fault, so every pack must be delivered.
	shouldWaste := func(guest int64, oneIn int) bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.isFaultFree || c.wastedCounts[guest] > 0 || c.random.IntN(oneIn) > 0 {
			return false
		}
		c.wastedCounts[guest]++
		return true
	}
	model.SetPainter(func(photo []byte, canvas fake.Canvas) []byte {
		switch guest := c.guestByPhoto[sha256.Sum256(photo)]; {
		case guest%guestFaultPeriod == panickingSheet:
			return []byte(testharness.PanickingSheet)
		case shouldWaste(guest, 30):
			return testharness.NewSheet(photo, c.drawInt(3))
		default:
			return testharness.NewSheet(photo, canvas.RowCount*canvas.ColumnCount)
		}
	})
	model.SetFault(func(request fake.ImageRequest) fake.ModelFault {
		guest := c.guestByPhoto[request.PhotoHash]
		c.mutex.Lock()
		outage, isFaultFree := c.outages[model], c.isFaultFree
		c.mutex.Unlock()
		switch {
		case outage != nil && !isFaultFree:
			return outage
		case guest%guestFaultPeriod == refusedPhoto:
			return fake.FaultPhotoRefused
		case shouldWaste(guest, 25):
			return []fake.FaultKind{fake.FaultHang, fake.FaultConnectionDropped, fake.FaultNoImage}[c.drawInt(3)]
		case !isFaultFree && c.drawInt(20) == 0:
			return []fake.FaultKind{fake.FaultInternalError, fake.FaultBadGateway, fake.FaultOverloaded}[c.drawInt(3)]
		default:
			return nil
		}
	})
}

func (c *chaosRun) drawTelegramFault(call fake.TelegramCall) fake.TelegramFault {
	c.mutex.Lock()
	isFaultFree := c.isFaultFree
	c.mutex.Unlock()
	if isFaultFree || c.drawInt(10) > 0 {
		return fake.TelegramFault{Delay: 50 * time.Millisecond}
	}
	kinds := []fake.TelegramFaultKind{fake.TelegramBadGateway, fake.TelegramServerError, fake.TelegramConnectionDropped, fake.TelegramTruncatedResponse}
	switch call.Method {
	case "getFile":
		kinds = append(kinds, fake.TelegramFileUnavailable)
	case "getStickerSet":
		kinds = append(kinds, fake.TelegramSetInvalid)
	case "createNewStickerSet", "sendMessage", "sendSticker", "editMessageText":
		kinds = append(kinds, fake.TelegramFloodWait)
	case "getMe": // the service manager repeats a start that fails
		return fake.TelegramFault{}
	}
	return fake.TelegramFault{Kind: kinds[c.drawInt(len(kinds))], RetryAfter: time.Duration(1+c.drawInt(90)) * time.Second, AfterEffect: c.drawInt(2) == 0}
}

func (c *chaosRun) assertOutcomes(t *testing.T, guests []*fake.User) {
	billedCounts, hedgeCount := map[int64]int{}, 0
	for _, request := range append(c.harness.Gemini.Requests(), c.harness.OpenAI.Requests()...) {
		if request.Billed {
			billedCounts[c.guestByPhoto[request.PhotoHash]]++
		}
	}
	for _, guest := range guests {
		jobs, err := c.harness.App.Store.ListJobsByGuest(t.Context(), c.harness.App.Store.DeriveGuestID(job.ChannelTelegram, fmt.Sprint(guest.ID)))
		if err != nil || len(jobs) != 1 {
			t.Fatalf("guest %d has %d jobs (%v)", guest.ID, len(jobs), err)
		}
		j, sets := jobs[0], guest.StickerSets()
		_, isLinkSent := c.harness.WaitForPack(guest.ID, time.Millisecond)
		if expectedReason := map[int64]job.FailureReason{refusedPhoto: job.FailurePhotoRefused, panickingSheet: job.FailureInternal}[guest.ID%guestFaultPeriod]; expectedReason != "" {
			if j.FailureReason != expectedReason || !j.FailureNotified || len(sets) > 0 {
				t.Errorf("guest %d, expected to fail with %s, has %d sets and %+v", guest.ID, string(expectedReason), len(sets), j)
			}
			continue
		}
		if j.State != job.Delivered || !isLinkSent || len(sets) != 1 || !testharness.IsSetFromGuest(sets[0], guest.ID) || len(sets[0].Stickers) < 12 {
			t.Errorf("guest %d has %d sets (link sent: %v) and %+v", guest.ID, len(sets), isLinkSent, j)
		}
		excessCount := billedCounts[guest.ID] - int(j.Layout) - c.wastedCounts[guest.ID]
		assertAtMost(t, fmt.Sprint("extra sheets, one hedge each, of guest ", guest.ID), excessCount, int(j.Layout))
		hedgeCount += max(excessCount, 0)
		if _, err := os.Stat(filepath.Join(c.harness.DataDirectory, "jobs", fmt.Sprint(j.ID))); err == nil {
			t.Errorf("job %d left its files", j.ID)
		}
	}
	assertAtMost(t, "hedges", hedgeCount, len(guests)/10)
	if unexpected := c.harness.FindLogLines("step will be retried"); len(unexpected) > 0 {
		t.Errorf("unexpected errors:\n%s", strings.Join(unexpected, "\n"))
	}
}
