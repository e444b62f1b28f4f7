package guest_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

const guestID job.GuestID = 100

// submitForm submits a stub photo through the web channel, with the code and consent.
func submitForm(t *testing.T, h *testharness.Harness, id job.GuestID, code, idempotencyKey string) (job.Job, error) {
	t.Helper()
	return h.App.Guests.Submit(t.Context(), guest.Submission{
		Channel: job.ChannelWeb, GuestID: id, IdempotencyKey: idempotencyKey, UploadPath: h.WriteUpload(int64(id)),
		Code: code, ConsentedProviders: h.App.Pipeline.ListProviders(),
	})
}

// makePack submits a photo and returns its job after delivery.
func makePack(t *testing.T, h *testharness.Harness) job.Job {
	t.Helper()
	j, err := submitForm(t, h, guestID, testharness.EventCode, "")
	assertError(t, "submission", err, nil)
	synctest.Sleep(time.Minute)
	return j
}

func assertError(t *testing.T, name string, actual, expected error) {
	t.Helper()
	if !errors.Is(actual, expected) {
		t.Errorf("%s returned %v, expected %v", name, actual, expected)
	}
}

// countSuccesses calls try concurrently with the indexes below 30, and counts the nil results.
func countSuccesses(try func(index int) error) int64 {
	var count atomic.Int64
	var callers sync.WaitGroup
	for index := range 30 {
		callers.Go(func() {
			if try(index) == nil {
				count.Add(1)
			}
		})
	}
	callers.Wait()
	return count.Load()
}

func TestConcurrentSubmissionsRespectEveryLimit(t *testing.T) {
	for name, test := range map[string]struct {
		getGuestID    func(index int) job.GuestID
		key           string
		expectedCount int64
	}{
		"one guest":           {func(int) job.GuestID { return guestID }, "", 1},
		"one idempotency key": {func(index int) job.GuestID { return job.GuestID(index + 1) }, "key", 1},
		"the event's cap":     {func(index int) job.GuestID { return job.GuestID(index + 1) }, "", 10},
	} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			if count := countSuccesses(func(index int) error {
				_, err := submitForm(t, h, test.getGuestID(index), testharness.EventCode, test.key)
				return err
			}); count != test.expectedCount {
				t.Errorf("%s: %d photos accepted, expected %d", name, count, test.expectedCount)
			}
		}, "EVENT_MAX_PACKS=10")
	}
}

func TestConcurrentClaimsHaveOneWinner(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		j, err := h.App.Guests.Submit(t.Context(), guest.Submission{Channel: job.ChannelWeb, UploadPath: h.WriteUpload(1)})
		assertError(t, "booth submission", err, nil)
		if count := countSuccesses(func(index int) error {
			_, err := h.App.Guests.ClaimByPageToken(t.Context(), j.PageToken, job.Recipient{Channel: job.ChannelWeb, GuestID: job.GuestID(index + 1)})
			return err
		}); count != 1 {
			t.Errorf("%d claims succeeded, expected 1", count)
		}
	})
}

func TestSubmitRequiresCodeAndConsent(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		submission := guest.Submission{Channel: job.ChannelWeb, GuestID: guestID}
		for code, expected := range map[string]error{"": job.RejectedNotAdmitted, "wrong": job.RejectedUnknownCode, testharness.EventCode: job.RejectedNoConsent} {
			submission.Code = code
			_, err := h.App.Guests.Submit(t.Context(), submission)
			assertError(t, fmt.Sprintf("code %q", code), err, expected)
		}
	})
}

func TestEventClosesExactlyAtItsEnd(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		_, err := h.App.Pipeline.UpdateEvent(t.Context(), 1, func(e *event.Event) error { e.EndsAt = time.Now().Add(time.Minute); return nil })
		assertError(t, "UpdateEvent", err, nil)
		synctest.Sleep(time.Minute - time.Millisecond)
		assertError(t, "admission before the end", h.App.Guests.CheckAdmission(t.Context(), guestID, false), nil)
		synctest.Sleep(time.Millisecond)
		assertError(t, "admission at the end", h.App.Guests.CheckAdmission(t.Context(), guestID, false), job.RejectedEventEnded)
	})
}

func TestBlockOutlivesDeletionAndNewCode(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		j := makePack(t, h)
		assertError(t, "SetBlocked", h.App.Guests.SetBlocked(t.Context(), j.ID, true), nil)
		_, err := h.App.Guests.DeleteGuest(t.Context(), guestID, nil)
		assertError(t, "DeleteGuest", err, nil)
		h.Restart("EVENT_CODE=another")
		_, err = submitForm(t, h, guestID, "another", "")
		assertError(t, "submission while blocked", err, job.RejectedBlocked)
		assertError(t, "SetBlocked", h.App.Guests.SetBlocked(t.Context(), j.ID, false), nil)
		_, err = submitForm(t, h, guestID, "another", "")
		assertError(t, "submission after unblocking", err, nil)
	})
}

func TestLikenessRejectionRefundsOnceAndDeletionNever(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		assertError(t, "first rejection", h.App.Guests.RejectLikeness(t.Context(), makePack(t, h).ID), nil)
		second := makePack(t, h)
		assertError(t, "second rejection", h.App.Guests.RejectLikeness(t.Context(), second.ID), job.RejectedAllowanceUsed)
		assertError(t, "DeletePack", h.App.Guests.DeletePack(t.Context(), second.ID), nil)
		assertError(t, "admission", h.App.Guests.CheckAdmission(t.Context(), guestID, false), job.RejectedAllowanceUsed)
		assertError(t, "GrantExtraPack", h.App.Guests.GrantExtraPack(t.Context(), second.ID), nil)
		assertError(t, "admission with an extra pack", h.App.Guests.CheckAdmission(t.Context(), guestID, false), nil)
	}, "PACKS_PER_GUEST=1")
}

func TestDeletingLastPackDeletesConsentDespiteEarlierUnusablePhoto(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fake.FaultPhotoRefused })
		makePack(t, h)
		h.Gemini.SetFault(nil)
		first, second := makePack(t, h), makePack(t, h)
		for _, j := range []job.Job{first, second} {
			assertError(t, "deletion", h.App.Guests.DeleteOwnPack(t.Context(), j.ID), nil)
			status, err := h.App.Guests.GetStatus(t.Context(), guestID)
			if expected := j.ID == first.ID; err != nil || status.HasConsent != expected || status.IsAdmitted != expected {
				t.Errorf("after deleting job %d, HasConsent is %v and IsAdmitted %v (%v), expected %v", j.ID, status.HasConsent, status.IsAdmitted, err, expected)
			}
		}
	}, "PACKS_PER_GUEST=2")
}
