package bench

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
	"sticker-bot/quota"
)

const (
	firstGuestID = 1000
	withOneModel = "GEMINI_IMAGE_MODEL=gemini-nano-banana-3"
	// maxStatusLag is how long a status message may lag behind its job: a poll and the edit's delay.
	maxStatusLag = 5 * time.Second
)

// botLoad is guests who arrive evenly at the whole bot, and the fake Gemini that it uses.
type botLoad struct {
	guestCount    int
	arrivalPeriod time.Duration
	settings      []string

	latency        func() time.Duration
	limits         fake.Limits
	noise          fake.Noise
	rateLimitRate  float64       // of bare 429s
	outage         time.Duration // Gemini answers 503 for this long from the start
	restartAfter   time.Duration // if not 0, the bot restarts then
	timeUntilReset time.Duration // from the start to Pacific midnight, if not 0
}

// loadResult is what the guests and the provider saw.
type loadResult struct {
	startAt      time.Time
	waits        durations // of the guests who received a pack
	deliveries   durations // from startAt
	lostCount    int
	requests     []fake.ImageRequest
	timedCount   int // guests who were shown a time
	honestCount  int // those whose first figure was within a third of the truth, or whose first bound held
	statusErrors []string
}

func (r loadResult) countRequests(status int) (count int) {
	for _, request := range r.requests {
		if request.Status == status {
			count++
		}
	}
	return count
}

// getRequestsPerPack counts rejected requests too.
func (r loadResult) getRequestsPerPack() float64 {
	return float64(len(r.requests)) / float64(max(len(r.waits), 1))
}

// runLoad runs c through the whole bot.
func runLoad(t *testing.T, c botLoad) (r loadResult) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := testharness.New(t, append(c.settings, "EVENT_MAX_PACKS=5000")...)
		h.Telegram.SetLatency(50 * time.Millisecond)
		h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse {
			return fake.ReviewResponse{SamePerson: true, Latency: time.Second}
		})
		h.Start()
		guests := make([]*fake.User, c.guestCount)
		for i := range guests {
			guests[i] = h.AdmitGuest(firstGuestID + int64(i))
		}
		synctest.Sleep(time.Minute)
		r.startAt = c.configureModel(h.Gemini)

		var mutex sync.Mutex
		var waiting sync.WaitGroup
		for i, guest := range guests {
			waiting.Go(func() {
				time.Sleep(c.arrivalPeriod / time.Duration(c.guestCount) * time.Duration(i))
				guest.SendPhoto(testharness.NewSelfie(guest.ID))
				wait, isDelivered := h.WaitForPack(guest.ID, maxWait)
				mutex.Lock()
				defer mutex.Unlock()
				if !isDelivered {
					r.lostCount++
					return
				}
				r.waits, r.deliveries = append(r.waits, wait), append(r.deliveries, time.Since(r.startAt))
				r.checkFirstEstimate(listStatuses(guest))
			})
		}
		if c.restartAfter > 0 {
			time.Sleep(c.restartAfter)
			h.Restart()
		}
		waiting.Wait()
		r.requests = h.Gemini.Requests()
		for _, guest := range guests {
			r.checkStatuses(guest)
		}
		assertAtMost(t, "429s from Telegram", h.Telegram.CountRateLimitErrors(), 0)
	})
	return r
}

// configureModel returns the time at which the first guest arrives.
func (c botLoad) configureModel(model *fake.Model) time.Time {
	if c.timeUntilReset > 0 {
		time.Sleep(time.Until(quota.NextReset(time.Now()).Add(-c.timeUntilReset)))
	}
	startAt := time.Now()
	model.SetLimits(c.limits)
	model.SetLatency(c.latency)
	model.SetNoise(c.noise)
	// Each photo has its own draws, so that the jitter of retries does not decide who gets the 429s.
	streams := map[[sha256.Size]byte]*rand.Rand{}
	model.SetFault(func(request fake.ImageRequest) fake.ModelFault {
		if request.ReceivedAt.Before(startAt.Add(c.outage)) {
			return fake.FaultUnavailable
		}
		if streams[request.PhotoHash] == nil {
			streams[request.PhotoHash] = rand.New(rand.NewChaCha8(request.PhotoHash))
		}
		if streams[request.PhotoHash].Float64() < c.rateLimitRate {
			return fake.FaultBareRateLimit
		}
		return nil
	})
	return startAt
}

func listStatuses(guest *fake.User) (revisions []fake.Revision) {
	for _, message := range guest.ReceivedMessages() {
		revisions = append(revisions, message.History...)
	}
	return revisions
}

var (
	timeLeftPattern = regexp.MustCompile(`(about|under) (\d+|an?) (hour|minute|second)s?(?: (\d+) (minute|second)s?)?`)
	positionPattern = regexp.MustCompile(`number (\d+) in line`)
	timeUnits       = map[string]time.Duration{"hour": time.Hour, "minute": time.Minute, "second": time.Second}
)

// checkFirstEstimate compares the first time that a guest was shown with the truth. The pack has
// just arrived. Times from the last ten seconds are ignored, because they are rounded by over a third.
func (r *loadResult) checkFirstEstimate(statuses []fake.Revision) {
	for _, status := range statuses {
		actual, match := time.Since(status.EditedAt), timeLeftPattern.FindStringSubmatch(status.Text)
		if match == nil || actual < 10*time.Second {
			continue
		}
		count, _ := strconv.Atoi(match[2])
		remainder, _ := strconv.Atoi(match[4])
		shown := time.Duration(max(count, 1))*timeUnits[match[3]] + time.Duration(remainder)*timeUnits[match[5]]
		r.timedCount++
		if match[1] == "under" && actual <= shown || match[1] == "about" && (shown-actual).Abs() <= actual/3 {
			r.honestCount++
		}
		return
	}
}

// checkStatuses records each status whose position rose, or that said "Drawing" with no request in flight.
func (r *loadResult) checkStatuses(guest *fake.User) {
	photoHash, lastPosition := sha256.Sum256(testharness.NewSelfie(guest.ID)), -1
	for _, status := range listStatuses(guest) {
		isValid := true
		if match := positionPattern.FindStringSubmatch(status.Text); match != nil {
			position, _ := strconv.Atoi(match[1])
			isValid, lastPosition = lastPosition < 0 || position <= lastPosition, position
		} else if strings.Contains(status.Text, "Drawing") {
			lastPosition = 0
			isValid = slices.ContainsFunc(r.requests, func(request fake.ImageRequest) bool {
				return request.PhotoHash == photoHash && !request.ReceivedAt.After(status.EditedAt) && status.EditedAt.Sub(request.FinishedAt) <= maxStatusLag
			})
		}
		if !isValid {
			r.statusErrors = append(r.statusErrors, fmt.Sprintf("guest %d at %v: %s", guest.ID, status.EditedAt.Sub(r.startAt), status.Text))
		}
	}
}

func (r loadResult) formatRow(name string) string {
	return fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %d | %d | %.2f | %d of %d |", name, r.waits.getQuantile(0.5).Seconds(),
		r.waits.getQuantile(0.95).Seconds(), r.deliveries.getQuantile(1).Seconds(), r.lostCount,
		r.countRequests(http.StatusTooManyRequests), r.getRequestsPerPack(), r.honestCount, r.timedCount)
}
