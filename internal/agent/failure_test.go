package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/spend"
)

// noon is on a Wednesday, in a zone one hour ahead of UTC.
var noon = time.Date(2027, 12, 29, 12, 0, 0, 0, time.FixedZone("local", 3600))

func TestResetTime(t *testing.T) {
	for message, want := range map[string]string{
		"You've hit your session limit · resets 3pm (Europe/London)": "2027-12-29 15:00:00",
		"limit · resets 12:30am (America/Argentina/Buenos_Aires)":    "2027-12-30 03:30:00",
		"weekly limit · resets Jan 2, 9am (Asia/Kolkata)":            "2028-01-02 03:30:00",
		"weekly limit · resets Dec 31 at 12pm (UTC)":                 "2027-12-31 12:00:00",
		"resets Mon 9:00 CET":                                               "2028-01-03 08:00:00",
		"Your limit will reset at 7pm (UTC+5:30).":                          "2027-12-29 13:30:00",
		"purchase more credits or try again at 9:58 AM.":                    "2027-12-30 08:58:00",
		"try again at 11:58 AM.":                                            "2027-12-29 10:58:00",
		"try again at Feb 3rd, 2028 1:05 PM.":                               "2028-02-03 12:05:00",
		"limited until 2028-01-01 00:00 UTC":                                "2028-01-01 00:00:00",
		"resets_at: 2027-12-29T20:00:00-05:00":                              "2027-12-30 01:00:00",
		"Claude AI usage limit reached|1830297600":                          "2028-01-01 00:00:00",
		"Please try again in 1m30.5s.":                                      "2027-12-29 11:01:30",
		"try again in 4 days 2 hours and 3 minutes":                         "2028-01-02 13:03:00",
		"Suggested retry after 600s.":                                       "2027-12-29 11:10:00",
		"Please try again in 250ms":                                         "2027-12-29 11:00:00",
		"Please try again later. Retry 3 of 5. The connection was reset 2x": "0001-01-01 00:00:00",
	} {
		assert.Equal(t, want, resetTime(message, noon).UTC().Format(time.DateTime), message)
	}
}

func TestATimeOfDayResetsWithinADay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"Pacific/Auckland", "America/Los_Angeles", "Asia/Kathmandu"}).Draw(t, "zone")
		now := noon.Add(time.Duration(rapid.IntRange(0, 60*24*60).Draw(t, "now")) * time.Minute)
		want := now.Add(time.Duration(rapid.IntRange(0, 23*60).Draw(t, "wait")) * time.Minute).In(zoneNamed(name))
		layout := rapid.SampledFrom([]string{"3:04pm", "15:04", "Jan 2, 3:04 PM", "Mon 3:04pm"}).Draw(t, "layout")
		assert.WithinDuration(t, want, resetTime("resets "+want.Format(layout)+" ("+name+")", now), 0)
	})
}

func TestClassify(t *testing.T) {
	for message, want := range map[string]spend.Class{
		"You've hit your usage limit. Buy credits in billing, or try again at 9:58 AM.":       spend.RateLimited,
		"You exceeded your current quota, check your billing details. Please retry in 34.2s.": spend.RateLimited,
		"You have exhausted your daily quota on this model.":                                  spend.RateLimited,
		"last status: 429": spend.RateLimited,
		"You exceeded your current quota, please check your plan and billing details.": spend.Fatal,
		"Credit balance is too low":                            spend.Fatal,
		`{"code":400,"message":"API key not valid."}`:          spend.Fatal,
		"Not logged in · Please run /login":                    spend.Fatal,
		"The model `gpt-0` does not exist":                     spend.Fatal,
		"error: unknown option '--tools'":                      spend.Fatal,
		"API Error: 529 Overloaded":                            spend.Transient,
		"dial tcp 127.0.0.1:1: connect: connection refused":    spend.Transient,
		"Prompt is too long: 429000 tokens":                    spend.Crashed,
		"panic: index out of range [429] in module 401.js:500": spend.Crashed,
	} {
		assert.Equal(t, want, classify(providerError{message: message}, noon, "").Class, message)
	}
	assert.Len(t, classify(providerError{message: strings.Repeat("x", 1<<20)}, noon, "").Message, maxMessage)
}
