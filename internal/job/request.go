package job

import (
	"errors"
	"net/http"
	"time"
)

// ErrBudgetExhausted means that the event's budget cannot cover a request, which was not sent.
var ErrBudgetExhausted = errors.New("the event's budget cannot cover the request")

// RequestRecord is one stored image request.
type RequestRecord struct {
	ID      int64
	JobID   ID
	EventID EventID
	Route   Route // Model is empty in records of format 1
	// IsOptional marks a hedge or a regeneration, which needs budget beyond what is reserved for accepted photos.
	IsOptional bool

	StartedAt      time.Time
	Latency        time.Duration
	ErrorKind      ProviderErrorKind // empty if an image was returned
	StatusCode     int
	RateLimitDelay time.Duration // how long a 429 delayed the job
	// Cost is the estimated price until the request finishes, then the reported usage. It stays
	// the estimate if the outcome is unknown.
	Cost Money
}

// IsRateLimited reports whether the response was 429.
func (r RequestRecord) IsRateLimited() bool { return r.StatusCode == http.StatusTooManyRequests }

// CountsTowardDailyQuota reports whether the response was neither 429 nor 402.
func (r RequestRecord) CountsTowardDailyQuota() bool {
	return !r.IsRateLimited() && r.StatusCode != http.StatusPaymentRequired
}

// Spending is the state of an event's money.
type Spending struct {
	Spent Money // includes the estimates of requests in flight
	// ReservedSheetCount is the number of sheets that accepted photos need and that have not been
	// charged yet: each job's layout, or one sheet until it has a layout.
	ReservedSheetCount int
	HasReservation     bool // one of them belongs to the job that asks
}
