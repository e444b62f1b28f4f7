package bench

import (
	"time"
)

// runReference returns the guests' waits under the reference scheduler. It knows the true limits,
// so it never exceeds one. It makes one request for each pack, serves guests in order of arrival,
// has no concurrency cap, and delays only a request that failed: by 5, 15, then 30 s.
func runReference(t trial) (waits durations) {
	type request struct {
		guest      int
		stream     drawStream
		readyAt    time.Time
		retryCount int
	}
	pending := make([]*request, t.guestCount)
	for guest, arrival := range t.arrivals {
		pending[guest] = &request{guest: guest, stream: t.newDrawStream(guest, 0), readyAt: t.startAt.Add(arrival)}
	}
	meters := t.newMeters()
	for now := t.startAt; len(pending) > 0; {
		first := 0
		for i, r := range pending {
			if r.readyAt.Before(pending[first].readyAt) && pending[first].readyAt.After(now) {
				first = i
			}
		}
		r := pending[first]
		if r.readyAt.After(now) {
			now = r.readyAt
		}
		m, delay := findFreeMeter(meters, now)
		if delay > 0 {
			now = now.Add(delay)
			continue
		}
		result := t.drawOutcome(r.stream, m, now)
		m.admitRequest(now, result)
		if result.kind == outcomeImage {
			waits = append(waits, now.Add(t.maxUploadDuration/2+result.latency).Sub(t.startAt)-t.arrivals[r.guest])
			pending = append(pending[:first], pending[first+1:]...)
			continue
		}
		backoff := []time.Duration{5 * time.Second, 15 * time.Second, 30 * time.Second}[min(r.retryCount, 2)]
		r.readyAt = now.Add(result.latency + backoff)
		r.retryCount++
	}
	return waits
}

// findFreeMeter returns the first model that has room soonest, and the delay until then.
func findFreeMeter(meters []*meter, now time.Time) (free *meter, minDelay time.Duration) {
	for _, m := range meters {
		if _, delay := m.findRejection(now); free == nil || delay < minDelay {
			free, minDelay = m, delay
		}
	}
	return free, minDelay
}
