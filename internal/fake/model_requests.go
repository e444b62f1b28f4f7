package fake

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"image"
	"io"
	"net/http"
	"time"

	_ "golang.org/x/image/webp" // both services accept WebP photos

	"sticker-bot/internal/job"
)

// responseBuilder builds responses in one provider's format, at its list prices.
type responseBuilder interface {
	computeImageCost(request generationRequest) job.Money
	buildImage(request generationRequest, data []byte) ModelResponse
	buildReview(model, text string) (ModelResponse, job.Money)
	buildRateLimit(model string, rejection limitRejection) ModelResponse
	buildFault(model, key string, kind FaultKind) ModelResponse
}

// generationRequest is a parsed and validated image request.
type generationRequest struct {
	model, prompt string
	photo         []byte
	size          int
	isTransparent bool
	quality       string
	inputTokens   int
}

// handleRoute serves pattern with handle, for requests in which getKey finds the right key.
func (m *Model) handleRoute(pattern string, getKey func(*http.Request) string, handle func(*http.Request) ModelResponse) {
	m.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if key := getKey(r); key != m.key {
			m.builder.buildFault("", key, FaultInvalidKey).writeTo(w)
			return
		}
		handle(r).writeTo(w)
	})
}

// serveImageRequest records request and returns its response.
func (m *Model) serveImageRequest(r *http.Request, request generationRequest) ModelResponse {
	drainBody(r)
	record := ImageRequest{
		ReceivedAt: time.Now(), Model: request.model, Prompt: request.prompt,
		Canvas: parseCanvas(request), PhotoHash: sha256.Sum256(request.photo),
	}
	var noiseFault ModelFault
	m.runLocked(func() {
		record.Number = len(m.requests) + 1
		m.requests = append(m.requests, record)
		m.inFlightCount++
		m.peakInFlight = max(m.peakInFlight, m.inFlightCount)
		noiseFault = m.settings.noise.selectFault(m.noiseSource.Float64())
	})
	fault, latency := m.selectOutcome(request, record, noiseFault)
	response, isBilled := m.generateResponse(r, request, record, fault, latency)
	m.runLocked(func() {
		m.inFlightCount--
		stored := &m.requests[record.Number-1]
		stored.FinishedAt, stored.Status, stored.Billed = time.Now(), response.Status, isBilled
	})
	return response
}

// selectOutcome calls the hooks. fault is nil if the request is to succeed within the limits.
func (m *Model) selectOutcome(request generationRequest, record ImageRequest, noiseFault ModelFault) (fault ModelFault, latency time.Duration) {
	settings, modelSettings := m.getSettings(), m.getModelSettings(request.model)
	if modelSettings.latency != nil {
		settings.latency = modelSettings.latency
	}
	m.hookMutex.Lock()
	fault, latency = settings.fault(record), settings.latency()
	m.hookMutex.Unlock()
	switch {
	case !m.isDecodable(request.photo):
		return FaultInvalidImage, 0
	case request.isTransparent && modelSettings.rejectsTransparency:
		return FaultTransparencyRejected, 0
	case fault == nil:
		return noiseFault, latency
	}
	return fault, latency
}

func (m *Model) generateResponse(r *http.Request, request generationRequest, record ImageRequest, fault ModelFault, latency time.Duration) (response ModelResponse, isBilled bool) {
	stage := getFaultStage(fault)
	isBilled = stage == stageAfterBilling
	if stage != stageBeforeLimits {
		var rejection *limitRejection
		m.runLocked(func() {
			if rejection = m.meter.admitRequest(time.Now(), request.model, request.inputTokens, isBilled); rejection == nil && isBilled {
				m.billedTotal += m.builder.computeImageCost(request)
			}
		})
		if rejection != nil {
			return m.builder.buildRateLimit(request.model, *rejection), false
		}
	}
	if _, isDelayed := fault.(DelayedFault); isDelayed || stage < stageAfterGeneration {
		latency = 0
	}
	if fault == nil {
		response = m.paintResponse(request, record.Canvas)
	}
	if !sleepWhileConnected(r, time.Until(record.ReceivedAt.Add(latency))) {
		return ModelResponse{}, isBilled
	}
	if fault != nil {
		response = m.injectFault(r, request.model, fault)
	}
	return response, isBilled
}

func (m *Model) paintResponse(request generationRequest, canvas Canvas) ModelResponse {
	settings, painter := m.getSettings(), m.defaultPainter
	if settings.painter != nil {
		painter = settings.painter
	}
	if settings.sheetSize > 0 {
		canvas.Size = settings.sheetSize
	}
	data := painter(request.photo, canvas)
	if data == nil {
		return m.builder.buildFault(request.model, m.key, FaultInvalidImage)
	}
	return m.builder.buildImage(request, data)
}

// serveReviewRequest records and bills a review, and returns its response. Reviews have no limits.
func (m *Model) serveReviewRequest(r *http.Request, model, prompt string, photo, stickers []byte) ModelResponse {
	drainBody(r)
	if !m.isDecodable(photo) || !m.isDecodable(stickers) {
		return m.injectFault(r, model, FaultInvalidImage)
	}
	request := ReviewRequest{ReceivedAt: time.Now(), Prompt: prompt, PhotoHash: sha256.Sum256(photo), StickersHash: sha256.Sum256(stickers)}
	m.runLocked(func() { m.reviews = append(m.reviews, request) })
	request.Stickers = stickers
	hook := m.getSettings().review
	m.hookMutex.Lock()
	review := hook(request)
	m.hookMutex.Unlock()

	text, _ := json.Marshal(jsonObject{"same_person": review.SamePerson, "bad_stickers": append([]int{}, review.RejectedNumbers...)})
	response, cost := m.builder.buildReview(model, string(text))
	if getFaultStage(review.Fault) == stageAfterBilling {
		m.runLocked(func() { m.billedTotal += cost })
	}
	if !sleepWhileConnected(r, review.Latency) {
		return ModelResponse{}
	}
	if review.Fault != nil {
		return m.injectFault(r, model, review.Fault)
	}
	return response
}

func (m *Model) isDecodable(data []byte) bool {
	if m.getSettings().painter != nil {
		return len(data) > 0
	}
	_, _, err := image.DecodeConfig(bytes.NewReader(data))
	return err == nil
}

// drainBody reads r's body to its end, before which a server does not detect a disconnection.
func drainBody(r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }

// sleepWhileConnected returns false if the client disconnects before delay has elapsed.
func sleepWhileConnected(r *http.Request, delay time.Duration) bool {
	if delay <= 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-r.Context().Done():
		return false
	}
}

// estimateTextTokens assumes four bytes per token, as is usual for English.
func estimateTextTokens(text string) int { return len(text)/4 + 1 }

// priceTokens rounds down, so that a sum of several is never above the exact price.
func priceTokens(tokenCount int, dollarsPerMillion float64) job.Money {
	return job.Money(float64(tokenCount) * dollarsPerMillion)
}
