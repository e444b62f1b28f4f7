package router

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

func TestDeniedProviderIsProbedEveryTenMinutesWithOneAlert(t *testing.T) {
	for kind, c := range map[alert.Kind]struct {
		denial       response
		health       Health
		requestCount int // in 25 minutes, to two models
	}{
		alert.Billing:            {noCredit, HealthBillingError, 3},
		alert.AccessDenied:       {invalidKey, HealthAccessDenied, 6},
		alert.DailyQuotaExceeded: {dailyQuota, HealthDailyQuotaExceeded, 6},
	} {
		runWithRoutes(t, allRoutes, func(e *environment) {
			e.failRoutes(c.denial, firstModel, secondModel)
			for id := range job.ID(25) {
				e.assertSheets(testLatency+time.Second, e.startCall(id+1))
				synctest.Sleep(50 * time.Second)
			}
			assertEqual(t, "requests", len(e.listRequests(firstModel, secondModel)), c.requestCount)
			assertEqual(t, "health", e.router.ListRouteStatuses()[1].Health, c.health)
			raised := e.assertAlerts(kind)[0]
			assertEqual(t, "fallback", raised.FallbackModel, fallback.Model)
			assertEqual(t, "setting", raised.SettingName, c.denial.err.SettingName)

			e.respondAlways(success)
			synctest.Sleep(denialProbeInterval)
			e.assertSheets(time.Minute, e.startCalls(3)...)
			e.assertAlerts(kind, alert.Recovered)
		})
	}
}

func TestAlertNamesFallbackOnlyIfItGenerates(t *testing.T) {
	runWithRoutes(t, []job.Route{firstModel, fallback}, func(e *environment) {
		e.setResponder(func(request sentRequest) response {
			return map[job.Route]response{firstModel: noCredit, fallback: unavailable}[request.route]
		})
		e.startCall(1)
		assertEqual(t, "fallback", e.assertAlerts(alert.Billing)[0].FallbackProvider, "")
	})
}

func TestStalledQueueResumesByItselfOrOnProbeRoutes(t *testing.T) {
	for isProbed, timeout := range map[bool]time.Duration{false: 11 * time.Minute, true: 15 * time.Second} {
		runWithRoutes(t, allRoutes[:2], func(e *environment) {
			e.respondAlways(noCredit)
			calls := e.startCalls(5)
			synctest.Sleep(61 * time.Minute)
			assertEqual(t, "stalled", e.router.EstimateQueue(0).IsStalled, true)
			assertEqual(t, "all unavailable", e.assertAlerts(alert.Billing)[0].AllRoutesUnavailable, true)
			assertEqual(t, "requests", len(e.listRequests(allRoutes...)), 7)
			if e.respondAlways(success); isProbed {
				e.router.ProbeRoutes()
			}
			e.assertSheets(timeout, calls...)
			e.assertAlerts(alert.Billing, alert.Recovered)
		})
	}
}

func TestDailyQuotaResumesAtReset(t *testing.T) {
	for _, hasLongDelay := range []bool{false, true} {
		runWithRoutes(t, allRoutes[:1], func(e *environment) {
			resetAt := quota.NextReset(time.Now())
			e.setResponder(func(request sentRequest) response {
				denial := *dailyQuota.err
				if hasLongDelay {
					denial.RetryAfter = resetAt.Sub(request.at)
				}
				if request.at.Before(resetAt) {
					return response{err: &denial}
				}
				return success
			})
			c := e.startCall(1)
			synctest.Sleep(55 * time.Minute)
			assertEqual(t, "requests", len(e.listRequests(firstModel)), map[bool]int{false: 6, true: 1}[hasLongDelay])
			estimate, raised := e.router.EstimateQueue(0).Jobs[1], e.assertAlerts(alert.DailyQuotaExceeded)[0]
			assertEqual(t, "stalled", estimate.IsStalled, true)
			assertBetween(t, "estimate after the reset", estimate.ExpectedAt.Sub(resetAt), 0, time.Minute)
			assertBetween(t, "alert's time after the reset", raised.Until.Sub(resetAt), 0, 3*time.Second)
			assertEqual(t, "quota is shared", raised.IsQuotaShared, true)
			e.assertSheets(time.Until(resetAt)+testLatency+2*time.Second, c)
		})
	}
}

func TestLastingFailureHasOneAlertAndOneRecovery(t *testing.T) {
	for kind, failure := range map[alert.Kind]response{alert.RateLimited: bare429, alert.Outage: unavailable} {
		for _, routes := range [][]job.Route{allRoutes[:1], allRoutes[:2]} {
			runWithRoutes(t, routes, func(e *environment) {
				e.respondAlways(failure)
				calls := e.startCalls(3)
				synctest.Sleep(time.Minute)
				e.assertAlerts()
				synctest.Sleep(3 * time.Hour)
				e.assertAlerts(kind)
				probed := routes
				if failure == bare429 { // a 429 does not count toward the daily quota, so each route has its own probes
					probed = routes[:1]
				}
				assertBetween(t, "requests in three hours", len(e.listRequests(probed...)), 100, 450)
				e.respondAlways(success)
				e.assertSheets(time.Minute, calls...)
				e.assertAlerts(kind, alert.Recovered)
				assertEqual(t, "status", e.router.ListRouteStatuses()[0].Alert, alert.Alert{})
			})
		}
	}
}

func TestOutageClearsWithEmptyQueue(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.respondAlways(unavailable)
		c := e.startCall(1)
		synctest.Sleep(5 * time.Minute)
		assertEqual(t, "health", e.router.ListRouteStatuses()[0].Health, HealthOutage)
		c.cancel()
		synctest.Sleep(time.Minute)
		assertEqual(t, "stalled", e.router.EstimateQueue(0).IsStalled, false)
		assertEqual(t, "health", e.router.ListRouteStatuses()[0].Health, HealthOK)
	})
}

func TestScatteredErrorsAreDegradationNotOutage(t *testing.T) {
	for errorRate, expected := range map[float64][]alert.Kind{0.05: nil, 0.5: {alert.Degraded}} {
		for _, failure := range []response{bare429, unavailable} {
			runWithRoutes(t, allRoutes[:1], func(e *environment) {
				random := rand.New(rand.NewPCG(1, 2))
				e.setResponder(func(sentRequest) response {
					if random.Float64() < errorRate {
						return failure
					}
					return success
				})
				for id := range job.ID(200) {
					e.startCall(id + 1)
					synctest.Sleep(2 * time.Second)
					assertEqual(t, "stalled", e.router.EstimateQueue(0).IsStalled, false)
				}
				e.assertAlerts(expected...)
			})
		}
	}
}

func TestOutageInWhichRequestsHangLosesNothing(t *testing.T) {
	for _, outage := range []time.Duration{7 * time.Minute, 3 * time.Hour} {
		runWithRoutes(t, allRoutes[:2], func(e *environment) {
			e.assertSheets(time.Minute, e.startCall(9))
			e.respondAlways(hang)
			calls := append(e.startCalls(4), e.startCalls(4)...)
			synctest.Sleep(outage)
			assertBetween(t, "cost", e.sumCost(), 0, job.FromDollars(4))
			e.respondAlways(success)
			e.assertSheets(min(outage, maxBackoff)+hang.latency, calls...)
		})
	}
}

func TestPhotoThatTimesOutFailsWhileRouteServesOthers(t *testing.T) {
	for _, failure := range []response{dropped, hang, unavailable} {
		runWithRoutes(t, allRoutes[:2], func(e *environment) {
			e.setResponder(func(request sentRequest) response {
				if request.jobID == 1 {
					return failure
				}
				return success
			})
			failing := e.startCall(1)
			for id := range job.ID(10) {
				synctest.Sleep(7 * time.Minute)
				e.assertSheets(time.Minute, e.startCall(id+2))
			}
			if assertEqual(t, "ended", failing.isDone(), failure.err.IsOutcomeUnknown); failing.isDone() {
				assertEqual[error](t, "error", failing.err, failure.err)
				assertBetween(t, "timeouts", failing.result.TimeoutCount, 4, 5)
			}
		}, limitParallel(2))
	}
}

func TestDroppedConnectionsCostUnderFourDollarsInTwelveHours(t *testing.T) {
	for routeCount := range len(allRoutes) {
		runWithRoutes(t, allRoutes[:routeCount+1], func(e *environment) {
			e.respondAlways(dropped)
			calls := []*pendingCall{e.startCall(1), e.startCall(1)}
			synctest.Sleep(12 * time.Hour)
			assertBetween(t, "cost", e.sumCost(), testPrice, job.FromDollars(3.6))
			e.respondAlways(success)
			e.assertSheets(maxBackoff+2*time.Minute, calls...)
		})
	}
}

func TestUnusableSheetsOpenCircuitAndCostLittle(t *testing.T) {
	runWithRoutes(t, allRoutes[:2], func(e *environment) {
		isUsable, attemptCount, packCount := false, 0, 0
		for id := range job.ID(10) {
			e.calls.Go(func() {
				for isDone := false; !isDone && e.t.Context().Err() == nil; {
					result, err := e.router.GenerateSheet(e.t.Context(), Request{
						JobID: id + 1, GuestKey: job.GuestID(id + 1), AllowedProviders: e.router.ListProviders(),
						LoadPhoto: func() ([]byte, error) { return nil, nil }, ReceiveImage: func(job.Route, []byte) {},
					})
					e.runLocked(func() { isDone = isUsable && err == nil })
					isRouteFault := e.router.RecordSheetResult(result.Route, job.GuestID(id+1), isDone)
					e.runLocked(func() {
						if isDone {
							packCount++
						} else if !isRouteFault {
							attemptCount++
						}
					})
				}
			})
		}
		synctest.Sleep(36 * time.Hour)
		assertBetween(t, "cost", e.sumCost(), testPrice, job.FromDollars(3))
		assertEqual(t, "attempts used", attemptCount, minAffectedGuests-1)
		assertEqual(t, "health", e.router.ListRouteStatuses()[1].Health, HealthUnusableOutput)
		assertEqual(t, "style suspected", e.assertAlerts(alert.UnusableOutput)[0].IsStyleSuspected, true)
		e.runLocked(func() { isUsable = true })
		e.router.ProbeRoutes()
		synctest.Sleep(time.Minute)
		assertEqual(t, "packs", packCount, 10)
		e.assertAlerts(alert.UnusableOutput, alert.Recovered)
	})
}

func TestSameErrorForSeveralGuestsHoldsTheRest(t *testing.T) {
	for _, failure := range []response{badRequest, noImage} {
		runWithRoutes(t, allRoutes[:1], func(e *environment) {
			e.setResponder(func(request sentRequest) response {
				withID := *failure.err
				withID.Detail += fmt.Sprintf(" (request id: %d)", request.jobID)
				return response{&withID, failure.latency}
			})
			var calls []*pendingCall
			for id := range job.ID(8) {
				calls = append(calls, e.startCall(id+1))
				synctest.Sleep(time.Minute)
			}
			held := slices.DeleteFunc(calls, (*pendingCall).isDone)
			assertEqual(t, "held calls", len(held), 8-(minAffectedGuests-1))
			assertEqual(t, "setting", e.assertAlerts(alert.UnusableOutput)[0].SettingName, failure.err.SettingName)
			e.respondAlways(success)
			e.router.ProbeRoutes()
			synctest.Sleep(testLatency + time.Second)
			e.router.RecordSheetResult(firstModel, 3, true)
			e.assertSheets(time.Minute, held...)
		})
	}
}

func TestRefusalsAndOneGuestsSheetsLeaveCircuitClosed(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.respondAlways(refused)
		e.waitForCalls(time.Minute, e.startCalls(6)...)
		for range 6 {
			assertEqual(t, "route's fault", e.router.RecordSheetResult(firstModel, 1, false), false)
		}
		assertEqual(t, "health", e.router.ListRouteStatuses()[0].Health, HealthOK)
	})
}

func TestScatteredUnusableSheetsLeaveCircuitClosed(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		for guest := range job.GuestID(100) { // runs of one, then of three
			isUsable := guest < 20 && guest%2 == 0 || guest%4 == 0
			assertEqual(t, "route's fault", e.router.RecordSheetResult(firstModel, guest, isUsable), false)
		}
		for guest := range job.GuestID(3 * minAffectedGuests) {
			e.router.RecordSheetResult(firstModel, guest, false)
		}
		assertEqual(t, "health", e.router.ListRouteStatuses()[0].Health, HealthUnusableOutput)
	})
}
