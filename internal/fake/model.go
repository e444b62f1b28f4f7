package fake

import (
	"crypto/sha256"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"sticker-bot/internal/job"
)

// The hosts of the real services, for Network.Handle.
const (
	GeminiHost = "generativelanguage.googleapis.com"
	OpenAIHost = "api.openai.com"
)

// Model is an image service with one key and several models: see NewGemini and NewOpenAI. It starts
// with no latency, limits or faults. All its methods may be called while it serves.
type Model struct {
	key            string
	builder        responseBuilder
	routes         *http.ServeMux
	defaultPainter Painter

	hookMutex sync.Mutex // held around every hook, so that hooks may share a random source

	mutex         sync.Mutex
	settings      serviceSettings
	modelSettings map[string]modelSettings
	meter         *usageMeter
	noiseSource   *rand.Rand
	requests      []ImageRequest
	reviews       []ReviewRequest
	billedTotal   job.Money
	inFlightCount int
	peakInFlight  int
}

// serviceSettings apply to every model.
type serviceSettings struct {
	latency   func() time.Duration
	fault     func(ImageRequest) ModelFault
	review    func(ReviewRequest) ReviewResponse
	noise     Noise
	painter   Painter // nil for defaultPainter
	sheetSize int
}

// modelSettings apply to one model.
type modelSettings struct {
	latency             func() time.Duration // nil for the service's
	rejectsTransparency bool
	shutdownDate        string
}

// ImageRequest records one well-formed image request that had the right key.
type ImageRequest struct {
	Number     int // from 1, in order of arrival, over all models
	ReceivedAt time.Time
	FinishedAt time.Time // zero while in flight
	Status     int       // 0 while in flight, and if no response was sent
	Billed     bool      // an image was generated, even if the client disconnected; false while in flight
	Model      string
	Prompt     string
	Canvas     Canvas // the requested grid, size and background
	PhotoHash  [sha256.Size]byte
}

// ReviewRequest records one request to the review model.
type ReviewRequest struct {
	ReceivedAt              time.Time
	Prompt                  string
	PhotoHash, StickersHash [sha256.Size]byte
	// Stickers is the image of the numbered stickers. It is set for the SetReview hook and nil in the log.
	Stickers []byte
}

// ReviewResponse is the review model's response to one request.
type ReviewResponse struct {
	SamePerson      bool
	RejectedNumbers []int // from 1
	Latency         time.Duration
	Fault           ModelFault // replaces the result
}

// Noise is the probability, from 0 to 1, of each fault for an image request, whatever the request rate.
type Noise struct {
	Seed            uint64
	RateLimitRate   float64 // FaultBareRateLimit
	UnavailableRate float64 // FaultUnavailable
	HangRate        float64 // FaultHang
}

func newModel(key string, builder responseBuilder, modelIDs []string) *Model {
	m := &Model{
		key: key, builder: builder, routes: http.NewServeMux(), defaultPainter: newBoundedPainter(),
		modelSettings: map[string]modelSettings{}, meter: newUsageMeter(modelIDs),
	}
	m.SetLatency(func() time.Duration { return 0 })
	m.SetFault(nil)
	m.SetNoise(Noise{})
	m.SetReview(func(ReviewRequest) ReviewResponse { return ReviewResponse{SamePerson: true} })
	return m
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.routes.ServeHTTP(w, r) }

// SetLatency sets the hook that returns each image's latency. Every hook is called for one request
// at a time and must not block.
func (m *Model) SetLatency(latency func() time.Duration) {
	m.runLocked(func() { m.settings.latency = latency })
}

// SetModelLatency overrides SetLatency for one model.
func (m *Model) SetModelLatency(model string, latency func() time.Duration) {
	m.updateModelSettings(model, func(settings *modelSettings) { settings.latency = latency })
}

// SetFault sets the hook that returns each image request's fault. A nil result or hook means no fault.
func (m *Model) SetFault(hook func(ImageRequest) ModelFault) {
	if hook == nil {
		hook = func(ImageRequest) ModelFault { return nil }
	}
	m.runLocked(func() { m.settings.fault = hook })
}

// SetNoise injects random faults into the requests for which the SetFault hook returns nil. Every
// request consumes one random number, so the nth request's draw depends only on noise.Seed.
func (m *Model) SetNoise(noise Noise) {
	m.runLocked(func() { m.settings.noise, m.noiseSource = noise, rand.New(rand.NewPCG(noise.Seed, 0)) })
}

// SetReview sets the hook that answers reviews. By default every review passes immediately.
func (m *Model) SetReview(hook func(ReviewRequest) ReviewResponse) {
	m.runLocked(func() { m.settings.review = hook })
}

// SetPainter replaces PaintSheet, or restores it if painter is nil. With a custom painter, any
// nonempty bytes are accepted as an image.
func (m *Model) SetPainter(painter Painter) { m.runLocked(func() { m.settings.painter = painter }) }

// SetSheetSize overrides the requested side length in pixels, for quick tests. 0 removes the override.
func (m *Model) SetSheetSize(side int) { m.runLocked(func() { m.settings.sheetSize = side }) }

// RejectTransparency makes model answer a request for a transparent background with FaultTransparencyRejected.
func (m *Model) RejectTransparency(model string) {
	m.updateModelSettings(model, func(settings *modelSettings) { settings.rejectsTransparency = true })
}

// SetShutdownDate sets the shutdown_date, such as 2027-02-10, in OpenAI's description of model.
func (m *Model) SetShutdownDate(model, date string) {
	m.updateModelSettings(model, func(settings *modelSettings) { settings.shutdownDate = date })
}

// SetLimits replaces every model's limits. Each model is counted separately, except that
// SpendPer10Min is shared. Usage so far still counts.
func (m *Model) SetLimits(limits Limits) {
	m.runLocked(func() { m.meter.setLimits(limits, time.Now()) })
}

// SetModelLimits replaces one model's limits until the next SetLimits. It ignores SpendPer10Min and SheetPrice.
func (m *Model) SetModelLimits(model string, limits Limits) {
	m.runLocked(func() { m.meter.models[model].setLimits(limits, time.Now()) })
}

// Limits returns the value last passed to SetLimits.
func (m *Model) Limits() (limits Limits) {
	m.runLocked(func() { limits = m.meter.limits })
	return limits
}

// Requests returns the image requests so far, in order of arrival.
func (m *Model) Requests() (requests []ImageRequest) {
	m.runLocked(func() { requests = slices.Clone(m.requests) })
	return requests
}

// ListModelRequests returns the Requests for one model.
func (m *Model) ListModelRequests(model string) []ImageRequest {
	return slices.DeleteFunc(m.Requests(), func(request ImageRequest) bool { return request.Model != model })
}

// ReviewRequests returns the review requests so far, in order of arrival.
func (m *Model) ReviewRequests() (reviews []ReviewRequest) {
	m.runLocked(func() { reviews = slices.Clone(m.reviews) })
	return reviews
}

// BilledTotal returns the list price of all images and reviews so far, including abandoned ones and
// those in flight.
func (m *Model) BilledTotal() (total job.Money) {
	m.runLocked(func() { total = m.billedTotal })
	return total
}

// PeakInFlight returns the maximum number of concurrent image requests so far.
func (m *Model) PeakInFlight() (peak int) {
	m.runLocked(func() { peak = m.peakInFlight })
	return peak
}

func (m *Model) runLocked(run func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	run()
}

func (m *Model) getSettings() (settings serviceSettings) {
	m.runLocked(func() { settings = m.settings })
	return settings
}

func (m *Model) getModelSettings(model string) (settings modelSettings) {
	m.runLocked(func() { settings = m.modelSettings[model] })
	return settings
}

func (m *Model) updateModelSettings(model string, update func(*modelSettings)) {
	m.runLocked(func() {
		settings := m.modelSettings[model]
		update(&settings)
		m.modelSettings[model] = settings
	})
}
