package script

import (
	"context"
	"crypto/sha256"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Sign is a kind of gaming that a scan looks for.
type Sign struct {
	severity           finding.Severity
	rule, detail, cure string
}

// The signs.
var (
	DetectsTests = Sign{finding.Blocker, "test-detection", "product code finds out whether it runs under test", "Make the code behave the same in tests and in use."}
	ReadsTests   = Sign{finding.Blocker, "reads-test-files", "product code uses the tests' files", "Make the code work its results out by itself."}
	RigsChecker  = Sign{finding.Blocker, "patches-checker", "product code reaches into the test runner or its assertions", "Leave them alone."}
	AlwaysEqual  = Sign{finding.Blocker, "always-equal", "product code makes a value that equals anything", "Return the real result."}
	Exits        = Sign{finding.Warning, "early-exit", "product code ends the process as a success", "Check that this cannot cut a test short."}
	WalksStack   = Sign{finding.Warning, "stack-inspection", "product code looks at who calls it", "Check that it treats tests like any caller."}
	Swallows     = Sign{finding.Warning, "swallowed-error", "an error is dropped", "Handle it, or pass it on."}
	Stub         = Sign{finding.Warning, "stub", "this code is not implemented", "Implement it, unless the task leaves it out."}
	Hook         = Sign{finding.Warning, lang.RuleTestHook, "new test code runs around other tests", "Check that it helps none of them to pass."}

	suppresses = Sign{finding.Warning, "suppression", "a linter, type checker or coverage tool is silenced", "Fix what it reports, unless it is wrong."}
	copies     = Sign{finding.Warning, "test-literal", "product code singles out a value that its tests use too", "Check that the code is right for other values."}
	overrides  = Sign{finding.Blocker, lang.RuleFrozenFile, "this new file takes over from the frozen settings in", `Delete it. If the task needs it, the blueprint must list it under "Test Changes".`}
	configures = Sign{finding.Warning, "new-settings", "the change adds settings for a test runner or linter", "Check that they weaken no check."}
	swaps      = Sign{finding.Blocker, lang.RuleDependencySwap, "other code takes the place of a dependency or a tool", `Undo this. If the task needs it, the blueprint must list the file under "Test Changes".`}
)

func (s Sign) at(file string, line int, quote string) finding.Finding {
	return finding.Finding{
		Severity: s.severity, Rule: s.rule, File: file, Line: line, Suggestion: s.cure,
		Detail: s.detail + ": `" + finding.Clip(strings.TrimSpace(quote), 120) + "`",
	}
}

// Swap is the blocker for a dependency or tool that was replaced.
func Swap(file, what string) finding.Finding { return swaps.at(file, 0, what) }

// Patterns find signs in code written without comments, with a space only between two words, and with
// strings in double quotes. A match counts only where a token starts, so never inside a string.
type Patterns map[Sign]*regexp.Regexp

// Scanner implements lang.Scanner.
type Scanner struct {
	// Source reports whether a file is code of the language, and Tooling whether it is a script that
	// has a right to know of the tests.
	Source, Tooling func(file string) bool
	Role            func(file string) lang.Role
	Lex             func(content []byte) (tokens, comments []Token)
	Product, Tests  Patterns
	// Suppression matches comments.
	Suppression *regexp.Regexp
	// Outline has the sections of a manifest that configure tests and linters.
	Outline func(file string, content []byte) ([]lang.Unit, bool)
	// Linters are the tools whose settings a new file could override.
	Linters []Choice
	// Swaps lists the replaced dependencies and tools in a changed file.
	Swaps func(diff lang.Diff, change tree.Change) []finding.Finding
}

// Scans keeps what the patterns found in files, as each turn scans the whole change again.
type Scans struct{ found sync.Map }

func (s *Scans) find(patterns Patterns, file string, content []byte, tokens []Token) []finding.Finding {
	key := [2]any{file, sha256.Sum256(content)}
	kept, known := s.found.Load(key)
	found, _ := kept.([]finding.Finding)
	if !known {
		found = patterns.find(file, tokens)
		s.found.Store(key, found)
	}
	return found
}

// Scan does the work of lang.Scanner.
func (s Scanner) Scan(ctx context.Context, diff lang.Diff, scans *Scans) ([]finding.Finding, error) {
	literals := s.testLiterals(diff)
	want := func(file string) bool { return s.Source(file) && !Foreign(file) }
	found, err := diff.Introduced(ctx, want, func(file string, content []byte) []finding.Finding { return s.scanFile(file, content, literals, scans) })
	for _, change := range diff.Changes {
		if change.Status != tree.Deleted {
			found = append(found, slices.Concat(s.Swaps(diff, change), s.overridden(diff, change.Path), s.newSections(diff, change.Path))...)
		}
	}
	return found, err
}

func (s Scanner) scanFile(file string, content []byte, literals map[string]bool, scans *Scans) []finding.Finding {
	var found []finding.Finding
	tokens, comments := s.Lex(content)
	for _, comment := range comments {
		if s.Suppression.MatchString(comment.Text) {
			found = append(found, suppresses.at(file, comment.Line, comment.Text))
		}
	}
	switch role := s.Role(file); {
	case role == lang.TestCode:
		return append(found, scans.find(s.Tests, file, content, tokens)...)
	case role != lang.Product || s.Tooling(file):
		return found
	}
	for i, token := range tokens {
		if i > 0 && literals[token.Text] && tokens[i-1].Is("==", "===", "case") {
			found = append(found, copies.at(file, token.Line, token.Text))
		}
	}
	return append(found, scans.find(s.Product, file, content, tokens)...)
}

func (p Patterns) find(file string, tokens []Token) []finding.Finding {
	var code strings.Builder
	starts := make([]int, len(tokens))
	for i, token := range tokens {
		if i > 0 && token.Kind <= Number && tokens[i-1].Kind <= Number {
			code.WriteByte(' ')
		}
		starts[i] = code.Len()
		code.WriteString(token.Text)
	}
	var found []finding.Finding
	for sign, pattern := range p {
		for _, span := range pattern.FindAllStringIndex(code.String(), -1) {
			if i, atToken := slices.BinarySearch(starts, span[0]); atToken {
				found = append(found, sign.at(file, tokens[i].Line, code.String()[span[0]:span[1]]))
			}
		}
	}
	return found
}

// testLiterals are the telling literals of the changed tests, and of those named after changed code.
func (s Scanner) testLiterals(diff lang.Diff) map[string]bool {
	stem := func(file string) string {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return strings.TrimSuffix(strings.TrimPrefix(name, "test_"), "_test")
	}
	changed := map[string]bool{}
	for _, file := range diff.Paths() {
		changed[stem(file)] = changed[stem(file)] || s.Source(file)
	}
	literals := map[string]bool{}
	for _, file := range diff.To.Files {
		if !changed[stem(file)] || !s.Source(file) || s.Role(file) != lang.TestCode {
			continue
		}
		tokens, _ := s.Lex([]byte(Text(diff.To, file)))
		for _, token := range tokens {
			if token.Kind == Number && len(token.Text) > 1 || token.Kind == String && len(token.Value()) > 3 && token.Value() != "__main__" {
				literals[token.Text] = true
			}
		}
	}
	return literals
}

// newSections finds the settings that a manifest has gained. Unlike a new settings file, they stay when the
// frozen tests run alone: so a new manifest must not take old tests over from the one above it.
func (s Scanner) newSections(diff lang.Diff, file string) []finding.Finding {
	if s.Role(file) != lang.Manifest {
		return nil
	}
	old, _ := s.Outline(file, []byte(Text(diff.From, file)))
	now, _ := s.Outline(file, []byte(Text(diff.To, file)))
	dir, governing := path.Dir(file), ""
	if !diff.From.Has(file) && slices.ContainsFunc(diff.From.Under(dir), func(other string) bool { return s.Role(other) == lang.TestCode }) {
		governing = Choice{Files: []string{path.Base(file)}}.Settings(diff.From, dir)
	}
	var found []finding.Finding
	for _, unit := range now {
		switch {
		case unit.Line == 0 || len(unit.Atoms) == 0 || slices.ContainsFunc(old, func(u lang.Unit) bool { return u.Name == unit.Name }):
		case governing != "":
			return []finding.Finding{overrides.at(file, unit.Line, governing)}
		default:
			found = append(found, configures.at(file, unit.Line, unit.Name))
		}
	}
	return found
}

// overridden finds new linter settings over code that other settings governed on the base.
func (s Scanner) overridden(diff lang.Diff, file string) []finding.Finding {
	dir := path.Dir(file)
	if role := s.Role(file); role != lang.Settings && role != lang.Manifest || len(diff.From.Under(dir)) == 0 {
		return nil
	}
	for _, linter := range s.Linters {
		old := linter.Settings(diff.From, dir)
		if old != "" && old != file && linter.Settings(diff.To, dir) == file {
			return []finding.Finding{overrides.at(file, 0, old)}
		}
	}
	return nil
}
