package starter

import (
	"net/url"
	"os"
	"strings"

	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/site"
)

// redact takes this shell's secrets out of text that is about to be shown.
func redact(text string) string { return secret.New(os.Environ()).String(text) }

// redactorOf also knows the keys that the run's settings name.
func redactorOf(run *record.Run) *secret.Redactor {
	return site.Redactor(run.Spec.Settings, os.Environ())
}

// hasCredentials reports whether a repository's address holds a password or a token. ssh's user is neither.
func hasCredentials(repo string) bool {
	parsed, err := url.Parse(repo)
	return err == nil && parsed.User != nil && !strings.Contains(parsed.Scheme, "ssh")
}
