// Package alert defines the notifications that admins receive.
package alert

import (
	"time"

	"sticker-bot/internal/job"
)

// Kind is an alert's subject. Values are stored, and translation keys are built from them.
// Each comment names the fields that are set.
type Kind string

const (
	// DailyQuotaWarning is the 70% mark: Provider, Date, UsedCount, Limit, Until (the reset), and
	// ExhaustedAt if the quota will not last at the current rate.
	DailyQuotaWarning Kind = "day_warning"

	// The kinds that describe a route set Provider, Model, Detail, and either FallbackProvider and
	// FallbackModel or AllRoutesUnavailable.
	DailyQuotaExceeded Kind = "day_spent" // Until, UsedCount, Limit (0 if unknown), IsQuotaShared
	Billing            Kind = "billing"   // SettingName
	AccessDenied       Kind = "no_access" // SettingName
	RateLimited        Kind = "limited"   // a rate limit has lasted
	Degraded           Kind = "degraded"  // scattered 429 or 5xx responses make guests wait longer
	Outage             Kind = "outage"
	UnusableOutput     Kind = "unusable_output" // SettingName, or IsStyleSuspected
	Recovered          Kind = "recovered"       // Provider, Model

	ReviewFailing Kind = "review_failing" // Provider, Detail
	JobFailed     Kind = "job_failed"     // EventID, JobID, FailureReason; it covers the next ten minutes' failures

	BudgetWarning   Kind = "budget_warning"   // EventID, Spent, Budget
	BudgetExhausted Kind = "budget_exhausted" // EventID, Spent, Budget
	EventFull       Kind = "event_full"       // EventID, Limit
	EventEnded      Kind = "event_over"       // EventID, Until
	QueueFull       Kind = "queue_full"       // Limit
	DiskFull        Kind = "disk_full"
	DatabaseCorrupt Kind = "database_corrupt"
	DeletionPending Kind = "deletion_pending" // JobID, Detail

	SecondPoller     Kind = "second_poller"
	OtherBotJobs     Kind = "other_bot_jobs"     // UsedCount jobs wait for the bot named in Detail
	LocalAPIServer   Kind = "local_api_server"   // TELEGRAM_API_URL is a server that serves no downloads
	SetOwnerRejected Kind = "set_owner_rejected" // Detail; Telegram repeatedly refuses to create guests' sets
)

// Alert is one notification. It is translated when it is sent. Unsent alerts are stored as JSON,
// so the tags must not change.
type Alert struct {
	Kind Kind `json:"Kind"`
	// DeduplicationKey, if set, limits alerts with that key to one, across restarts.
	DeduplicationKey string      `json:"-"`
	EventID          job.EventID `json:"EventID,omitzero"` // 0 means the active event

	Provider             job.ProviderID `json:"Provider,omitzero"`
	Model                string         `json:"Model,omitzero"`
	FallbackProvider     job.ProviderID `json:"Fallback,omitzero"` // with FallbackModel, a route that is generating meanwhile
	FallbackModel        string         `json:"FallbackModel,omitzero"`
	AllRoutesUnavailable bool           `json:"Holding,omitzero"`
	IsQuotaShared        bool           `json:"Shared,omitzero"` // UsedCount is far below Limit, so another client may use the project
	IsStyleSuspected     bool           `json:"IsStyleSuspected,omitzero"`
	SettingName          string         `json:"Mend,omitzero"`
	Detail               string         `json:"Detail,omitzero"`

	Date        string    `json:"Date,omitzero"` // Pacific, YYYY-MM-DD
	UsedCount   int       `json:"Used,omitzero"`
	Limit       int       `json:"Limit,omitzero"`
	Until       time.Time `json:"Until,omitzero"`
	ExhaustedAt time.Time `json:"RunsOut,omitzero"`
	Spent       job.Money `json:"Spent,omitzero"`
	Budget      job.Money `json:"Budget,omitzero"`

	JobID         job.ID            `json:"Job,omitzero"`
	FailureReason job.FailureReason `json:"Reason,omitzero"`
}

// Sink accepts alerts without waiting for them to be sent.
type Sink interface {
	// Raise returns false if an alert with the same DeduplicationKey was raised before.
	Raise(Alert) bool
}
