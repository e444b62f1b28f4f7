package locales

import (
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

// FormatDecimal returns value with fractionDigitCount digits after the language's decimal
// separator, and without digit grouping.
func (l Language) FormatDecimal(value float64, fractionDigitCount int) string {
	printer := message.NewPrinter(language.Make(string(l)))
	return printer.Sprint(number.Decimal(value, number.Scale(fractionDigitCount), number.NoSeparator()))
}

// FormatApproximateDuration returns a rounded duration for guests, such as "about 1 hour 20 minutes".
// Russian and Ukrainian are in the genitive («около 40 секунд»), which can follow «ждать» or «чекати» but not
// «через». Turkish and Kazakh are uninflected, and a message must not attach a suffix to the result.
func (l Language) FormatApproximateDuration(duration time.Duration) string {
	units := l.formatUnits(roundDuration(duration), "units.about.hours", "units.about.minutes", "units.about.seconds")
	return l.Translate("units.about", String("time", units))
}

// FormatCompactDuration returns a duration for admins: "1 min 20 s", or from one hour up "2 h 5 min".
func (l Language) FormatCompactDuration(duration time.Duration) string {
	duration = duration.Round(time.Second)
	if duration <= 0 {
		return l.Translate("units.compact.seconds", Count(0))
	}
	if duration >= time.Hour {
		duration = duration.Round(time.Minute)
	}
	return l.formatUnits(duration, "units.compact.hours", "units.compact.minutes", "units.compact.seconds")
}

// roundDuration rounds duration to a step that grows with it, and returns at least 5 s.
func roundDuration(duration time.Duration) time.Duration {
	switch {
	case duration < time.Minute:
		return max(duration.Round(5*time.Second), 5*time.Second)
	case duration < 3*time.Minute:
		return duration.Round(30 * time.Second)
	case duration < 30*time.Minute:
		return duration.Round(time.Minute)
	case duration < 3*time.Hour:
		return duration.Round(5 * time.Minute)
	default:
		return duration.Round(time.Hour)
	}
}

// formatUnits translates the nonzero hours, minutes and seconds of duration with the given keys.
func (l Language) formatUnits(duration time.Duration, hoursKey, minutesKey, secondsKey Key) string {
	var parts []string
	for _, unit := range []struct {
		key    Key
		length time.Duration
	}{{hoursKey, time.Hour}, {minutesKey, time.Minute}, {secondsKey, time.Second}} {
		if duration >= unit.length {
			parts = append(parts, l.Translate(unit.key, Count(int(duration/unit.length))))
			duration %= unit.length
		}
	}
	return strings.Join(parts, " ")
}
