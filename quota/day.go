// Package quota holds the limiters: a route's request rate (RateLimiter), an event's budget and a
// provider's daily count (Ledger), and uses per key (KeyedLimiter).
package quota

import "time"

var pacificZone = func() *time.Location {
	zone, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		panic(err) // package event embeds the time zone database
	}
	return zone
}()

// PacificDate returns the quota day of t, as YYYY-MM-DD.
func PacificDate(t time.Time) string { return t.In(pacificZone).Format(time.DateOnly) }

// NextReset returns the first Pacific midnight after t, in t's zone.
func NextReset(t time.Time) time.Time {
	year, month, day := t.In(pacificZone).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, pacificZone).In(t.Location())
}
