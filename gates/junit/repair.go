package junit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/dualring/dualring/gates/lang"
)

var (
	declaration = regexp.MustCompile(`^[^<]*<\?xml\s[^>]*\?>`)
	encoding    = regexp.MustCompile(`encoding\s*=\s*["']([^"']+)`)
	reference   = regexp.MustCompile(`&#(\d+|x[[:xdigit:]]+);`)
)

// repair makes XML 1.0 in UTF-8 of a report. Runners copy into theirs whatever a test printed, which XML may forbid.
func repair(report []byte) (string, error) {
	head := declaration.Find(report)
	label := "utf-8"
	if match := encoding.FindSubmatch(head); match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf-16") {
		label = string(match[1]) // in true UTF-16 it could not have been read
	}
	decoding, _, marked := charset.DetermineEncoding(report[:min(len(report), 3)], "")
	if !marked {
		if decoding, _ = charset.Lookup(label); decoding == nil {
			return "", fmt.Errorf("the encoding %q is unknown", label)
		}
	}
	decoded, err := decoding.NewDecoder().Bytes(report)
	text := strings.Map(allowed, declaration.ReplaceAllString(string(decoded), ""))
	return reference.ReplaceAllStringFunc(text, func(written string) string {
		digits, base := written[2:len(written)-1], 10
		if digits[0] == 'x' {
			digits, base = digits[1:], 16
		}
		code, _ := strconv.ParseInt(digits, base, 32) // one that is too large is no character either
		return fmt.Sprintf("&#%d;", allowed(rune(code)))
	}), err
}

// controlPictures is the block of Unicode that has a symbol for each control character.
const controlPictures = '␀'

// allowed replaces a character that XML forbids. Dropping it could join its neighbours into markup.
func allowed(r rune) rune {
	switch {
	case r < ' ' && r != '\t' && r != '\n' && r != '\r':
		return controlPictures + r
	case !utf8.ValidRune(r) || r == 0xFFFE || r == 0xFFFF:
		return utf8.RuneError
	}
	return r
}

// escapes are how repair, pytest, Surefire, CTest and rspec_junit_formatter write the character that starts a colour code.
var escapes = strings.NewReplacer("␛[", "\x1b[", "#x1B[", "\x1b[", "&#27;[", "\x1b[", "&amp#27;[", "\x1b[", "[NON-XML-CHAR-0x1B][", "\x1b[", `\e[`, "\x1b[")

func plain(text string) string { return strings.TrimSpace(lang.Plain(escapes.Replace(text))) }
