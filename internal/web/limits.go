package web

import (
	"net/http"
	"net/netip"
	"sync"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/web/site"
	"sticker-bot/quota"
)

// A cookie is one guest, and an address may be a whole venue. Neither bounds spending: the event's
// budget, cap and code do.
const (
	limitWindow             = 10 * time.Minute
	maxUploadsPerCookie     = 15
	maxJobsPerAddress       = 5000
	maxWrongCodesPerAddress = 30
	// maxOpenUploadsPerAddress keeps one address from using up the process's file descriptors, two for each upload.
	maxOpenUploadsPerAddress = 1000
	// maxThrottledChecksPerSecond is how many codes an address may try once it is past maxWrongCodesPerAddress.
	maxThrottledChecksPerSecond = 4
	// venueTTL is how long an address is exempt from that throttle after it has sent the event's code.
	venueTTL = 12 * time.Hour
)

// venueKey is an address from which someone has sent code.
type venueKey struct {
	network netip.Prefix
	code    string
}

type limits struct {
	cookieUploads   *quota.KeyedLimiter[job.GuestID]
	addressJobs     *quota.KeyedLimiter[netip.Prefix]
	wrongCodes      *quota.KeyedLimiter[netip.Prefix]
	throttledChecks *quota.KeyedLimiter[netip.Prefix]
	venues          *quota.KeyedLimiter[venueKey] // a bounded set with expiry: a member has a delay

	mu               sync.Mutex
	openUploadCounts map[netip.Prefix]int
}

func newLimits() *limits {
	return &limits{
		cookieUploads:    quota.NewKeyedLimiter[job.GuestID](maxUploadsPerCookie, limitWindow),
		addressJobs:      quota.NewKeyedLimiter[netip.Prefix](maxJobsPerAddress, limitWindow),
		wrongCodes:       quota.NewKeyedLimiter[netip.Prefix](maxWrongCodesPerAddress, limitWindow),
		throttledChecks:  quota.NewKeyedLimiter[netip.Prefix](maxThrottledChecksPerSecond, time.Second),
		venues:           quota.NewKeyedLimiter[venueKey](1, venueTTL),
		openUploadCounts: map[netip.Prefix]int{},
	}
}

// countUse counts one use of key, and returns status 429 if it is past the limit.
func countUse[K comparable](limiter *quota.KeyedLimiter[K], key K) error {
	if limiter.Allow(key) {
		return nil
	}
	return site.NewRateLimitError(limiter.GetDelay(key))
}

// beginUpload counts an upload, and returns the function to call when it has ended. It returns
// status 429 if the cookie or the address is at a limit.
func (l *limits) beginUpload(r *http.Request, id job.GuestID) (endUpload func(), _ error) {
	network := site.GetClientNetwork(r)
	if delay := l.addressJobs.GetDelay(network); delay > 0 {
		return nil, site.NewRateLimitError(delay)
	}
	if err := countUse(l.cookieUploads, id); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.openUploadCounts[network] >= maxOpenUploadsPerAddress {
		return nil, site.NewRateLimitError(uploadIdleTimeout)
	}
	l.openUploadCounts[network]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.openUploadCounts[network]--; l.openUploadCounts[network] == 0 {
			delete(l.openUploadCounts, network)
		}
	}, nil
}

// countJob counts an accepted photo against its address. A refused one costs the venue nothing.
func (l *limits) countJob(r *http.Request) { l.addressJobs.Allow(site.GetClientNetwork(r)) }

// waitForCodeCheck returns nil if a code from the request's address may be checked. Past
// maxWrongCodesPerAddress it waits up to a second for one of that second's checks, or returns
// status 429. So guessing is slow, and a correct code is delayed but not locked out.
func (l *limits) waitForCodeCheck(r *http.Request) error {
	network := site.GetClientNetwork(r)
	if l.wrongCodes.GetDelay(network) == 0 {
		return nil
	}
	if err := shutdown.Sleep(r.Context(), l.throttledChecks.GetDelay(network)); err != nil {
		return err
	}
	return countUse(l.throttledChecks, network)
}

// checkEventCode returns nil if isMatch, which is whether the request has the event's code; else
// job.RejectedUnknownCode or status 429. An address that has already sent that code skips
// waitForCodeCheck, so that one guest's flood of wrong codes does not affect the rest of the venue.
func (l *limits) checkEventCode(r *http.Request, code string, isMatch bool) error {
	venue := venueKey{site.GetClientNetwork(r), code}
	if isVenue := l.venues.GetDelay(venue) > 0; !isVenue {
		if err := l.waitForCodeCheck(r); err != nil {
			return err
		}
	}
	if isMatch {
		l.venues.Allow(venue)
		return nil
	}
	return l.rejectCode(r)
}

// rejectCode counts a wrong code, and returns job.RejectedUnknownCode or, past the limit, status 429.
func (l *limits) rejectCode(r *http.Request) error {
	if !l.wrongCodes.Allow(site.GetClientNetwork(r)) {
		return site.NewRateLimitError(time.Second)
	}
	return job.RejectedUnknownCode
}
