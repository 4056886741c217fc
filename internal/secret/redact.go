// Package secret keeps credentials out of logs, records and children's environments.
package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// minLength is the shortest value that is redacted: shorter ones match ordinary text.
const minLength = 8

// stockWords are the passwords of services on a developer's machine. They hide nothing, and redacting them would
// garble any task, path or test that has the word.
var stockWords = []string{"password", "postgres", "postgresql", "database", "development", "cassandra", "clickhouse", "keycloak", "rabbitmq"}

// Redactor replaces secrets in text. It is safe for concurrent use, and a nil one changes nothing.
type Redactor struct {
	// starts says by their first two bytes where patterns may begin, so that text is read only once.
	starts   [1 << 16]bool
	patterns []pattern
	longest  int
}

// pattern is a secret's literal text or, with a shape, the way that a kind of secret begins.
type pattern struct {
	prefix []byte
	// shape is matched from the prefix on. Its first group is the secret.
	shape *regexp.Regexp
}

// maxShape bounds the text in which a shape is sought.
const maxShape = 8 << 10

var shapes = func() (all []pattern) {
	add := func(rest string, prefixes ...string) {
		for _, p := range prefixes {
			all = append(all, pattern{[]byte(p), regexp.MustCompile(`^(` + regexp.QuoteMeta(p) + rest + `)`)})
		}
	}
	add(`(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|[A-Za-z0-9]{20,})`, "sk-")
	add(`\w{20,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "sk_live_", "rk_live_")
	add(`[A-Za-z0-9]{30,}`, "npm_", "hf_", "gsk_", "xai-")
	add(`[\w-]{20,}`, "glpat-", "xoxb-", "xoxp-", "xoxa-", "pypi-AgE", "AIza", "ya29.")
	add(`[A-Z0-9]{16}\b`, "AKIA", "ASIA")
	add(`[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, "eyJ")
	return append(all, pattern{[]byte("://"), regexp.MustCompile(`^://[^\s/:@"\\]*:([^\s/?#"\\]+)@`)})
}()

// New returns a redactor for the values of the secret-looking variables in env, the values in more,
// well-known kinds of token, and passwords in URLs.
func New(env []string, more ...string) *Redactor {
	r := &Redactor{longest: maxShape}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= minLength && isSecret(name, value) {
			r.addValue(value)
		}
	}
	for _, value := range more {
		r.addValue(value)
	}
	for _, p := range shapes {
		r.add(p)
	}
	return r
}

// addValue registers each line of a value, as it is and as JSON encoders write it.
func (r *Redactor) addValue(value string) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) < minLength || slices.Contains(stockWords, strings.ToLower(line)) {
			continue
		}
		r.add(pattern{prefix: []byte(line)})
		for _, escapeHTML := range []bool{false, true} {
			if quoted := quote(line, escapeHTML); len(quoted) != len(line)+2 {
				r.add(pattern{prefix: quoted[1 : len(quoted)-1]})
			}
		}
	}
}

func (r *Redactor) add(p pattern) {
	r.starts[pair(p.prefix, 0)] = true
	r.patterns = append(r.patterns, p)
	r.longest = max(r.longest, len(p.prefix))
}

func pair(b []byte, i int) uint16 { return uint16(b[i]) | uint16(b[i+1])<<8 }

// String returns s without its secrets. A line that was valid JSON stays so.
func (r *Redactor) String(s string) string {
	if r == nil {
		return s
	}
	return string(r.lines([]byte(s)))
}

// lines redacts whole lines. It returns text itself when that is clean.
func (r *Redactor) lines(text []byte) []byte {
	if len(r.find(text)) == 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		spans := r.find(line)
		clean := mask(line, spans)
		if len(spans) > 0 && isJSONLine(line) && !json.Valid(clean) {
			clean = jsonScalar.ReplaceAllFunc(line, r.scalar)
		}
		out = append(out, clean...)
	}
	return out
}

func isJSONLine(line []byte) bool { return bytes.ContainsAny(line, `{["`) && json.Valid(line) }

var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// scalar redacts a JSON string or number by its value, for a secret that straddles JSON's own syntax.
func (r *Redactor) scalar(literal []byte) []byte {
	var value string
	if json.Unmarshal(literal, &value) != nil {
		value = string(literal)
	}
	spans := r.find([]byte(value))
	if len(spans) == 0 {
		return literal
	}
	return quote(string(mask([]byte(value), spans)), false)
}

func quote(s string, escapeHTML bool) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(escapeHTML)
	_ = enc.Encode(s) // a string always encodes
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

type span struct{ start, end int }

// find returns the secrets in text, in order, with those that overlap joined.
func (r *Redactor) find(text []byte) (spans []span) {
	for i := 0; i+1 < len(text); i++ {
		if !r.starts[pair(text, i)] {
			continue
		}
		for _, p := range r.patterns {
			s, ok := p.match(text, i)
			if !ok {
				continue
			}
			for len(spans) > 0 && s.start < spans[len(spans)-1].end {
				last := spans[len(spans)-1]
				s, spans = span{min(s.start, last.start), max(s.end, last.end)}, spans[:len(spans)-1]
			}
			spans = append(spans, s)
		}
	}
	return spans
}

func (p pattern) match(text []byte, at int) (span, bool) {
	if text[at] != p.prefix[0] || !bytes.HasPrefix(text[at:], p.prefix) {
		return span{}, false
	}
	if p.shape == nil {
		return span{at, at + len(p.prefix)}, true
	}
	if isAlphanumeric(text[at]) && !startsWord(text, at) {
		return span{}, false
	}
	window := text[at:min(len(text), at+maxShape)]
	if text[at] == ':' && bytes.IndexByte(window, '@') < 0 { // logs are full of URLs, and the pattern is slow
		return span{}, false
	}
	m := p.shape.FindSubmatchIndex(window)
	if m == nil {
		return span{}, false
	}
	return span{at + m[2], at + m[3]}, true
}

// escapeEnd matches the escapes that end in a letter or digit but do not join the next word: JSON's, a
// URL's and a terminal colour's.
var escapeEnd = regexp.MustCompile(`(\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[0-9;]*m)$`)

// startsWord keeps "task-..." from being read as an "sk-" key.
func startsWord(text []byte, at int) bool {
	return at == 0 || !isAlphanumeric(text[at-1]) || escapeEnd.Match(text[max(0, at-16):at])
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func mask(text []byte, spans []span) []byte {
	if len(spans) == 0 {
		return text
	}
	out, done := make([]byte, 0, len(text)), 0
	for _, s := range spans {
		out = append(append(out, text[done:s.start]...), Mark...)
		done = s.end
	}
	return append(out, text[done:]...)
}
