package quota

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// maxHistoryLength exceeds the requests that any provider allows in its longest window.
const maxHistoryLength = 5000

// ErrNotRecorded accompanies job.ErrBudgetExhausted when a request was refused because its charge could not be stored.
var ErrNotRecorded = errors.New("the charge could not be stored")

// RequestStore persists requests and their sums.
type RequestStore interface {
	GetEvent(ctx context.Context, id job.EventID) (event.Event, error)
	GetSpending(ctx context.Context, eventID job.EventID, jobID job.ID) (job.Spending, error)
	BeginRequest(ctx context.Context, record job.RequestRecord, day string) (id int64, err error)
	FinishRequest(ctx context.Context, record job.RequestRecord) (dailyCount int, err error)
	AddCost(ctx context.Context, id job.ID, cost job.Money) error
	GetDailyCount(ctx context.Context, provider job.ProviderID, day string) (int, error)
	ListRecentRequests(ctx context.Context, provider job.ProviderID, maxCount int) ([]job.RequestRecord, error)
}

// LedgerOptions configures a Ledger.
type LedgerOptions struct {
	MaxSheetPrice job.Money // on the most expensive route
	ReviewPrice   job.Money
	DailyLimit    int // Gemini's image requests a day; it drives an alert and limits nothing
	Store         RequestStore
	Alerts        alert.Sink
	Log           *slog.Logger
}

// Ledger charges each request to its event's budget before it starts, settles it afterward, and
// counts it toward its provider's Pacific day. It is safe for concurrent use.
type Ledger struct {
	options LedgerOptions

	mu              sync.Mutex          // makes a budget check and its charge one step
	unsettled       []job.RequestRecord // outcomes that the store has not accepted yet
	dailyWarningDay string
}

// NewLedger returns a Ledger.
func NewLedger(options LedgerOptions) *Ledger { return &Ledger{options: options} }

// BuildBudget returns the budget of an event with those settings and that spending.
func (l *Ledger) BuildBudget(settings event.Settings, spending job.Spending) Budget {
	return Budget{
		Spending: spending, Limit: settings.ResolveBudget(l.options.MaxSheetPrice),
		SheetPrice: l.options.MaxSheetPrice + l.options.ReviewPrice,
	}
}

// GetBudget returns the event's budget as the job jobID sees it. jobID may be 0.
func (l *Ledger) GetBudget(ctx context.Context, eventID job.EventID, jobID job.ID) (Budget, error) {
	ctx = context.WithoutCancel(ctx)
	e, eventErr := l.options.Store.GetEvent(ctx, eventID)
	spending, spendingErr := l.options.Store.GetSpending(ctx, eventID, jobID)
	return l.BuildBudget(e.Settings, spending), errors.Join(eventErr, spendingErr)
}

// BeginRequest charges record.Cost, the estimate, and returns the record with its ID. If it returns
// an error, which wraps job.ErrBudgetExhausted, the request must not be sent.
func (l *Ledger) BeginRequest(ctx context.Context, record job.RequestRecord) (job.RequestRecord, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settleRequests(ctx) // their estimates may be all that keeps this request from starting
	budget, err := l.GetBudget(ctx, record.EventID, record.JobID)
	if err == nil && !budget.CanCharge(record.Cost+l.options.ReviewPrice, record.IsOptional) {
		if !record.IsOptional {
			l.ReportBudgetExhausted(record.EventID, budget)
		}
		return record, job.ErrBudgetExhausted
	}
	if err == nil {
		record.ID, err = l.options.Store.BeginRequest(ctx, record, PacificDate(record.StartedAt))
	}
	if err != nil {
		return record, fmt.Errorf("%w: %w: %w", job.ErrBudgetExhausted, ErrNotRecorded, err)
	}
	return record, nil
}

// FinishRequest settles a request to record.Cost and counts it. An outcome that cannot be stored
// stays charged at its estimate, and is stored when the next request begins or finishes.
func (l *Ledger) FinishRequest(ctx context.Context, record job.RequestRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsettled = append(l.unsettled, record)
	l.settleRequests(ctx)
	if record.Cost == 0 {
		return
	}
	if budget, err := l.GetBudget(ctx, record.EventID, 0); err == nil && budget.IsNearLimit() {
		l.raiseBudgetAlert(alert.BudgetWarning, record.EventID, budget)
	}
}

// settleRequests stores the unsettled outcomes in order, until one fails. The caller holds l.mu.
func (l *Ledger) settleRequests(ctx context.Context) {
	for ; len(l.unsettled) > 0; l.unsettled = l.unsettled[1:] {
		record := l.unsettled[0]
		dailyCount, err := l.options.Store.FinishRequest(ctx, record)
		if err != nil {
			l.options.Log.Error("request not counted yet", "job", record.JobID, "error", err)
			return
		}
		l.warnOfDailyUsage(ctx, record, dailyCount)
	}
}

// BeginReview charges the estimated price of one review to the job. It returns job.ErrBudgetExhausted if that exceeds the limit.
func (l *Ledger) BeginReview(ctx context.Context, j job.Job) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	budget, err := l.GetBudget(ctx, j.EventID, j.ID)
	if err != nil {
		return err
	}
	if budget.Spent+l.options.ReviewPrice > budget.Limit {
		return job.ErrBudgetExhausted
	}
	return l.options.Store.AddCost(ctx, j.ID, l.options.ReviewPrice)
}

// FinishReview settles the charge of BeginReview to cost.
func (l *Ledger) FinishReview(ctx context.Context, j job.Job, cost job.Money) {
	if err := l.options.Store.AddCost(ctx, j.ID, cost-l.options.ReviewPrice); err != nil {
		l.options.Log.Error("review stays charged at its estimate", "job", j.ID, "error", err)
	}
}

// ReportBudgetExhausted alerts admins, once for each event and limit.
func (l *Ledger) ReportBudgetExhausted(eventID job.EventID, budget Budget) {
	l.raiseBudgetAlert(alert.BudgetExhausted, eventID, budget)
}

func (l *Ledger) raiseBudgetAlert(kind alert.Kind, eventID job.EventID, budget Budget) {
	l.options.Alerts.Raise(alert.Alert{
		Kind: kind, EventID: eventID, Spent: budget.Spent, Budget: budget.Limit,
		DeduplicationKey: fmt.Sprintf("%s %d %d", kind, eventID, budget.Limit),
	})
}

// ListRecentRequests returns a provider's newest requests, oldest first.
func (l *Ledger) ListRecentRequests(ctx context.Context, provider job.ProviderID) ([]job.RequestRecord, error) {
	return l.options.Store.ListRecentRequests(ctx, provider, maxHistoryLength)
}
