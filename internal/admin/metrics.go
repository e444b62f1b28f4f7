package admin

import (
	"cmp"
	"net/http"
	"os"
	"runtime"
	"runtime/metrics"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sticker-bot/internal/job"
	"sticker-bot/pipeline"
	"sticker-bot/providers/router"
)

const metricPrefix = "stickerbot_"

// RequestMetrics holds histograms of the image requests since the process started, by route.
type RequestMetrics struct {
	durations       *prometheus.HistogramVec
	rateLimitDelays *prometheus.HistogramVec
}

// NewRequestMetrics returns empty histograms.
func NewRequestMetrics() *RequestMetrics {
	buckets := []float64{1, 2.5, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180}
	return &RequestMetrics{
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "request_duration_seconds", Buckets: buckets,
			Help: "Latency of image requests. outcome is ok or the kind of error.",
		}, []string{"provider", "model", "outcome"}),
		rateLimitDelays: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "rate_limit_delay_seconds", Buckets: buckets,
			Help: "Delay that each HTTP 429 response caused its job.",
		}, []string{"provider", "model"}),
	}
}

// RecordRequest adds a finished request to the histograms. It is safe for concurrent use.
func (m *RequestMetrics) RecordRequest(record job.RequestRecord) {
	provider, model := string(record.Route.Provider), record.Route.Model
	m.durations.WithLabelValues(provider, model, cmp.Or(string(record.ErrorKind), "ok")).Observe(record.Latency.Seconds())
	if record.IsRateLimited() {
		m.rateLimitDelays.WithLabelValues(provider, model).Observe(record.RateLimitDelay.Seconds())
	}
}

// serveMetrics serves the histograms and a snapshot of the active event's status.
func (p *panel) serveMetrics(w http.ResponseWriter, r *http.Request) {
	var status pipeline.Status
	e, err := p.Store.GetActiveEvent(r.Context())
	if err == nil {
		status, err = p.Pipeline.GetStatus(r.Context(), e)
	}
	if err != nil {
		p.sendInternalError(w, r, err)
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(p.Metrics.durations, p.Metrics.rateLimitDelays)
	snapshot := metricSnapshot{promauto.With(registry)}
	snapshot.addGauge("polling", "1 while Telegram's updates are being received.", convertToFloat(p.IsPolling()))
	snapshot.addEventMetrics(status)
	snapshot.addRouteMetrics(status)
	snapshot.addProviderMetrics(status)
	snapshot.addProcessMetrics()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

// metricSnapshot registers the values of one scrape.
type metricSnapshot struct{ factory promauto.Factory }

func (s metricSnapshot) newGaugeVec(name, help string, labelNames ...string) *prometheus.GaugeVec {
	return s.factory.NewGaugeVec(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}, labelNames)
}

func (s metricSnapshot) addGauge(name, help string, value float64) {
	s.newGaugeVec(name, help).WithLabelValues().Set(value)
}

func (s metricSnapshot) addCounter(name, help string, value float64) {
	s.factory.NewCounter(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}).Add(value)
}

func convertToFloat(isTrue bool) float64 {
	if isTrue {
		return 1
	}
	return 0
}

func (s metricSnapshot) addEventMetrics(status pipeline.Status) {
	totals, budget := status.Totals, status.Budget
	s.addGauge("open", "1 while new photos are accepted.", convertToFloat(status.Rejection == ""))
	s.addGauge("paused", "1 while an admin has paused the event.", convertToFloat(status.Event.IsPaused))
	s.addGauge("held", "1 while every route is unavailable.", convertToFloat(status.NewJob.Stage == pipeline.StageHeld))
	s.addGauge("jobs_waiting", "Jobs in the queue.", float64(status.WaitingCount))
	s.addGauge("jobs_drawing", "Jobs being generated or cut.", float64(status.GeneratingCount))
	s.addGauge("jobs_delivering", "Packs being delivered.", float64(totals.ReadyCount))
	s.addGauge("jobs_failed", "The event's failed jobs, except unusable files; a retry lowers it.", float64(totals.FailedCount))
	s.addGauge("jobs_invalid_photo", "The event's jobs whose file was unusable or refused.", float64(totals.InvalidPhotoCount))
	s.addGauge("wait_seconds", "Estimated wait of a photo accepted now; 0 while held with no known end.", status.NewJob.TimeLeft.Seconds())
	s.addGauge("packs", "The event's finished packs.", float64(totals.PackCount))
	s.addGauge("budget_dollars", "The event's budget.", budget.Limit.Dollars())
	s.addGauge("budget_spent_dollars", "Charged to the budget, with estimates for requests in flight.", budget.Spent.Dollars())
	s.addGauge("budget_reserved_dollars", "Reserved for the sheets that accepted photos still need.", float64(budget.ReservedSheetCount)*budget.SheetPrice.Dollars())
	s.addCounter("jobs_total", "The event's accepted photos.", float64(totals.JobCount))
	s.addCounter("image_requests_total", "The event's image requests, except those answered 429 or 402.", float64(totals.RequestCount))
	s.addCounter("rate_limited_total", "The event's image requests that were answered 429.", float64(totals.RateLimitedCount))
	s.addCounter("spent_dollars_total", "The event's cost. It falls when an estimate settles lower: use budget_spent_dollars for rates.", totals.Cost.Dollars())
}

func (s metricSnapshot) addRouteMetrics(status pipeline.Status) {
	health := s.newGaugeVec("route_health", "1 for the route's current health.", "provider", "model", "health")
	inFlight := s.newGaugeVec("route_in_flight", "Image requests in flight.", "provider", "model")
	rate := s.newGaugeVec("route_requests_per_minute", "The configured or learned limit; 0 while none is known.", "provider", "model")
	for _, route := range status.Routes {
		provider, model := string(route.Route.Provider), route.Route.Model
		health.WithLabelValues(provider, model, string(route.Health)).Set(1)
		inFlight.WithLabelValues(provider, model).Set(float64(route.InFlightCount))
		rate.WithLabelValues(provider, model).Set(route.RequestsPerMinute)
	}
}

func (s metricSnapshot) addProviderMetrics(status pipeline.Status) {
	working := s.newGaugeVec("provider_working", "1 if any of the provider's routes is neither rate limited nor unavailable.", "provider")
	inFlight := s.newGaugeVec("provider_in_flight", "Image requests in flight.", "provider")
	rate := s.newGaugeVec("provider_requests_per_minute", "The sum of the routes' known limits; 0 while none is known.", "provider")
	latency := s.newGaugeVec("provider_call_seconds", "Median latency of the provider's first route that has returned an image.", "provider")
	used := s.newGaugeVec("images_today", "Image requests in this Pacific day.", "provider")
	limit := s.newGaugeVec("images_day_limit", "IMAGE_RPD_LIMIT; 0 where it does not apply.", "provider")
	for provider, usage := range status.DailyUsage {
		label, isWorking, total := string(provider), false, router.RouteStatus{}
		for _, route := range status.Routes {
			if route.Route.Provider == provider {
				isWorking = isWorking || route.Health == router.HealthOK
				total.InFlightCount += route.InFlightCount
				total.RequestsPerMinute += route.RequestsPerMinute
				total.Latency = cmp.Or(total.Latency, route.Latency)
			}
		}
		working.WithLabelValues(label).Set(convertToFloat(isWorking))
		inFlight.WithLabelValues(label).Set(float64(total.InFlightCount))
		rate.WithLabelValues(label).Set(total.RequestsPerMinute)
		latency.WithLabelValues(label).Set(total.Latency.Seconds())
		used.WithLabelValues(label).Set(float64(usage.UsedCount))
		limit.WithLabelValues(label).Set(float64(usage.Limit))
	}
}

func (s metricSnapshot) addProcessMetrics() {
	s.addGauge("goroutines", "Goroutines.", float64(runtime.NumGoroutine()))
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	s.addGauge("heap_bytes", "Live heap after the last garbage collection.", float64(samples[0].Value.Uint64()))
	if descriptors, err := os.ReadDir("/dev/fd"); err == nil { // Windows has no /dev/fd
		s.addGauge("open_files", "Open files and sockets.", float64(len(descriptors)))
	}
}
