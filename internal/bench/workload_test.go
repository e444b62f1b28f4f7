package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

const (
	requestTimeout = 180 * time.Second
	// maxWait is the wait after which a pack counts as lost.
	maxWait = 12 * time.Hour
)

// workload is the arrivals of guests and the provider that serves them.
type workload struct {
	guestCount    int
	arrivalPeriod time.Duration // guests arrive at uniformly random times within it
	isEvenArrival bool          // they arrive evenly spaced instead
	layout        job.Layout    // SHEETS_PER_PACK

	isOpenAI          bool // the router knows that its rejected requests count
	modelCount        int  // 0 means 1
	limits            limits
	latency           time.Duration // the median
	latencySigma      float64       // of the log-normal latency
	latencyFactors    [2]float64    // by model; 0 means 1
	errorLatency      time.Duration // the median, of a 429 or a 503
	errorLatencySigma float64
	maxUploadDuration time.Duration // a request reaches the provider after a uniformly random part of it

	noiseRate, unavailableRate, hangRate float64       // of bare 429s, 503s and requests that never return
	noisePeriod                          time.Duration // if not 0, the bare 429s come only in the first third of each period
	outageStart, outageEnd               time.Duration // all requests get 503 in between
	timeUntilReset                       time.Duration // from the start to Pacific midnight, if not 0
}

type outcomeKind int

const (
	outcomeImage outcomeKind = iota
	outcomeNoise
	outcomeUnavailable
	outcomeHang
)

type outcome struct {
	kind    outcomeKind
	latency time.Duration
}

// trial is a workload with its random draws fixed, so that every scheduler meets the same ones.
type trial struct {
	workload
	seed     uint64
	startAt  time.Time
	arrivals []time.Duration // ascending, from startAt
}

func newTrial(w workload, seed uint64, now time.Time) trial {
	random := rand.New(rand.NewPCG(seed, 0))
	t := trial{workload: w, seed: seed, startAt: now.Add(time.Duration(random.Int64N(int64(time.Minute))))}
	t.modelCount = max(w.modelCount, 1)
	if w.timeUntilReset > 0 {
		t.startAt = quota.NextReset(now.Add(w.timeUntilReset)).Add(-w.timeUntilReset)
	}
	for guest := range w.guestCount {
		share := random.Float64()
		if w.isEvenArrival {
			share = float64(guest) / float64(w.guestCount)
		}
		t.arrivals = append(t.arrivals, time.Duration(share*float64(w.arrivalPeriod)))
	}
	slices.Sort(t.arrivals)
	return t
}

// drawStream yields the outcomes of the successive requests for one sheet. A request that exceeds
// a limit or meets the outage takes none.
type drawStream struct{ random *rand.Rand }

func (t trial) newDrawStream(guest, sheet int) drawStream {
	return drawStream{rand.New(rand.NewChaCha8([32]byte{byte(t.seed), byte(t.seed >> 8), byte(guest), byte(guest >> 8), byte(sheet)}))}
}

func (t trial) drawOutcome(stream drawStream, m *meter, now time.Time) outcome {
	elapsed := now.Sub(t.startAt)
	if elapsed >= t.outageStart && elapsed < t.outageEnd {
		return outcome{outcomeUnavailable, t.errorLatency}
	}
	if t.noisePeriod > 0 && elapsed%t.noisePeriod > t.noisePeriod/3 {
		t.noiseRate = 0
	}
	deviation := stream.random.NormFloat64()
	latency := scaleDuration(t.latency, m.latencyFactor*math.Exp(t.latencySigma*deviation))
	t.errorLatency = scaleDuration(t.errorLatency, math.Exp(t.errorLatencySigma*deviation))
	switch draw := stream.random.Float64(); {
	case draw < t.noiseRate:
		return outcome{outcomeNoise, t.errorLatency}
	case draw < t.noiseRate+t.unavailableRate:
		return outcome{outcomeUnavailable, t.errorLatency}
	case draw < t.noiseRate+t.unavailableRate+t.hangRate || latency >= requestTimeout:
		return outcome{outcomeHang, requestTimeout}
	default:
		return outcome{outcomeImage, latency}
	}
}

func scaleDuration(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) * factor)
}

// durations is a list of waits.
type durations []time.Duration

func (d durations) getQuantile(quantile float64) time.Duration {
	if len(d) == 0 {
		return maxWait
	}
	return slices.Sorted(slices.Values(d))[min(int(quantile*float64(len(d))), len(d)-1)]
}
