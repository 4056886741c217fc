package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// volatile matches what differs between two runs of one failure. Order matters: paths hold the rest.
var volatile = regexp.MustCompile(strings.Join([]string{
	`(?:/private)?(?:/var/folders|/var/tmp|\S*/tmp)/\S+`,
	`\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d\S*`,
	`0x[0-9a-fA-F]+`,
	`\b(?:\d+(?:\.\d+)? ?(?:ns|µs|us|ms|s|m|h|seconds?))+\b`,
	`:\d+(?::\d+)?\b`,
	`\(\d+,\d+\)`,
	`\b(?:line|goroutine|pid|seed|shuffle) \d+`,
}, "|"))

// Fingerprint identifies a failure across turns: its gate, rule, file, test and message, without
// line numbers, durations, addresses and temporary paths.
func (f Finding) Fingerprint() string {
	message := strings.Join(strings.Fields(volatile.ReplaceAllString(f.Detail, "#")), " ")
	return digest(f.Gate, f.Rule, f.File, f.Test, message)
}

// Subject identifies what is failing, whatever the message: the test if there is one.
func (f Finding) Subject() string {
	if f.Test != "" {
		return digest(f.Test)
	}
	return f.Fingerprint()
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}
