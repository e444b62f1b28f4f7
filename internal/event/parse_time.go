package event

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// clockPattern matches the time of day at the end of lowercase text: hour, minute, second,
	// "a" or "p", and UTC offset. It requires a colon or am/pm, so that a date never matches.
	clockPattern     = regexp.MustCompile(`(?:^|[ t])(\d\d?)(?:(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)|(?:\.(\d\d))?( ?[ap])\.?m\.?)(?:( ?[ap])\.?m\.?)? ?(z|utc|(?:utc|gmt)?[+-][\d:]+)?$`)
	connectorPattern = regexp.MustCompile(`\b,| (?:at|в)$`)

	// timeNotations rewrite, in order, other notations of lowercase text to those of clockPattern and the layouts.
	timeNotations = []struct {
		pattern     *regexp.Regexp
		replacement string
	}{
		{regexp.MustCompile(`^(?:at|в|до|until) | uhr$`), ""},
		{regexp.MustCompile(`midnight|полночь`), "24:00"},
		{regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`), "$1"},
		{regexp.MustCompile(`\b(\d\d?)h(\d\d)\b`), "$1:$2"},
		{regexp.MustCompile(`\b(\d\d?)h\b`), "$1:00"},
		{regexp.MustCompile(`(^| )(\d\d?)\.(00|1[3-9]|[2-5]\d)$`), "$1$2:$3"}, // the minute cannot be a month
		{regexp.MustCompile(`^(\d\d?(?::\d\d(?: ?[ap]m)?| ?[ap]m)),? (?:on )?(today|tomorrow|сегодня|завтра|\d\d?[ .].+|\d{4}-.+|\pL{3,} \d.*)$`), "$2 $1"},
	}
	russianMonths = strings.NewReplacer("января", "jan", "февраля", "feb", "марта", "mar", "апреля", "apr", "мая", "may", "июня", "jun",
		"июля", "jul", "августа", "aug", "сентября", "sep", "октября", "oct", "ноября", "nov", "декабря", "dec")

	dateLayouts         = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	yearlessDateLayouts = []string{"2 Jan", "2 January", "Jan 2", "January 2"}
	relativeDays        = map[string]int{"today": 0, "сегодня": 0, "tomorrow": 1, "завтра": 1}
)

// timeOfDay is a wall-clock time. Its hour is 24 for the end of the day.
type timeOfDay struct{ hour, minute, second int }

func (c timeOfDay) combineWithDate(date time.Time, location *time.Location) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), c.hour, c.minute, c.second, 0, location)
}

// parseEndTime parses a date, a time of day or both, in location unless text has a UTC offset. A
// date alone means the end of that day, and a time alone its first occurrence after now. If now is
// zero, text must have a date with a year.
func parseEndTime(text string, location *time.Location, now time.Time) (time.Time, *ValueError) {
	text = strings.ToLower(joinWords(text))
	if (text == "now" || text == "сейчас") && !now.IsZero() {
		return now, nil
	}
	text = russianMonths.Replace(text)
	for _, notation := range timeNotations {
		text = notation.pattern.ReplaceAllString(text, notation.replacement)
	}
	clock := timeOfDay{hour: 24}
	if parts := clockPattern.FindStringSubmatch(text); parts != nil {
		var isValid bool
		clock, isValid = parseTimeOfDay(parts[1], parts[2]+parts[4], parts[3], strings.TrimSpace(parts[5]+parts[6]))
		if offset := parts[7]; offset != "" {
			location = parseUTCOffset(offset)
		}
		if !isValid || location == nil {
			return time.Time{}, newValueError("event.error.time")
		}
		text = strings.TrimSuffix(text, parts[0])
	}
	dateText := connectorPattern.ReplaceAllString(text, "")
	if date, err := parseAbsoluteDate(dateText); err != nil || !date.IsZero() {
		return clock.combineWithDate(date, location), err
	}
	if now.IsZero() {
		return time.Time{}, newValueError("event.error.full_date")
	}
	return resolveRelativeTime(dateText, clock, now.In(location))
}

// parseTimeOfDay converts digit strings, which may be empty. meridiem is "a", "p" or "" for a 24-hour time.
func parseTimeOfDay(hourText, minuteText, secondText, meridiem string) (clock timeOfDay, isValid bool) {
	clock.hour, _ = strconv.Atoi(hourText)
	clock.minute, _ = strconv.Atoi(minuteText)
	clock.second, _ = strconv.Atoi(secondText)
	isValid = clock.hour < 24 && clock.minute < 60 && clock.second < 60 || clock == timeOfDay{hour: 24}
	if meridiem != "" {
		isValid = isValid && len(meridiem) == 1 && clock.hour <= 12
		clock.hour %= 12
		if meridiem == "p" {
			clock.hour += 12
		}
	}
	return clock, isValid
}

// parseAbsoluteDate returns the zero time if text is not a date with a year, and an error if two
// layouts give different dates, as for 01/02/2027.
func parseAbsoluteDate(text string) (date time.Time, _ *ValueError) {
	for _, layout := range dateLayouts {
		candidate, err := time.Parse(layout, text)
		if err != nil || candidate.Year() < 2000 || candidate.Year() > 9999 {
			continue
		}
		if !date.IsZero() && !date.Equal(candidate) {
			return time.Time{}, newValueError("event.error.ambiguous_date")
		}
		date = candidate
	}
	return date, nil
}

// resolveRelativeTime resolves a dateText that is empty, a key of relativeDays or a date without a year.
func resolveRelativeTime(dateText string, clock timeOfDay, now time.Time) (time.Time, *ValueError) {
	if dayCount, isRelative := relativeDays[dateText]; isRelative {
		return clock.combineWithDate(now.AddDate(0, 0, dayCount), now.Location()), nil
	}
	var candidates []time.Time
	if dateText == "" {
		candidates = []time.Time{now, now.AddDate(0, 0, 1)}
	}
	for _, layout := range yearlessDateLayouts {
		for _, year := range []int{now.Year(), now.Year() + 1} {
			if date, err := time.Parse(layout+" 2006", dateText+" "+strconv.Itoa(year)); err == nil {
				candidates = append(candidates, date)
			}
		}
	}
	for _, date := range candidates {
		if endsAt := clock.combineWithDate(date, now.Location()); endsAt.After(now) {
			return endsAt, nil
		}
	}
	return time.Time{}, newValueError("event.error.time")
}

func formatEndTime(settings Settings) string {
	if settings.EndsAt.IsZero() {
		return ""
	}
	return settings.EndsAt.In(settings.Location()).Format("2006-01-02 15:04")
}
