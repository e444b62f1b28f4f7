package quota

import (
	"testing"
	"time"
)

func TestPacificDayFollowsDaylightSavingTime(t *testing.T) {
	for _, test := range []struct{ now, expectedDate, expectedReset string }{
		{"2027-01-04T07:59:59Z", "2027-01-03", "2027-01-04T08:00:00Z"},
		{"2027-01-04T08:00:00Z", "2027-01-04", "2027-01-05T08:00:00Z"},
		{"2027-03-14T08:00:00Z", "2027-03-14", "2027-03-15T07:00:00Z"}, // 23 hours
		{"2027-11-07T07:00:00Z", "2027-11-07", "2027-11-08T08:00:00Z"}, // 25 hours
		{"2027-11-08T07:30:00Z", "2027-11-07", "2027-11-08T08:00:00Z"},
		{"2028-01-01T05:00:00+03:00", "2027-12-31", "2028-01-01T11:00:00+03:00"},
	} {
		now, err := time.Parse(time.RFC3339, test.now)
		if err != nil {
			t.Fatal(err)
		}
		if date, reset := PacificDate(now), NextReset(now).Format(time.RFC3339); date != test.expectedDate || reset != test.expectedReset {
			t.Errorf("%s: day %s until %s, expected %s until %s", test.now, date, reset, test.expectedDate, test.expectedReset)
		}
	}
}
