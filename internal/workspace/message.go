package workspace

import (
	"context"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// RunTrailer marks the commits that dualring makes.
const RunTrailer = "Dualring-Run: "

// Subjects are those of a repository's latest commits, which show its convention.
type Subjects []string

// Subjects returns the last ten that people wrote on the way to the base.
func (w *Workspace) Subjects(ctx context.Context) (Subjects, error) {
	return w.git.list(ctx, "log", "-z", "--max-count=10", "--no-merges", "--invert-grep", "--grep=^"+RunTrailer, "--format=%s", w.manifest.Base)
}

var (
	typed       = regexp.MustCompile(`(?i)\A(?:feat|fix|refactor|build|docs|test|style|chore|ci|perf|revert)(?:\([^)]*\))?!?: +(.*)`)
	capitalised = regexp.MustCompile(`\A\p{Lu}\p{Ll}+ `)
)

// Imitate words a subject as most of these are worded: with a Conventional Commits type or none, and with or without a capital.
func (s Subjects) Imitate(kind, subject string) string {
	subject = strings.TrimSuffix(strings.Join(strings.Fields(subject), " "), ".")
	if typed.MatchString(subject) {
		return subject
	}
	withType, lower := 0, 0
	for _, earlier := range s {
		if m := typed.FindStringSubmatch(earlier); m != nil {
			withType++
			if first, _ := utf8.DecodeRuneInString(m[1]); unicode.IsLower(first) {
				lower++
			}
		}
	}
	if 2*withType <= len(s) {
		return subject
	}
	if first, size := utf8.DecodeRuneInString(subject); 2*lower > withType && capitalised.MatchString(subject) {
		subject = string(unicode.ToLower(first)) + subject[size:]
	}
	return kind + ": " + subject
}

const (
	maxSubject       = 100
	maxCommitMessage = 4000
)

// vouching are trailers that speak for a person, or for dualring.
var vouching = regexp.MustCompile(`(?i)\A\s*([\w-]+-by|dualring-[\w-]+)\s*:`)

// CleanMessage makes text from an agent or a task fit for a commit, and cuts it only between lines.
// It returns "" if the first line is too long for a subject.
func CleanMessage(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = strings.TrimRight(strings.Map(printable, line), " \t") + "\n"
		if kept.Len()+len(line) > maxCommitMessage {
			break
		}
		if !vouching.MatchString(line) {
			kept.WriteString(line)
		}
	}
	subject, body, _ := strings.Cut(strings.TrimSpace(kept.String()), "\n")
	if utf8.RuneCountInString(subject) > maxSubject {
		return ""
	}
	return strings.TrimSpace(subject + "\n\n" + strings.Trim(body, "\n"))
}

func printable(r rune) rune {
	if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return -1
	}
	return r
}
