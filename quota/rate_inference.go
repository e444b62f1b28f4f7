package quota

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Evidence is a log-likelihood ratio, in nats, of a limit against random 429s.
const (
	// minEvidence is what a limit needs to be applied. A wrong limit costs one probe delay.
	minEvidence = 5.0
	// tieEvidence is the difference within which limits are equally plausible.
	tieEvidence = 0.75
	// maxEvidenceDeficit is how far a limit may be behind the best one and still be tested.
	maxEvidenceDeficit = 5.0
	// changePenalty is the extra evidence needed to conclude that the limit has fallen.
	changePenalty = 2.0
	// quotaEvidence is the weight of a 429 that names its quota.
	quotaEvidence = 6.0
	// delayEvidence is the weight of a model's predicting the delay that a 429 asked for.
	delayEvidence = 2.5
	// statedEvidence is the weight of a limit's being the one that a 429 stated.
	statedEvidence = 4.0

	// The rate of random 429s is the higher of its rates in all samples and in the newest
	// recentSampleCount, and is trusted as if measured on at most maxNoiseSampleCount.
	recentSampleCount   = 40
	maxNoiseSampleCount = 100

	// A soft limit is fitted to the newest softSampleCount samples. It needs minSoftEvidence, and
	// must lower the rate of unexplained 429s by minSoftGain or lead by minSoftEvidence.
	softSampleCount = 200
	minSoftEvidence = 8.0
	minSoftGain     = 0.12

	// reorderTolerance is how much later a request can start and still reach the provider first.
	reorderTolerance = 100 * time.Millisecond
)

// sample is one request that was accepted or answered 429.
type sample struct {
	permit         Permit
	isRejected     bool
	isQuotaNamed   bool
	lastPermitID   int64     // when the 429 arrived; later requests cannot have caused it
	inFlightCount  int       // at its start, without requests that were then rejected
	overtakenCount int       // accepted requests that started later and may have arrived earlier
	loads          []float32 // by model index; nil until computed
}

// hypothesis is a limit and the evidence for it.
type hypothesis struct {
	rateLimit
	isSoft          bool // requests above it are rejected often, not always
	isConfirmed     bool // a 429 stated its size, or asked for the delay that it predicts
	evidence        float64
	minRejectedLoad float64 // of the 429s that it explains; 0 if it is soft
	noiseRate       float64 // the share of requests that get a 429 within the limit
	// testDelay is how long after a 429 requests may rely on this limit. It grows as the limit
	// becomes less plausible than the best one.
	testDelay time.Duration
}

// isPaced reports whether the limit's capacity returns evenly, not in bursts.
func (h hypothesis) isPaced() bool {
	return h.size >= 1 && (h.isSoft || h.model.algorithm == tokenBucket || h.model.algorithm == minimumInterval)
}

// getProbeSize returns the highest load at which a probe starts. A probe far above a limit that
// stores no capacity would be rejected even if the limit is too low.
func (h hypothesis) getProbeSize() float64 {
	if h.model.algorithm != minimumInterval {
		return math.MaxInt32
	}
	return max(h.size*probeStep, (h.size+h.minRejectedLoad)/2)
}

// limitHints is what the latest 429s said about the limit.
type limitHints struct {
	statedLimit int // requests a minute; 0 if none was stated
	// delaySizes holds, by model index, the size at which the model predicts the last delay asked for, or 0.
	delaySizes      []float64
	lastDelay       time.Duration
	lastDelayAt     offset
	isDelayConstant bool // the provider always asks for the same delay, which then says nothing
}

func (h limitHints) isDelayPredicted(modelIndex int, size float64) bool {
	return h.delaySizes[modelIndex] > 0 && math.Abs(h.delaySizes[modelIndex]-size) < min(1, size/10)
}

// sampleCounts counts 429s in all samples and in the recent ones.
type sampleCounts struct{ all, recent int }

// inferLimits returns the limits that explain the samples' 429s significantly better than chance
// does, the best first, and the rate of the 429s that remain unexplained.
//
// An accepted request proves that the limit is at least its load. So a model's limit is the
// highest accepted load, and it explains exactly the 429s at a higher load. Random 429s are
// followed by accepted requests at the same load or higher, and explain nothing.
func inferLimits(models []limitModel, samples []sample, hints limitHints) (limits []hypothesis, noiseRate float64) {
	var rejected sampleCounts
	for i, s := range samples {
		if s.isRejected {
			rejected.add(i, len(samples))
		}
	}
	if rejected.all == 0 {
		return nil, 0
	}
	hypotheses := make([]hypothesis, len(models))
	best := 0
	for i, model := range models {
		hypotheses[i] = fitModel(model, i, samples, rejected, hints)
		hypotheses[i].isConfirmed = hypotheses[i].isStated(hints.statedLimit) || hints.isDelayPredicted(i, hypotheses[i].size) && model.penalty == 0
		if hypotheses[i].evidence > hypotheses[best].evidence {
			best = i
		}
	}
	noiseRate = hypotheses[best].noiseRate
	if hypotheses[best].evidence < minEvidence {
		noiseRate = computeNoiseRate(len(samples), rejected, sampleCounts{})
	}
	if noiseRate >= minSoftGain/2 {
		soft := fitSoftLimit(models, samples)
		if soft.evidence >= minSoftEvidence && (soft.noiseRate <= noiseRate-minSoftGain || soft.evidence >= hypotheses[best].evidence+minSoftEvidence) {
			return []hypothesis{soft}, soft.noiseRate
		}
	}
	if hypotheses[best].evidence < minEvidence {
		return nil, noiseRate
	}
	for _, h := range hypotheses {
		deficit := hypotheses[best].evidence - h.evidence
		if deficit > tieEvidence {
			h.testDelay = time.Duration(math.Exp(deficit) * float64(time.Second))
		}
		if deficit <= tieEvidence || deficit <= maxEvidenceDeficit && h.evidence > 0 && !hypotheses[best].isConfirmed {
			limits = append(limits, h)
		}
	}
	slices.SortStableFunc(limits, func(a, b hypothesis) int { return cmp.Compare(a.testDelay, b.testDelay) })
	return limits, noiseRate
}

func (c *sampleCounts) add(index, sampleCount int) {
	c.all++
	if index >= sampleCount-recentSampleCount {
		c.recent++
	}
}

// fitModel returns the model's best limit over all suffixes of samples. A proper suffix stands
// for a limit that has fallen.
func fitModel(model limitModel, modelIndex int, samples []sample, rejected sampleCounts, hints limitHints) hypothesis {
	best := hypothesis{rateLimit: rateLimit{model: model}}
	var maxAcceptedLoad float32
	var explained []int // indexes of the 429s at a load above maxAcceptedLoad
	evaluate := func(penalty float64) {
		if len(explained) == 0 {
			return
		}
		var counts sampleCounts
		minRejectedLoad := float32(math.MaxFloat32)
		evidence := -penalty - model.penalty
		for _, i := range explained {
			counts.add(i, len(samples))
			minRejectedLoad = min(minRejectedLoad, samples[i].loads[modelIndex])
			evidence -= math.Log1p(float64(samples[i].overtakenCount)) // the limit might have rejected any of them
			if samples[i].isQuotaNamed {
				evidence += quotaEvidence
			}
		}
		if (rateLimit{model, float64(maxAcceptedLoad)}).isStated(hints.statedLimit) {
			evidence += statedEvidence
		}
		if hints.isDelayPredicted(modelIndex, float64(maxAcceptedLoad)) {
			evidence += delayEvidence
		}
		noiseRate := computeNoiseRate(len(samples), rejected, counts)
		evidence += computeSurprisal(counts.all, noiseRate, min(len(samples)-counts.all, maxNoiseSampleCount))
		if evidence > best.evidence {
			best.size, best.evidence, best.noiseRate = float64(maxAcceptedLoad), evidence, noiseRate
			best.minRejectedLoad = float64(minRejectedLoad)
		}
	}
	for i := len(samples) - 1; i >= 0; i-- {
		switch load := samples[i].loads[modelIndex]; {
		case load <= maxAcceptedLoad:
		case samples[i].isRejected:
			explained = append(explained, i)
		default:
			evaluate(changePenalty)
			maxAcceptedLoad = load
			explained = slices.DeleteFunc(explained, func(j int) bool { return samples[j].loads[modelIndex] <= load })
		}
	}
	evaluate(0)
	return best
}

// fitSoftLimit returns the load above which 429s are most significantly more frequent than below.
// It covers providers that fit no model exactly, such as one whose other clients vary.
func fitSoftLimit(models []limitModel, samples []sample) (best hypothesis) {
	samples = samples[max(len(samples)-softSampleCount, 0):]
	var accepted, rejected []float32 // loads
	for modelIndex, model := range models {
		// Within reorderTolerance a 429 is given the higher load, which would pass for a soft minimum interval.
		if model.algorithm == fixedWindow || model.algorithm == minimumInterval || model.counting != models[0].counting ||
			model.algorithm == rollingWindow && model.window > time.Minute {
			continue
		}
		accepted, rejected = accepted[:0], rejected[:0]
		for _, s := range samples {
			if s.isRejected {
				rejected = append(rejected, s.loads[modelIndex])
			} else {
				accepted = append(accepted, s.loads[modelIndex])
			}
		}
		slices.Sort(accepted)
		slices.Sort(rejected)
		baseline := computeLogLikelihood(len(rejected), len(samples)) + model.penalty
		acceptedBelow := 0
		for rejectedBelow, load := range rejected {
			if acceptedBelow == len(accepted) || accepted[acceptedBelow] >= load {
				continue
			}
			acceptedBelow, _ = slices.BinarySearch(accepted, load)
			count := acceptedBelow + rejectedBelow
			evidence := computeLogLikelihood(rejectedBelow, count) + computeLogLikelihood(len(rejected)-rejectedBelow, len(samples)-count) - baseline
			if evidence > best.evidence && rejectedBelow*len(samples) < len(rejected)*count {
				limit := rateLimit{model, float64(accepted[acceptedBelow-1])}
				best = hypothesis{rateLimit: limit, isSoft: true, evidence: evidence, noiseRate: float64(rejectedBelow) / float64(count)}
			}
		}
	}
	return best
}

// computeLogLikelihood returns the maximum log-likelihood of rejectedCount 429s in sampleCount requests.
func computeLogLikelihood(rejectedCount, sampleCount int) (sum float64) {
	for _, count := range []int{rejectedCount, sampleCount - rejectedCount} {
		if count > 0 {
			sum += float64(count) * math.Log(float64(count)/float64(sampleCount))
		}
	}
	return sum
}

// computeNoiseRate returns the share of 429s among the samples that a limit does not explain.
func computeNoiseRate(sampleCount int, rejected, explained sampleCounts) float64 {
	overall := float64(rejected.all-explained.all) / float64(max(sampleCount-explained.all, 1))
	recentCount := min(sampleCount, recentSampleCount) - explained.recent
	return max(overall, float64(rejected.recent-explained.recent)/float64(max(recentCount, recentSampleCount/2)))
}

// computeSurprisal returns the negative log-probability that rejectionCount given requests all get
// a random 429, if noiseRate was measured on sampleCount requests and the prior is Beta(1, 3).
func computeSurprisal(rejectionCount int, noiseRate float64, sampleCount int) float64 {
	logRisingFactorial := func(base float64) float64 {
		upper, _ := math.Lgamma(base + float64(rejectionCount))
		lower, _ := math.Lgamma(base)
		return upper - lower
	}
	return logRisingFactorial(float64(sampleCount)+4) - logRisingFactorial(noiseRate*float64(sampleCount)+1)
}
