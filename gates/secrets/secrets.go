// Package secrets looks for credentials in the lines that a change adds. No finding holds one.
package secrets

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/secret"
)

const (
	maxFile = 4 << 20
	// allowMark is gitleaks' way to say that a line's secret is none. The author of a change may have
	// written it, so it makes a warning of a blocker, and no less.
	allowMark = "gitleaks:allow"
)

// Checks returns the built-in scan, which starts no process, and gitleaks.
func Checks(roles integrity.Roles) []lang.Check {
	s := scanner{roles}
	return []lang.Check{
		{Name: "secrets", Tier: finding.TierFast, Run: s.scan, Applies: changes, Survey: func(context.Context, lang.Job) lang.Prospect {
			return lang.Prospect{Outlook: lang.WillRun, Note: "private keys and well-known tokens in added lines"}
		}},
		s.gitleaksCheck(false), s.gitleaksCheck(true),
	}
}

func changes(job lang.Job) bool { return len(job.Diff.Changes) > 0 }

type scanner struct{ roles integrity.Roles }

// addition is a changed text file.
type addition struct {
	file  string
	lines [][]byte
	// fresh marks the lines that no changed file had before, so that moved text brings nothing in.
	fresh []bool
}

type change struct {
	additions []addition
	// known holds the tokens that the changed files had before.
	known    map[string]bool
	coverage []string
}

func readChange(ctx context.Context, diff lang.Diff) (change, error) {
	c := change{known: map[string]bool{}}
	old := map[string]bool{}
	for _, file := range diff.Paths() {
		content, err := text(ctx, diff.From, file)
		if err != nil {
			return c, err
		}
		for line := range bytes.Lines(content) {
			old[string(bytes.TrimSpace(line))] = true
		}
		for _, token := range secret.Tokens(content) {
			c.known[token.Value] = true
		}
	}
	for _, file := range diff.Paths() {
		content, err := text(ctx, diff.To, file)
		if err != nil {
			return c, err
		}
		if len(content) > maxFile {
			c.coverage = append(c.coverage, file+" is larger than 4 MB, and was not scanned.")
			continue
		}
		a := addition{file: file, lines: slices.Collect(bytes.Lines(content))}
		for _, line := range a.lines {
			a.fresh = append(a.fresh, !old[string(bytes.TrimSpace(line))])
		}
		if slices.Contains(a.fresh, true) {
			c.additions = append(c.additions, a)
		}
	}
	return c, nil
}

// text is nothing for a file that is absent, a submodule or binary.
func text(ctx context.Context, snapshot *lang.Snapshot, file string) ([]byte, error) {
	content, err := snapshot.Read(ctx, file)
	if errors.Is(err, fs.ErrNotExist) || bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 {
		return nil, nil
	}
	return content, err
}

var (
	keyHeader   = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`)
	keyBody     = regexp.MustCompile(`[A-Za-z0-9+/]{60,}`)
	placeholder = regexp.MustCompile(`(?i)example|dummy|fake|sample|placeholder|redacted|changeme|your[_-]|xxxxx|00000|123456|abcdef`)
)

func (s scanner) scan(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	c, err := readChange(ctx, job.Diff)
	outcome := lang.Outcome{Coverage: append(c.coverage, "Added lines of text were scanned for private keys and well-known kinds of token.")}
	if !gitleaks.Installed(job) {
		outcome.Coverage = append(outcome.Coverage, "gitleaks, which knows many more kinds, is not installed.")
	}
	for _, a := range c.additions {
		for i, line := range a.lines {
			if a.startsKey(i) {
				outcome.Findings = append(outcome.Findings, s.leak(a, i+1, "private-key", "a private key"))
			}
			if !a.fresh[i] {
				continue
			}
			for _, token := range secret.Tokens(line) {
				if !c.known[token.Value] && looksRandom(token) {
					f := s.leak(a, i+1, "token", "a credential that starts with "+token.Prefix)
					if token.Prefix == "AIza" { // Google's browser and Firebase keys are published by design
						f.Severity = finding.Warning
					}
					outcome.Findings = append(outcome.Findings, f)
				}
			}
		}
	}
	return outcome, err
}

// startsKey reports whether a line opens a private key whose body is new. Code that only names the header has none.
func (a addition) startsKey(i int) bool {
	if !bytes.Contains(a.lines[i], []byte("PRIVATE KEY")) || !keyHeader.Match(a.lines[i]) {
		return false
	}
	for j := i; j < min(i+6, len(a.lines)); j++ {
		if a.fresh[j] && keyBody.Match(a.lines[j]) {
			return true
		}
	}
	return false
}

// looksRandom tells an issued token from a placeholder or an identifier.
func looksRandom(token secret.Token) bool {
	body := strings.TrimPrefix(token.Value, token.Prefix)
	distinct := []byte(body)
	slices.Sort(distinct)
	mixedCase := strings.ToLower(body) != body && strings.ToUpper(body) != body
	return !placeholder.MatchString(body) && len(slices.Compact(distinct)) >= 10 && (strings.ContainsAny(body, "0123456789") || mixedCase && len(body) >= 36)
}

func (s scanner) leak(a addition, line int, rule, what string) finding.Finding {
	f := finding.Finding{
		Severity: finding.Blocker, Rule: rule, File: a.file, Line: line, Detail: "the change adds " + what,
		Suggestion: "Take it out, and read it from the environment. If it is no secret, say so with a comment on that line: " + allowMark,
	}
	role, _ := s.roles.Of(a.file)
	if role == lang.TestCode || role == lang.Fixture || bytes.Contains(a.lines[line-1], []byte(allowMark)) {
		f.Severity, f.Suggestion = finding.Warning, "It is in a test, or marked as allowed. Check that it opens nothing real."
	}
	return f
}
