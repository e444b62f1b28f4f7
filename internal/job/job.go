// Package job defines the types that all packages share: a job and its states, sheets and packs,
// and providers' routes, requests and errors.
package job

import "time"

// ID numbers jobs in order of arrival.
type ID int64

// EventID identifies a stored event.
type EventID int64

// GuestID identifies a guest in any channel. It is a salted hash of the channel's own identifier,
// so it reveals neither a Telegram user id nor a cookie. The zero value is no guest.
type GuestID int64

// ChannelID names the interface through which a guest sends a photo or receives a pack.
type ChannelID string

const (
	ChannelTelegram ChannelID = "telegram"
	ChannelWeb      ChannelID = "web"
	ChannelLocal    ChannelID = "local" // the pack command
)

// DeletionState tracks a pack that its guest or an admin asked to delete. It is empty otherwise.
type DeletionState string

const (
	DeletionPending DeletionState = "asked" // a channel may still hold the pack
	DeletionDone    DeletionState = "done"
)

// MaxAttempts is the number of attempts after which a job fails.
const MaxAttempts = 2

// Job is one photo being turned into one pack. Only package pipeline writes it.
type Job struct {
	ID              ID
	EventID         EventID
	State           State
	FailureReason   FailureReason
	FailureNotified bool
	Deletion        DeletionState
	HasFiles        bool  // false once the photo, sheets, pack and guest name have been deleted
	IsSuspended     bool  // its channel cannot serve it, as when it belongs to another Telegram bot
	Priority        int64 // a higher priority is served first, then a lower ID

	Source
	Recipient
	Generation
	Timeline
	// Usage is summed from the job's requests by the store. Updating a job does not write it.
	Usage
}

// Source describes how a job's photo arrived.
type Source struct {
	SourceChannel  ChannelID
	IdempotencyKey string  // a second submission with the same key creates no job
	AllowanceKey   GuestID // whose allowance the job counts toward; it outlives a deletion
	IsBooth        bool    // an operator took the photo
	IsExempt       bool    // outside any allowance: an admin's pack, or one that was refunded
	ClaimCode      string  // moves a booth or web pack to the Telegram user who sends it
	PageToken      string  // the secret in the URL of a booth or web pack's page
}

// Recipient describes who receives a job's pack.
type Recipient struct {
	Channel   ChannelID
	GuestID   GuestID // 0 for an unclaimed booth pack, and after a deletion
	GuestName string  // first name, for the pack's title
	Language  string  // a BCP 47 code
	// AllowedProviders are the providers that the guest agreed may receive the photo.
	AllowedProviders ProviderSet
}

// Generation is the progress and outcome of generating a job's sheets.
type Generation struct {
	Layout             Layout
	DecodeCount        int // decodes of the photo that began and did not return
	FailedAttemptCount int // attempts that ended with too few stickers
	TimeoutCount       int // billed requests with an unknown outcome that count against the job
	RegenerationCount  int // sheets generated again for likeness
	ExcludedSheetCount int // sheets, regenerations aside, that do not count toward the current attempt

	Style              string // the style that the guest chose, then that of the first usable sheet
	Model              string // the model of the pack's first sheet
	StickerCount       int
	Review             ReviewOutcome
	IsLikenessRejected bool // the guest answered "Doesn't look like me"
}

// Timeline holds the times at which a job reached each step. A zero time means not yet.
type Timeline struct {
	AcceptedAt time.Time
	QueuedAt   time.Time // AcceptedAt, or the last retry or claim
	PreparedAt time.Time
	PackedAt   time.Time // the pack was stored
	PrintedAt  time.Time // a booth pack's print was sent
	// FinishedAt ends the guest's wait: the first of print, delivery, failure and cancellation.
	FinishedAt time.Time
	// PackExpiresAt is when a delivered pack's file is deleted; zero if it was deleted on delivery.
	PackExpiresAt time.Time
}

// Usage sums a job's provider requests.
type Usage struct {
	RequestCount     int // image requests, except those answered 429 or 402
	RateLimitedCount int // 429 responses
	RateLimitDelay   time.Duration
	Cost             Money     // includes estimates for requests in flight or with an unknown outcome
	StartedAt        time.Time // the first image request
	GeneratedAt      time.Time // the last image response
}

// CountUsedAttempts returns the attempts spent so far. Two timeouts count as one attempt.
func (g Generation) CountUsedAttempts() int { return g.FailedAttemptCount + g.TimeoutCount/2 }

// AttemptNumber returns the number, from 1, of the attempt that the job is on or ended on.
func (g Generation) AttemptNumber() int { return min(g.CountUsedAttempts()+1, MaxAttempts) }

// WaitDuration returns the time from acceptance to FinishedAt, or 0 while the job is unfinished.
func (t Timeline) WaitDuration() time.Duration {
	if t.FinishedAt.IsZero() {
		return 0
	}
	return t.FinishedAt.Sub(t.AcceptedAt)
}

// IsRetryable reports whether the job failed for a reason that a retry can fix and still has its files.
func (j Job) IsRetryable() bool {
	return j.State == Failed && j.HasFiles && j.FailureReason.IsServiceFailure()
}
