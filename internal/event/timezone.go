package event

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines with no time zone database

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

var (
	offsetPattern   = regexp.MustCompile(`(?i)^(?:z|utc|gmt|(?:utc|gmt)? ?([-+−–]) ?(0?\d|1[0-4])(?::?(00|30|45))?)$`)
	accentPattern   = regexp.MustCompile(`\p{Mn}`)
	zoneNamePattern = regexp.MustCompile(`^[\w/ +-]+$`)
	// zonePrefixes are tried in order before a name. "" is for a name that has its region.
	zonePrefixes = []string{"", "Europe/", "America/", "Asia/", "Africa/", "Australia/", "Pacific/", "Atlantic/", "Indian/", "America/Argentina/"}
	// zonesByCity has common cities that the time zone database does not list, or lists only in Latin letters.
	zonesByCity = map[string]string{
		"astana": "Asia/Almaty", "астана": "Asia/Almaty", "алматы": "Asia/Almaty", "ташкент": "Asia/Tashkent", "бишкек": "Asia/Bishkek",
		"москва": "Europe/Moscow", "санкт-петербург": "Europe/Moscow", "минск": "Europe/Minsk", "киев": "Europe/Kyiv", "київ": "Europe/Kyiv",
		"тбилиси": "Asia/Tbilisi", "ереван": "Asia/Yerevan", "баку": "Asia/Baku", "дубай": "Asia/Dubai", "delhi": "Asia/Kolkata",
		"mumbai": "Asia/Kolkata", "beijing": "Asia/Shanghai", "san francisco": "America/Los_Angeles",
	}
)

// Location returns the zone in which times are shown to people.
func (s Settings) Location() *time.Location {
	if location := parseUTCOffset(s.Timezone); location != nil {
		return location
	}
	if location, err := time.LoadLocation(s.Timezone); err == nil && s.Timezone != "" {
		return location
	}
	return time.Local
}

// parseUTCOffset returns a fixed zone named like "UTC+5:30", or nil if text is not an offset.
func parseUTCOffset(text string) *time.Location {
	parts := offsetPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	hours, _ := strconv.Atoi(parts[2])
	minutes, _ := strconv.Atoi(parts[3])
	sign, seconds := "+", hours*3600+minutes*60
	if seconds == 0 {
		return time.UTC
	}
	if parts[1] != "+" {
		sign, seconds = "-", -seconds
	}
	return time.FixedZone(strings.TrimSuffix(fmt.Sprintf("UTC%s%d:%02d", sign, hours, minutes), ":00"), seconds)
}

// parseTimezone accepts an IANA name or its city in any case, or a UTC offset. It rejects
// abbreviations: IST and CST each name several zones, and EST ignores daylight saving time.
func parseTimezone(text string) (string, *ValueError) {
	if location := parseUTCOffset(text); location != nil {
		return location.String(), nil
	}
	if name, isFound := zonesByCity[strings.ToLower(text)]; isFound {
		return name, nil
	}
	text = accentPattern.ReplaceAllString(norm.NFD.String(text), "")
	if zoneNamePattern.MatchString(text) {
		titleCased := cases.Title(language.English).String(strings.ReplaceAll(text, "_", " "))
		for _, prefix := range zonePrefixes {
			for _, spelling := range []string{titleCased, text} {
				name := prefix + strings.ReplaceAll(spelling, " ", "_")
				if _, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
					return name, nil
				}
			}
		}
	}
	return "", newValueError("event.error.timezone")
}
