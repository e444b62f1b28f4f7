package router

import (
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/job"
)

func TestQueueUsesFallbackWhilePrimaryRejectsEveryRequest(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.failRoutes(bare429, firstModel, secondModel)
		e.assertSheets(maxFailingDuration+testLatency+time.Second, e.startCalls(30)...)
		e.assertSheets(testLatency+time.Second, e.startCall(31))

		e.respondAlways(success)
		synctest.Sleep(time.Minute)
		recovered := e.startCall(32)
		e.assertSheets(testLatency+time.Second, recovered)
		assertEqual(t, "route after recovery", recovered.result.Route, firstModel)
	})
}

func TestRequestThatTimedOutPrefersFallbackToProbing(t *testing.T) {
	runWithRoutes(t, allRoutes, func(e *environment) {
		e.failRoutes(hang, firstModel, secondModel)
		e.assertSheets(2*hang.latency+time.Minute, e.startCalls(100)...)
	})
}

func TestNewRequestsAvoidRouteOnWhichRequestsHang(t *testing.T) {
	runWithRoutes(t, allRoutes[:2], func(e *environment) {
		e.assertSheets(time.Minute, e.startCalls(20)...)
		e.failRoutes(hang, firstModel)
		var calls []*pendingCall
		for id := range job.ID(40) {
			calls = append(calls, e.startCall(100+id))
			synctest.Sleep(2 * time.Second)
		}
		e.assertSheets(testLatency, calls[25:]...)
		e.assertSheets(hang.latency, calls...)
	})
}
