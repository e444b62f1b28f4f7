package quota

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// fullDiskStore fails every write while isFull is true.
type fullDiskStore struct {
	RequestStore
	isFull        bool
	settledStatus int
}

var errDiskFull = errors.New("the disk is full")

func (*fullDiskStore) GetEvent(context.Context, job.EventID) (event.Event, error) {
	return event.Event{}, nil
}

func (*fullDiskStore) GetSpending(context.Context, job.EventID, job.ID) (job.Spending, error) {
	return job.Spending{}, nil
}

func (*fullDiskStore) BeginRequest(context.Context, job.RequestRecord, string) (int64, error) {
	return 0, errDiskFull
}

func (s *fullDiskStore) FinishRequest(_ context.Context, record job.RequestRecord) (int, error) {
	if s.isFull {
		return 0, errDiskFull
	}
	s.settledStatus += record.StatusCode
	return 0, nil
}

func TestLedgerSettlesRequestsLaterAfterFullDisk(t *testing.T) {
	store := &fullDiskStore{}
	ledger := NewLedger(LedgerOptions{Store: store, Log: slog.New(slog.DiscardHandler)})
	for i, isFull := range []bool{false, true, true, false, false} {
		store.isFull = isFull
		ledger.FinishRequest(t.Context(), job.RequestRecord{StatusCode: 1 << i})
	}
	if store.settledStatus != 0b11111 {
		t.Errorf("settled %05b, expected each request once", store.settledStatus)
	}
}

func TestLedgerSettlesRequestsBeforeNextBudgetCheck(t *testing.T) {
	store := &fullDiskStore{isFull: true}
	ledger := NewLedger(LedgerOptions{Store: store, Log: slog.New(slog.DiscardHandler)})
	ledger.FinishRequest(t.Context(), job.RequestRecord{StatusCode: 429})
	store.isFull = false
	_, _ = ledger.BeginRequest(t.Context(), job.RequestRecord{})
	if store.settledStatus != 429 {
		t.Errorf("settledStatus is %d, expected 429", store.settledStatus)
	}
}

func TestLedgerRefusesRequestThatCannotBeCharged(t *testing.T) {
	_, err := NewLedger(LedgerOptions{Store: &fullDiskStore{}}).BeginRequest(t.Context(), job.RequestRecord{Cost: 1})
	if !errors.Is(err, job.ErrBudgetExhausted) || !errors.Is(err, ErrNotRecorded) {
		t.Errorf("error is %v, expected ErrBudgetExhausted and ErrNotRecorded", err)
	}
}

// In any order of admissions and requests, spending stays within the limit and every admitted photo's first sheet is affordable.
func TestBudgetAlwaysCoversAdmittedPhotos(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		budget := Budget{Limit: job.Money(random.IntN(3000)), SheetPrice: 60}
		for range 300 {
			price := job.Money(1 + random.IntN(60))
			budget.HasReservation = budget.ReservedSheetCount > 0 && random.IntN(3) == 0
			switch {
			case budget.HasReservation && !budget.CanCharge(price, false):
				t.Fatalf("seed %d: an admitted photo cannot be charged %d: %+v", seed, price, budget)
			case budget.HasReservation:
				budget.Spent, budget.ReservedSheetCount = budget.Spent+price, budget.ReservedSheetCount-1
			case random.IntN(2) == 0 && budget.CanAdmit():
				budget.ReservedSheetCount++
			case budget.CanCharge(price, random.IntN(2) == 0):
				budget.Spent += price
			}
			if budget.Spent > budget.Limit {
				t.Fatalf("seed %d: the limit is exceeded: %+v", seed, budget)
			}
		}
	}
}

func TestKeyedLimiterLimitsEachKeyInItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewKeyedLimiter[int](2, time.Minute)
		if actual := [...]bool{limiter.Allow(1), limiter.Allow(1), limiter.Allow(1), limiter.Allow(2)}; actual != [...]bool{true, true, false, true} {
			t.Error("expected two uses of key 1, and key 2 unaffected")
		}
		synctest.Sleep(45 * time.Second)
		if delay := limiter.GetDelay(1); delay != 15*time.Second {
			t.Errorf("delay is %v, expected 15s", delay)
		}
		synctest.Sleep(15 * time.Second)
		if !limiter.Allow(1) {
			t.Error("expected a new window")
		}
	})
}

func TestKeyedLimiterMemoryIsBounded(t *testing.T) {
	limiter := NewKeyedLimiter[int](1, time.Hour)
	const keyCount = 5 * maxKeysPerGeneration
	for key := range keyCount {
		limiter.Allow(key)
	}
	if size := len(limiter.current) + len(limiter.previous); size > 2*maxKeysPerGeneration || limiter.Allow(keyCount-maxKeysPerGeneration) {
		t.Errorf("it holds %d keys, or has dropped a recent one", size)
	}
}
