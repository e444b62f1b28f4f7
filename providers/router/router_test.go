package router

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/job"
	"sticker-bot/internal/panics"
	"sticker-bot/providers"
)

func TestRetryWaitsFiveFifteenThirtyThenFallsBack(t *testing.T) {
	for _, failure := range []response{bare429, unavailable} {
		runWithRoutes(t, []job.Route{firstModel, fallback}, func(e *environment) {
			e.failRoutes(failure, firstModel)
			c := e.startCall(1)
			e.assertSheets(70*time.Second, c)
			assertEqual(t, "result", c.result, Result{Route: fallback})
			requests := e.listRequests(firstModel)
			assertEqual(t, "requests", len(requests), 4)
			for i, expected := range []time.Duration{5 * time.Second, 15 * time.Second, 30 * time.Second} {
				assertBetween(t, "delay", requests[i+1].at.Sub(requests[i].at), expected, expected*12/10)
			}
			if failure == bare429 {
				assertEqual(t, "log lines", strings.Count(e.log.String(), "RATE_LIMIT provider=gemini kind=minute_limit model=first"), 4)
				assertEqual(t, "second retries", strings.Count(e.log.String(), `retry=2/3 quota="" status=RESOURCE_EXHAUSTED`), 1)
			} else {
				assertEqual(t, "log lines", strings.Count(e.log.String(), `"provider failed"`), 4)
			}
		})
	}
}

func TestRetryAfterIsObeyedUpToOneMinute(t *testing.T) {
	for retryAfter, expected := range map[time.Duration]time.Duration{2 * time.Second: 2 * time.Second, time.Hour: time.Minute} {
		runWithRoutes(t, allRoutes[:1], func(e *environment) {
			e.respondAlways(response{err: &job.ProviderError{Kind: job.ErrorRateLimit, StatusCode: 429, RetryAfter: retryAfter}})
			c := e.startCall(1)
			e.respondAlways(success)
			e.assertSheets(2*time.Minute, c)
			requests := e.listRequests(firstModel)
			assertBetween(t, "delay", requests[1].at.Sub(requests[0].at), expected, expected+maxJitter)
			assertBetween(t, "recorded delay", e.records[0].RateLimitDelay, expected, expected+maxJitter)
			assertEqual(t, "learned rate", e.router.ListRouteStatuses()[0].RequestsPerMinute, 0)
		})
	}
}

func TestRateLimitMovesRequestToSecondModelAtOnce(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.failRoutes(bare429, firstModel)
		c := e.startCall(1)
		e.assertSheets(testLatency+time.Millisecond, c)
		assertEqual(t, "route", c.result.Route, secondModel)
	})
}

func TestSpendLimitIsSharedByProvidersRoutes(t *testing.T) {
	runWithRoutes(t, allRoutes[:2], func(e *environment) {
		e.assertSheets(time.Minute, e.startCalls(20)...)
		e.respondAlways(response{err: &job.ProviderError{Kind: job.ErrorRateLimit, StatusCode: 429, LimitType: job.LimitSpend}})
		e.startCalls(30)
		synctest.Sleep(2 * time.Minute)
		assertBetween(t, "rejected requests", len(e.listRequests(allRoutes...))-20, 1, 10)
		for _, status := range e.router.ListRouteStatuses() {
			assertEqual(t, "health", status.Health, HealthRateLimited)
			assertEqual(t, "requests a minute", status.RequestsPerMinute, 2)
		}
	})
}

func TestFallbackTakesPartOfLongQueueOnly(t *testing.T) {
	for guestCount, isUsed := range map[int]bool{12: false, 60: true} {
		runWithRoutes(t, []job.Route{firstModel, fallback}, func(e *environment) {
			e.assertSheets(2*time.Minute, e.startCalls(guestCount)...)
			assertEqual(t, fmt.Sprint("fallback used for ", guestCount), len(e.listRequests(fallback)) > 0, isUsed)
			assertBetween(t, "requests to the primary", len(e.listRequests(firstModel)), 12, 20)
		}, limitRate(10))
	}
}

func TestRequestWaitsForAllowedProvider(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.failRoutes(noCredit, firstModel, secondModel)
		restricted := e.startCall(1, func(r *Request) { r.AllowedProviders = job.NewProviderSet(job.Gemini) })
		e.assertSheets(time.Minute, e.startCall(2))
		synctest.Sleep(time.Hour)
		queue := e.router.EstimateQueue(0)
		assertEqual(t, "queue is stalled", queue.IsStalled, false)
		assertEqual(t, "estimate", queue.Jobs[1], JobEstimate{IsStalled: true})
		assertEqual(t, "requests to the fallback", len(e.listRequests(fallback)), 1)
		e.router.SetAllowedProviders(1, e.router.ListProviders())
		e.assertSheets(testLatency+time.Second, restricted)
	})
}

func TestQueueServesPriorityThenJobID(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		var calls []*pendingCall
		for _, id := range []job.ID{9, 4, 2, 5, 3} {
			calls = append(calls, e.startCall(id))
		}
		e.router.SetPriority(5, 1)
		e.assertSheets(time.Minute, calls...)
		var order []job.ID
		for _, request := range e.listRequests(firstModel) {
			order = append(order, request.jobID)
		}
		if expected := []job.ID{9, 5, 2, 3, 4}; !slices.Equal(order, expected) {
			t.Errorf("order %v, expected %v", order, expected)
		}
	}, limitParallel(1))
}

func TestAutoConcurrencyRisesAfterFirstUsableSheet(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.startCalls(200)
		synctest.Sleep(5 * time.Second)
		assertEqual(t, "in flight", e.router.ListRouteStatuses()[0].InFlightCount, maxUnprovenRequests)
		e.router.RecordSheetResult(firstModel, 1, true)
		synctest.Sleep(4 * time.Second)
		assertEqual(t, "in flight", e.router.ListRouteStatuses()[0].InFlightCount, 200)
	})
}

func TestMaxActiveJobsCountsJobsNotSheets(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		calls := append(e.startCalls(3), e.startCalls(3)...)
		assertEqual(t, "requests", len(e.listRequests(firstModel)), 4)
		e.assertSheets(2*testLatency+time.Second, calls...)
	}, func(o *Options) { o.MaxActiveJobs = 2 })
}

func TestDeclinedPhotoIsTriedOnceMoreThenOnOtherProvider(t *testing.T) {
	for _, failure := range []response{refused, noImage, badRequest} {
		runWithRoutes(t, allRoutes, func(e *environment) {
			e.respondAlways(failure)
			c := e.startCall(1)
			e.waitForCalls(time.Minute, c)
			assertEqual[error](t, "error", c.err, failure.err)
			assertEqual(t, "requests to the primary", len(e.listRequests(firstModel, secondModel)), 2)
			assertEqual(t, "requests to the fallback", len(e.listRequests(fallback)), 1)
			assertEqual(t, "health", e.router.ListRouteStatuses()[0].Health, HealthOK)
		})
	}
}

func TestOptionalRequestEndsAtFirstError(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.respondAlways(hang)
		c := e.startCall(1, func(r *Request) { r.IsOptional = true })
		e.waitForCalls(time.Hour, c)
		assertEqual[error](t, "error", c.err, hang.err)
		assertEqual(t, "requests", len(e.listRequests(allRoutes...)), 1)
		assertEqual(t, "marked optional", e.records[0].IsOptional, true)
	})
}

func TestLocalErrorsEndCallWithoutRequest(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.isRefused = func(record job.RequestRecord) bool { return record.JobID == 1 }
		for expected, c := range map[error]*pendingCall{
			job.ErrBudgetExhausted: e.startCall(1),
			fs.ErrNotExist:         e.startCall(2, func(r *Request) { r.LoadPhoto = func() ([]byte, error) { return nil, fs.ErrNotExist } }),
			panics.ErrRecovered:    e.startCall(3, func(r *Request) { r.LoadPhoto = nil }),
		} {
			e.waitForCalls(time.Second, c)
			assertEqual(t, "error", c.err, expected)
		}
		assertEqual(t, "requests", len(e.listRequests(allRoutes...)), 0)
		e.assertSheets(time.Minute, e.startCall(4))
	}, limitParallel(1))
}

func TestCancelEndsWaitingCallAndLetsRequestFinish(t *testing.T) {
	for latency, expected := range map[time.Duration]error{testLatency: nil, time.Minute: context.Canceled} {
		runWithRoutes(t, allRoutes[:1], func(e *environment) {
			e.respondAlways(response{latency: latency})
			inFlight, waiting := e.startCall(1), e.startCall(2)
			waiting.cancel()
			inFlight.cancel()
			e.waitForCalls(time.Millisecond, waiting)
			e.waitForCalls(ShutdownGracePeriod+time.Millisecond, inFlight)
			assertEqual(t, "error of the waiting call", waiting.err, context.Canceled)
			assertEqual(t, "error of the call in flight", inFlight.err, expected)
			assertEqual(t, "cost", e.sumCost(), testPrice)
		}, limitParallel(1))
	}
}

func TestSlowRequestIsHedgedOnceAndBothAreCharged(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.assertSheets(time.Minute, e.startCall(1))
		e.respondAlways(hang)
		c := e.startCall(2)
		e.respondAlways(success)
		e.assertSheets((minHedgeFactor+1)*testLatency+time.Second, c)
		assertEqual(t, "cost", e.sumCost(), 3*testPrice)
		assertEqual(t, "lost requests", slices.ContainsFunc(e.records, func(r job.RequestRecord) bool { return r.ErrorKind == job.ErrorCanceled }), true)
		assertEqual(t, "optional requests", len(slices.DeleteFunc(e.records, func(r job.RequestRecord) bool { return !r.IsOptional })), 1)

		e.respondAlways(hang)
		e.startCall(3)
		synctest.Sleep(hang.latency - time.Second)
		assertEqual(t, "requests", len(e.listRequests(firstModel)), 5)
	})
}

func TestHedgeNeedsSpareBudgetAndCapacity(t *testing.T) {
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.isRefused = func(record job.RequestRecord) bool { return record.IsOptional }
		e.respondAlways(response{latency: 2 * time.Minute})
		e.assertSheets(3*time.Minute, e.startCall(1))
		assertEqual(t, "requests", len(e.listRequests(firstModel)), 1)
	})
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.respondAlways(response{latency: 110 * time.Second})
		e.assertSheets(time.Hour, e.startCalls(4)...)
		assertEqual(t, "requests", len(e.listRequests(firstModel)), 4)
	}, limitRate(1))
}

func TestReviewPrefersGeneratingProviderAndAlertsOnce(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		isReviewedByGemini := func(generatedBy job.Route, allowed job.ProviderSet) bool {
			result, _ := e.router.ReviewStickers(t.Context(), generatedBy, allowed, providers.ReviewRequest{})
			return result.IsSamePerson
		}
		assertEqual(t, "own provider", isReviewedByGemini(fallback, e.router.ListProviders()), false)
		assertEqual(t, "allowed provider", isReviewedByGemini(fallback, job.NewProviderSet(job.Gemini)), true)
		if _, err := e.router.ReviewStickers(t.Context(), fallback, 0, providers.ReviewRequest{}); err == nil {
			t.Error("a review went to a provider that was not allowed")
		}
		e.reviewError = errors.New("rejected")
		for range 3 * maxReviewFailures {
			isReviewedByGemini(secondModel, e.router.ListProviders())
		}
		e.assertAlerts(alert.ReviewFailing)
	})
}

func TestLayoutIsTwoSheetsOnlyWhenIdle(t *testing.T) {
	for interval, expected := range map[time.Duration]job.Layout{time.Minute: job.TwoSheets, 15 * time.Second: job.OneSheet, time.Second: job.OneSheet} {
		runWithRoutes(t, allRoutes[:1], func(e *environment) {
			for range 10 {
				synctest.Sleep(interval)
				e.router.RecordArrival()
			}
			assertEqual(t, fmt.Sprint("layout at one guest in ", interval), e.router.ChooseLayout(e.router.ListProviders()), expected)
		})
	}
	runWithRoutes(t, allRoutes[:1], func(e *environment) {
		e.startCalls(2)
		assertEqual(t, "spare requests", e.router.CountSpareRequests(e.router.ListProviders()), 1)
		assertEqual(t, "layout with one permit left", e.router.ChooseLayout(e.router.ListProviders()), job.OneSheet)
	}, limitRate(3))
}

func TestEstimateMatchesResponseTimes(t *testing.T) {
	for _, routes := range [][]job.Route{allRoutes[:1], allRoutes[:2], allRoutes} {
		runWithRoutes(t, routes, func(e *environment) {
			e.router.routes[len(routes)-1].latencies.add(testLatency)
			e.router.routes[0].latencies.add(testLatency)
			e.router.routes[len(routes)/2].latencies.add(testLatency)
			calls := e.startCalls(50)
			synctest.Sleep(2 * time.Second)
			queue := e.router.EstimateQueue(1)
			for _, request := range e.listRequests(allRoutes...) {
				assertEqual(t, "in flight", queue.Jobs[request.jobID].IsInFlight, true)
			}
			if !slices.Contains(routes, fallback) { // a longer queue would move more of the others to the fallback
				calls, queue.Jobs[51] = append(calls, e.startCall(51)), queue.FutureJobs[0]
			}
			e.assertSheets(time.Hour, calls...)
			for _, request := range e.listRequests(allRoutes...) {
				estimate, respondedAt := queue.Jobs[request.jobID], request.at.Add(testLatency)
				if respondedAt.Sub(estimate.ExpectedAt).Abs() > time.Second || respondedAt.After(estimate.LatestAt) {
					t.Errorf("%d routes, job %d: response at %v, estimate %+v", len(routes), request.jobID, respondedAt, estimate)
				}
			}
		}, limitRate(10))
	}
}

func BenchmarkDispatch(b *testing.B) {
	for _, waitingCount := range []int{20, 2000} {
		b.Run(fmt.Sprint(waitingCount, " waiting"), func(b *testing.B) {
			e := &environment{}
			r, err := New(b.Context(), Options{Ledger: e, Routes: []RouteConfig{{Provider: stubProvider{e, firstModel}}, {Provider: stubProvider{e, secondModel}}}})
			if err != nil {
				b.Fatal(err)
			}
			r.mutex.Lock()
			for id := range job.ID(waitingCount) { // the worst case: routes are free, and every job is backing off
				state := &jobState{retryAt: time.Now().Add(time.Hour)}
				r.enqueueCall(&call{JobID: id, AllowedProviders: r.ListProviders(), state: state, retries: make([]retryState, 2)})
			}
			for b.Loop() {
				r.dispatchCalls()
			}
			r.dispatchTimer.Stop()
		})
	}
}
