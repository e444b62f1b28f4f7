package pipeline_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

// shortDelay429 names the per-minute quota and not its value.
var shortDelay429 = fake.ModelResponse{Status: http.StatusTooManyRequests, Body: `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Slow down.",
	"details":[{"violations":[{"quotaId":"GenerateRequestsPerMinutePerProjectPerModel"}]},{"retryDelay":"2s"}]}}`}

func TestIsolated429DelaysOnlyItsRequestAndSetsNoLimit(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		for id := range int64(8) {
			if id%3 == 0 {
				h.Gemini.SetFault(injectOnce(shortDelay429))
			}
			set := assertPackDelivered(t, h, submitPhoto(h, guestID+id), testharness.DefaultModelLatency+4*time.Second)
			assertEqual(t, "stickers", len(set.Stickers), 18)
			synctest.Sleep(15 * time.Second)
		}
		assertEqual(t, "learned limit", getStatus(t, h).Routes[0].RequestsPerMinute, 0)
	})
}
