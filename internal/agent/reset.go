package agent

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Providers name zones, and slim images have none.
)

const (
	resetLead = `(?i)\b(?:resets?(?:_at)?|again|retry|until|available)\b`
	span      = `(\d+(?:\.\d+)?)\s*(ms|milliseconds?|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)`
	// justPassed is how far in the past a time of day still means today.
	justPassed = 5 * time.Minute
)

var (
	resetEpoch = regexp.MustCompile(`(?i)limit reached\|(\d{10})\b`)
	resetStamp = regexp.MustCompile(resetLead + `\D{1,12}(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)
	resetSpans = regexp.MustCompile(resetLead + `[ -](?:in|after):? ((?:` + span + `(?:,? and |, | )?)+)`)
	resetSpan  = regexp.MustCompile(`(?i)` + span)
	resetClock = regexp.MustCompile(resetLead + `(?: at| on)? (?:(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(?:(?P<date>\d{4}-\d\d-\d\d) |(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,?(?: (?P<year>\d{4}),?)? )?(?:at )?` +
		`(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::\d\d)?)?[ \x{202f}]?(?P<half>[ap]m)?` +
		`(?: ?\(?(?P<zone>[a-z]+(?:/[a-z_-]+)+|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[a-z]{3,4}\b))?`)
	zoneOffset = regexp.MustCompile(`([+-])(\d\d?):?(\d\d)?$`)
)

// abbreviations gives the zones that are unambiguous, in hours from UTC.
var abbreviations = map[string]int{
	"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4,
}

// resetTime finds when a message, written at now, says that a limit ends. It is zero if it does not say.
func resetTime(message string, now time.Time) time.Time {
	if m := resetEpoch.FindStringSubmatch(message); m != nil {
		return time.Unix(int64(number(m[1])), 0)
	}
	if m := resetStamp.FindStringSubmatch(message); m != nil {
		stamp, _ := time.Parse(time.RFC3339, m[1])
		return stamp
	}
	if m := resetSpans.FindStringSubmatch(message); m != nil {
		return now.Add(totalSpan(m[1]))
	}
	for _, m := range resetClock.FindAllStringSubmatch(message, -1) {
		if at := clockTime(func(part string) string { return m[resetClock.SubexpIndex(part)] }, now); !at.IsZero() {
			return at
		}
	}
	return time.Time{}
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func totalSpan(text string) (total time.Duration) {
	const longest = 366 * 24 * time.Hour
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	for _, m := range resetSpan.FindAllStringSubmatch(strings.ToLower(text), -1) {
		count, _ := strconv.ParseFloat(m[1], 64)
		unit := units[m[2][0]]
		if m[2] == "ms" || strings.HasPrefix(m[2], "milli") {
			unit = time.Millisecond
		}
		total = time.Duration(min(float64(total)+count*float64(unit), float64(longest)))
	}
	return total
}

// clockTime is the next moment that fits a time of day and whatever is given of its date.
func clockTime(part func(name string) string, now time.Time) time.Time {
	hour, minute, half := number(part("hour")), number(part("minute")), strings.ToLower(part("half"))
	if half == "" && part("minute") == "" || hour > 23 || minute > 59 {
		return time.Time{}
	}
	if half != "" {
		hour %= 12
	}
	if half == "pm" {
		hour += 12
	}
	now = now.In(cmp.Or(zoneNamed(part("zone")), now.Location()))
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, hour, minute, 0, 0, now.Location())
	}
	if date, err := time.Parse(time.DateOnly, part("date")); err == nil {
		return on(date.Date())
	}
	if month, err := time.Parse("Jan", part("month")); err == nil {
		at := on(cmp.Or(number(part("year")), now.Year()), month.Month(), number(part("day")))
		if part("year") == "" && at.Before(now.AddDate(0, -1, 0)) {
			return at.AddDate(1, 0, 0)
		}
		return at
	}
	for day := now.Day() - 1; day <= now.Day()+7; day++ {
		at := on(now.Year(), now.Month(), day)
		if at.After(now.Add(-justPassed)) && (part("weekday") == "" || strings.EqualFold(part("weekday"), at.Format("Mon"))) {
			return at
		}
	}
	return time.Time{}
}

func zoneNamed(name string) *time.Location {
	const hour = 3600
	if hours, known := abbreviations[strings.ToUpper(name)]; known {
		return time.FixedZone(name, hours*hour)
	}
	if m := zoneOffset.FindStringSubmatch(name); m != nil {
		return time.FixedZone(name, number(m[1]+m[2])*hour+number(m[1]+m[3])*60)
	}
	if !strings.Contains(name, "/") {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}
