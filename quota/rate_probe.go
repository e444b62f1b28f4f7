package quota

import (
	"math"
	"time"
)

const (
	// The interval between probes grows from minProbeInterval until there is one for every
	// probeRatio requests, or until maxProbeInterval.
	minProbeInterval   = time.Second
	maxProbeInterval   = 4 * time.Minute
	probeBackoffFactor = 3
	probeRatio         = 20
	softProbeRatio     = 6 // a soft limit often accepts a probe
	// Once the debt exceeds maxProbeDebt, probes are at least indebtedProbeRatio requests apart,
	// unless random 429s could still have produced the limit.
	minCertainEvidence = 12
	probeAllowance     = 0.15
	maxProbeDebt       = 8
	indebtedProbeRatio = 3
	// probeStep is the factor by which a probe may exceed a minimum interval that has converged.
	probeStep = 1.04
	// maxProbeDoublings bounds the probes that are pending at once.
	maxProbeDoublings = 3
	// blockedProbeInterval is the maximum while the limit admits nothing.
	blockedProbeInterval = 30 * time.Second
	// A rejected probe is repeated at once while random 429s would explain the run with more than this probability.
	maxProbeNoise = 0.12
)

// probeSchedule decides when a request may exceed the learned limit to test it.
type probeSchedule struct {
	pendingUntil  offset // the last probe may still get a 429, or its 429 asked for a delay
	nextAt        offset
	interval      time.Duration
	rejectedCount int     // consecutive, since the last interval
	acceptedCount int     // since the last interval
	debt          float64 // rejected probes, less probeAllowance for each accepted request
}

// recordStart delays the next probe until this one counts as accepted. For a limit that random
// 429s could have produced, each accepted probe after the first halves that delay.
func (p *probeSchedule) recordStart(now offset, limit hypothesis, acceptanceDelay time.Duration) {
	if limit.evidence < minCertainEvidence {
		acceptanceDelay >>= min(max(p.acceptedCount-1, 0), maxProbeDoublings)
	}
	p.pendingUntil = now + acceptanceDelay
}

// recordAccepted lets the next probe start at once. A second acceptance shows that the limit is wrong.
func (p *probeSchedule) recordAccepted(now offset) {
	p.nextAt, p.rejectedCount = now, 0
	p.acceptedCount++
	if p.interval /= probeBackoffFactor; p.acceptedCount > 1 {
		p.interval = 0
	}
}

// recordRejected schedules the probe that follows a 429.
func (p *probeSchedule) recordRejected(now offset, limit hypothesis, isProbe bool, retryAfter time.Duration) {
	isCostly := limit.model.counting == countRejected // a rejected probe takes the place of a request
	if isProbe {
		p.rejectedCount++
		p.debt = min(p.debt+1, 2*maxProbeDebt)
		if p.debt > maxProbeDebt && limit.evidence >= minCertainEvidence && limit.size >= 1 {
			p.pendingUntil = now + min(indebtedProbeRatio*limit.getInterval(), blockedProbeInterval)
		}
		if !isCostly && !limit.isConfirmed && math.Pow(limit.noiseRate, float64(p.rejectedCount)) > maxProbeNoise {
			p.nextAt = now
			return
		}
		if now < p.nextAt && !isCostly && !limit.isConfirmed { // it tested another plausible limit, and the next probe stays due
			p.pendingUntil = max(p.pendingUntil, now+retryAfter)
			return
		}
		p.interval, p.rejectedCount, p.acceptedCount = probeBackoffFactor*p.interval, 0, 0
	}
	minInterval, maxInterval := minProbeInterval, blockedProbeInterval
	if limit.size >= 1 {
		ratio := float64(probeRatio)
		if limit.isSoft {
			ratio = softProbeRatio
		}
		maxInterval = min(time.Duration(ratio/limit.requestsPerMinute()*float64(time.Minute)), maxProbeInterval)
	}
	switch {
	case limit.isConfirmed: // it changes only with the tier or with other clients
		maxInterval = max(maxInterval, time.Minute)
		minInterval = maxInterval
	case isCostly:
		maxInterval *= 2
		minInterval = time.Duration(float64(minProbeInterval) * math.Exp2(min(limit.evidence-minEvidence, 10)))
	}
	p.interval = min(max(p.interval, minInterval), maxInterval)
	switch {
	case isProbe || limit.isConfirmed:
		p.nextAt, p.pendingUntil = now+p.interval, max(p.pendingUntil, now+retryAfter)
	case p.nextAt <= now:
		p.nextAt = now + min(minInterval, maxInterval)
	}
}

// findProbeStart returns when a request may exceed the most plausible limit: when a probe is due,
// or earlier if another plausible limit admits it. Either response then refutes one of the two.
func (l *RateLimiter) findProbeStart(now offset) offset {
	now = max(now, l.probe.pendingUntil)
	next := max(now, l.probe.nextAt)
	if best := l.learned[0]; best.size >= 1 {
		next = rateLimit{best.model, best.getProbeSize()}.findNextStart(l.starts[best.model.counting], next)
	}
	for _, limit := range l.learned[1:] {
		if testAt := max(now, l.lastRejectionAt+limit.testDelay); testAt < next {
			next = min(next, limit.findNextStart(l.starts[limit.model.counting], testAt))
		}
	}
	return next
}

// findSlowStart bounds the requests that await acceptance by those just accepted, so that a long
// queue meets an unknown limit with few 429s.
func (l *RateLimiter) findSlowStart(now offset) offset {
	burst := initialBurst
	if l.hasRejections {
		if burst = recoveringBurst; len(l.learned) == 0 {
			burst += int(2 * initialBurst * l.noiseRate)
		}
	} else if l.isFrozen || l.configured.size > 0 {
		return now
	}
	delay, accepted := l.getAcceptanceDelay(), l.starts[countAccepted]
	firstPending := accepted.countUpTo(now - delay)
	justAccepted := firstPending - accepted.countUpTo(now-3*delay)
	if len(accepted)-firstPending < burst+int(float64(justAccepted)*(0.6+2*l.noiseRate)) {
		return now
	}
	return accepted[firstPending] + delay
}

func (l *RateLimiter) getAcceptanceDelay() time.Duration {
	return l.rejectionLatency*5/4 + acceptanceMargin
}
