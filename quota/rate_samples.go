package quota

import (
	"slices"
	"sort"
	"time"
)

// delayTolerance is the error within which a model predicts a 429's delay, which may be rounded to seconds.
const delayTolerance = 1500 * time.Millisecond

// update resolves the samples that are old enough, infers the limit again if any has changed, and
// returns now as an offset.
func (l *RateLimiter) update(now time.Time) offset {
	at := now.Sub(l.epoch)
	for ; l.resolvedCount < len(l.samples); l.resolvedCount++ {
		s := l.samples[l.resolvedCount]
		if !s.isRejected && at < s.permit.startedAt+l.getAcceptanceDelay() {
			break
		}
		if !s.isRejected {
			l.probe.debt = max(l.probe.debt-probeAllowance, 0)
		}
		if l.isStale = true; s.permit.isProbe && !s.isRejected {
			l.probe.recordAccepted(at)
		}
	}
	for l.resolvedCount > 0 && (len(l.samples) > maxSampleCount || at-l.samples[0].permit.startedAt > sampleTTL) {
		l.samples, l.resolvedCount, l.isStale = l.samples[1:], l.resolvedCount-1, true
	}
	if l.isStale && l.hasRejections {
		l.learned, l.noiseRate = inferLimits(l.models, l.listResolvedSamples(), l.hints)
		l.hasRejections = slices.ContainsFunc(l.samples, func(s sample) bool { return s.isRejected })
	}
	l.isStale = false
	return at
}

// listResolvedSamples returns the samples whose outcome is known, with their loads computed.
func (l *RateLimiter) listResolvedSamples() []sample {
	end := l.resolvedCount
	for i := end; i < len(l.samples); i++ {
		if l.samples[i].isRejected {
			end = i + 1 // a 429 has overtaken the earlier requests, so those were probably accepted
		}
	}
	for i := range l.samples[:end] {
		if l.samples[i].loads == nil {
			l.computeLoads(i)
		}
	}
	return l.samples[:end]
}

// computeLoads sets each model's load for the sample at index. Requests that start together
// reach the provider in any order, so a 429 is taken to have come after the accepted ones.
func (l *RateLimiter) computeLoads(index int) {
	s := &l.samples[index]
	s.overtakenCount = 0
	at := s.permit.startedAt
	var laterCounts [countingRuleCount]int // starts within reorderTolerance that followed the 429
	for _, other := range l.samples[index+1:] {
		if other.permit.startedAt > at+reorderTolerance {
			break
		}
		if s.isRejected && !other.isRejected && other.permit.id <= s.lastPermitID {
			s.overtakenCount++
		}
		for rule := range countingRuleCount {
			if other.permit.id > s.lastPermitID && (!other.isRejected || rule == countRejected) {
				laterCounts[rule]++
			}
		}
	}
	loads := make([]float32, len(l.models))
	for i, model := range l.models {
		if model.algorithm == concurrency {
			loads[i] = float32(s.inFlightCount + s.overtakenCount + 1)
			continue
		}
		starts := l.starts[model.counting]
		count := max(starts.countUpTo(at+reorderTolerance)-laterCounts[model.counting], 0)
		if !s.isRejected {
			admitted := l.starts[min(model.counting, countErrors)]
			count = starts.countUpTo(at-reorderTolerance) + admitted.countUpTo(at) - admitted.countUpTo(at-reorderTolerance)
		}
		if !s.isRejected || model.counting == countRejected {
			count = max(count-1, 0) // the request itself
		}
		loads[i] = float32(model.computeLoad(starts[:count], at))
	}
	s.loads = loads
}

// compareDelay records which models predict that the limit which rejected a request at rejectedAt
// has room again at now+delay.
func (l *RateLimiter) compareDelay(rejectedAt, now offset, delay time.Duration) {
	if hints := &l.hints; hints.lastDelay == 0 || now-hints.lastDelayAt > delayTolerance {
		hints.isDelayConstant, hints.lastDelay, hints.lastDelayAt = delay == hints.lastDelay, delay, now
	}
	for i, model := range l.models {
		starts := l.starts[model.counting]
		limit := rateLimit{model, model.computeLoad(starts, rejectedAt) - 1}
		if model.algorithm == tokenBucket || model.counting == countRejected {
			limit.size = float64(l.hints.statedLimit) * model.window.Minutes()
		}
		if model.algorithm != tokenBucket && model.counting == countRejected && l.hints.statedLimit == 0 {
			limit.size, starts = l.findMaxAcceptedLoad(i), slices.Clone(starts).remove(rejectedAt)
		}
		if l.hints.delaySizes[i] = limit.size; l.hints.isDelayConstant || (limit.findNextStart(starts, rejectedAt)-now-delay).Abs() > delayTolerance {
			l.hints.delaySizes[i] = 0
		}
	}
	l.isStale = true
}

func (l *RateLimiter) findMaxAcceptedLoad(modelIndex int) (load float64) {
	for _, s := range l.listResolvedSamples() {
		if !s.isRejected {
			load = max(load, float64(s.loads[modelIndex]))
		}
	}
	return load
}

// takeOverProbe reports whether a pending probe may have overtaken the rejected request and taken its
// permit. The 429 then counts as the probe's, and the probe as an ordinary request.
func (l *RateLimiter) takeOverProbe(rejected Permit) bool {
	for i := l.resolvedCount; i < len(l.samples); i++ {
		if s := &l.samples[i]; s.permit.isProbe && !s.isRejected && (s.permit.startedAt-rejected.startedAt).Abs() <= reorderTolerance {
			s.permit.isProbe = false
			return true
		}
	}
	return false
}

// getLoad returns the load of the resolved request of permit under model, or 0 if its sample is gone.
func (l *RateLimiter) getLoad(permit Permit, model limitModel) float64 {
	index := l.findSample(permit)
	if index < 0 {
		return 0
	}
	return float64(l.samples[index].loads[slices.Index(l.models, model)])
}

// invalidateLoads discards the loads that a request started at startedAt contributes to.
func (l *RateLimiter) invalidateLoads(startedAt offset) {
	for i := len(l.samples) - 1; i >= 0 && l.samples[i].permit.startedAt >= startedAt-reorderTolerance; i-- {
		l.samples[i].loads = nil
	}
}

// removeStart removes the request of permit from the starts of the rules before firstCounting.
func (l *RateLimiter) removeStart(permit Permit, firstCounting countingRule) {
	for rule := range firstCounting {
		l.starts[rule] = l.starts[rule].remove(permit.startedAt)
	}
	for i := len(l.samples) - 1; i >= 0 && l.samples[i].permit.id > permit.id; i-- {
		l.samples[i].inFlightCount--
	}
	l.invalidateLoads(permit.startedAt)
	l.isStale = true
}

func (l *RateLimiter) findSample(permit Permit) int {
	index := sort.Search(len(l.samples), func(i int) bool { return l.samples[i].permit.id >= permit.id })
	if index == len(l.samples) || l.samples[index].permit.id != permit.id {
		return -1
	}
	return index
}

func (l *RateLimiter) deleteSample(index int) {
	l.samples = slices.Delete(l.samples, index, index+1)
	if index < l.resolvedCount {
		l.resolvedCount--
	}
}

// trimRejectionRun deletes one sample from the middle of the run of 429s that ends at index, if
// the run is longer than maxRejectionRun.
func (l *RateLimiter) trimRejectionRun(index int) {
	isAccepted := func(s sample) bool { return !s.isRejected }
	if index >= maxRejectionRun && !slices.ContainsFunc(l.samples[index-maxRejectionRun:index], isAccepted) {
		l.deleteSample(index - maxRejectionRun/2)
	}
}
