package pipeline_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
	"sticker-bot/pipeline"
	"sticker-bot/quota"
)

var bare429 = fake.ModelResponse{Status: http.StatusTooManyRequests, Body: `{"error":{"code":429,"message":"Try later.","status":"RESOURCE_EXHAUSTED"}}`}

func TestRequestBacksOffThreeTimesThenUsesFallback(t *testing.T) {
	for name, fault := range map[string]fake.ModelFault{"429": bare429, "503": fake.FaultUnavailable} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				h.Gemini.SetFault(injectAlways(fault))
				assertPackDelivered(t, h, submitPhoto(h, guestID), 70*time.Second)
				requests := h.Gemini.Requests()
				assertEqual(t, "tries", len(requests), 4)
				for i, expected := range []time.Duration{5 * time.Second, 15 * time.Second, 30 * time.Second} {
					if actual := requests[i+1].ReceivedAt.Sub(requests[i].ReceivedAt); actual < expected || actual > expected*12/10 {
						t.Errorf("wait %d was %v, expected %v and up to a fifth more", i+1, actual, expected)
					}
				}
				assertEqual(t, "attempt", getFirstJob(t, h).AttemptNumber(), 1)
				if name == "429" {
					assertEqual(t, "log lines", len(h.FindLogLines("RATE_LIMIT", "provider=gemini", "kind=minute_limit", "retry=2/3", "RESOURCE_EXHAUSTED")), 1)
					assertEqual(t, "summaries", len(h.FindLogLines("STAGE_SUMMARY", "r429=4", "requests=1")), 1)
				}
			}, withFallback, withOneSheet, withOneModel)
		})
	}
}

func TestUnavailableProviderIsOnlyProbedAndAlertsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		disable      func(*fake.Model)
		alertText    string
		requestCount int // in 25 minutes
	}{
		"day":     {func(m *fake.Model) { m.SetLimits(fake.Limits{PerDay: 250, ExternalUsedToday: 250}) }, "250", 1},
		"billing": {func(m *fake.Model) { m.SetFault(injectAlways(fake.FaultOutOfCredit)) }, "💳", 3},
		"key":     {func(m *fake.Model) { m.SetFault(injectAlways(fake.FaultInvalidKey)) }, "GEMINI_API_KEY", 3},
		"model":   {func(m *fake.Model) { m.SetFault(injectAlways(fake.FaultRetiredModel)) }, "GEMINI_IMAGE_MODEL", 3},
	} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				c.disable(h.Gemini)
				for id := range int64(25) {
					assertPackDelivered(t, h, submitPhoto(h, guestID+id), testharness.DefaultModelLatency+2*time.Second)
					synctest.Sleep(50 * time.Second)
				}
				assertEqual(t, "requests to Gemini", len(h.Gemini.Requests()), c.requestCount)
				assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
				assertEqual(t, "alerts with "+c.alertText, len(h.FindAlerts(c.alertText)), 1)
			}, withFallback, withOneSheet, withOneModel)
		})
	}
}

func TestHeldJobsContinueAfterProbeOrResume(t *testing.T) {
	for command, timeout := range map[string]time.Duration{"": 11 * time.Minute, "/resume": 25 * time.Second, "/retry": 25 * time.Second} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			h.Gemini.SetFault(injectAlways(fake.FaultOutOfCredit))
			guests := submitBurst(h, 5)
			synctest.Sleep(61 * time.Minute)
			assertEqual(t, "stage", getStatus(t, h).NewJob.Stage, pipeline.StageHeld)
			assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
			h.Gemini.SetFault(nil)
			if command != "" {
				h.Admin.SendText(command)
			}
			for _, guest := range guests {
				assertPackDelivered(t, h, guest, timeout)
			}
		})
	}
}

func TestDailyQuotaResumesAtPacificMidnight(t *testing.T) {
	for _, hasShortDelay := range []bool{false, true} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			h.Gemini.SetLimits(fake.Limits{PerDay: 250, ExternalUsedToday: 250, ShortDailyRetryDelay: hasShortDelay})
			guest, reset := submitPhoto(h, guestID), quota.NextReset(time.Now())
			synctest.Sleep(time.Hour)
			if until := time.Now().Add(getStatus(t, h).NewJob.TimeLeft); until.Sub(reset).Abs() > 2*time.Minute {
				t.Errorf("held until %v, expected %v", until, reset)
			}
			assertPackDelivered(t, h, guest, time.Until(reset)+time.Minute)
			expectedCount := 1
			if hasShortDelay { // the reset is then not certain, so the route is probed every ten minutes
				expectedCount = int(math.Ceil(reset.Sub(getFirstJob(t, h).AcceptedAt).Minutes() / 10))
			}
			assertEqual(t, "429s", len(h.FindLogLines("RATE_LIMIT", "PerDay")), expectedCount)
		}, withOneSheet, withOneModel)
	}
}

func TestPersistentErrorsAlertOnceAndAgainOnRecovery(t *testing.T) {
	for name, fault := range map[string]fake.ModelFault{"429": bare429, "503": fake.FaultUnavailable} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				h.Gemini.SetFault(injectAlways(fault))
				guests := submitBurst(h, 3)
				synctest.Sleep(time.Minute)
				assertEqual(t, "alerts after a minute", len(h.FindAlerts("")), 0)
				synctest.Sleep(3 * time.Hour)
				if alerts := h.FindAlerts(""); len(alerts) != 1 {
					t.Errorf("alerts %q, expected one", alerts)
				}
				h.Gemini.SetFault(nil)
				for _, guest := range guests {
					assertPackDelivered(t, h, guest, time.Minute)
				}
				synctest.Sleep(time.Minute)
				assertEqual(t, "alerts at the end", len(h.FindAlerts("")), 2)
			})
		})
	}
}

func TestJobFailsAfterQueueStallsForMaxWait(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(injectAlways(fake.FaultOutOfCredit))
		submitPhoto(h, guestID)
		synctest.Sleep(35 * time.Hour)
		h.Restart()
		assertEqual(t, "state", getFirstJob(t, h).State, job.Queued)
		synctest.Sleep(61 * time.Minute)
		assertFirstJobFailed(t, h, job.FailureQueueStalled)
	})
}

func TestFailingJobDoesNotBlockQueue(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(func(request fake.ImageRequest) fake.ModelFault {
			if request.PhotoHash == sha256.Sum256(testharness.NewSelfie(guestID)) {
				return fake.FaultInternalError
			}
			return nil
		})
		submitPhoto(h, guestID)
		for id := range int64(10) {
			synctest.Sleep(7 * time.Minute)
			assertPackDelivered(t, h, submitPhoto(h, guestID+1+id), 2*time.Minute)
		}
	}, "AI_MAX_PARALLEL_IMAGES=2")
}

func TestPhotoSpecificErrorsFailOnlyThatJob(t *testing.T) {
	for name, c := range map[string]struct {
		fault          fake.FaultKind
		reason         job.FailureReason
		gemini, openAI int
	}{
		"refused":     {fake.FaultPhotoRefused, job.FailurePhotoRefused, 2, 1},
		"bad request": {fake.FaultInvalidImage, job.FailureBadRequest, 2, 1},
		"no image":    {fake.FaultNoImage, job.FailureNoImage, 4, 2},
	} {
		t.Run(name, func(t *testing.T) {
			testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
				h.Gemini.SetFault(injectAlways(c.fault))
				h.OpenAI.SetFault(injectAlways(c.fault))
				guest := submitPhoto(h, guestID)
				synctest.Sleep(time.Hour)
				assertFirstJobFailed(t, h, c.reason)
				assertEqual(t, "requests to Gemini", len(h.Gemini.Requests()), c.gemini)
				assertEqual(t, "requests to OpenAI", len(h.OpenAI.Requests()), c.openAI)

				h.OpenAI.SetFault(nil)
				guest.SendPhoto(testharness.NewSelfie(guestID))
				assertPackDelivered(t, h, guest, 4*time.Minute)
			}, withFallback, withOneSheet, "PACKS_PER_GUEST=1")
		})
	}
}

func TestTimeoutsFailJobOnlyWhileOthersAreServed(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(func(request fake.ImageRequest) fake.ModelFault {
			if request.PhotoHash == sha256.Sum256(testharness.NewSelfie(guestID)) {
				return fake.FaultHang
			}
			return nil
		})
		guest := submitPhoto(h, guestID)
		synctest.Sleep(20 * time.Minute)
		assertEqual(t, "state with no other job", getFirstJob(t, h).State, job.Queued)
		for id := range int64(12) {
			assertPackDelivered(t, h, submitPhoto(h, guestID+1+id), time.Minute)
			synctest.Sleep(5 * time.Minute)
		}
		assertFirstJobFailed(t, h, job.FailureTimeout)

		h.Gemini.SetFault(nil)
		guest.SendPhoto(testharness.NewSelfie(guestID))
		assertPackDelivered(t, h, guest, time.Minute)
	}, withOneSheet, "PACKS_PER_GUEST=1")
}

func TestFallbackServesOnlyLongQueue(t *testing.T) {
	for guests, isFallbackUsed := range map[int]bool{12: false, 60: true} {
		testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
			for _, guest := range submitBurst(h, guests) {
				assertPackDelivered(t, h, guest, 2*time.Minute)
			}
			assertEqual(t, fmt.Sprint("fallback used for ", guests), len(h.OpenAI.Requests()) > 0, isFallbackUsed)
			if actual := len(h.Gemini.Requests()); actual < 12 {
				t.Errorf("the primary generated only %d", actual)
			}
		}, withFallback, "GEMINI_RPM=10", withOneSheet)
	}
}

func TestDailyWarningIsRaisedOnceADay(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		date := quota.PacificDate(time.Now())
		submitBurst(h, 18)
		synctest.Sleep(5 * time.Minute)
		h.Restart()
		assertPackDelivered(t, h, submitPhoto(h, guestID), time.Minute)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
		for _, text := range []string{"⚠️ [" + testharness.EventName + "]", date, "14 of 20 (70%)", "/economy", quota.NextReset(time.Now()).Format("15:04")} {
			assertEqual(t, "alerts with "+text, len(h.FindAlerts(text)), 1)
		}
		assertEqual(t, "log lines", len(h.FindLogLines("IMAGE_RPD_WARN", "used=14", "limit=20", date)), 1)

		synctest.Sleep(24 * time.Hour)
		for id := range int64(14) {
			assertPackDelivered(t, h, submitPhoto(h, guestID+1+id), time.Minute)
		}
		assertEqual(t, "alerts after two days", len(h.FindAlerts("14 of 20")), 2)
	}, "IMAGE_RPD_LIMIT=20", withOneSheet)
}

func TestQueueRejectsPhotosAtMaxLength(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Telegram.SetHook("", func(fake.TelegramCall) fake.TelegramFault { return fake.TelegramFault{Delay: time.Hour} })
		attach := func(tx *store.Tx, j job.Job) error {
			return tx.UpdateTelegramJob(t.Context(), j.ID, func(row *store.TelegramJob) { row.BotID = testharness.BotID })
		}
		var err error
		accepted := int64(0)
		for ; accepted < 3000; accepted++ {
			if _, err = h.App.Guests.Submit(t.Context(), guest.Submission{Channel: job.ChannelTelegram, Attach: attach}); err != nil {
				break
			}
		}
		if accepted != pipeline.MaxQueueLength || !errors.Is(err, job.RejectedQueueFull) {
			t.Errorf("%d accepted, then %v", accepted, err)
		}
	}, "EVENT_MAX_PACKS=5000")
}

func TestWriteErrorDelaysPackAndAlertsOnce(t *testing.T) {
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		guest := submitPhoto(h, guestID)
		synctest.Sleep(5 * time.Second)
		obstacle := filepath.Join(h.DataDirectory, "jobs", "1", "1.sheet.part")
		if err := os.Mkdir(obstacle, 0o700); err != nil {
			t.Fatal(err)
		}
		synctest.Sleep(10 * time.Minute)
		assertEqual(t, "alerts", len(h.FindAlerts("")), 1)
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		assertPackDelivered(t, h, guest, 15*time.Second)
		assertEqual(t, "requests", len(h.Gemini.Requests()), 2)
	})
}
