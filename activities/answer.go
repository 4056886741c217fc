package activities

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/workspace"
)

const (
	// maxMapping bounds the bytes of test names that one answer may map.
	maxMapping  = 48 << 10
	maxRequests = 50
	maxCaveats  = 10
	maxPattern  = 300
)

// coderAnswer is the JSON object that may end a coder's answer.
type coderAnswer struct {
	Blocked     string                     `json:"blocked"`
	Tests       map[string]json.RawMessage `json:"tests"`
	Refactor    *bool                      `json:"refactor"`
	Summary     string                     `json:"summary"`
	Caveats     json.RawMessage            `json:"caveats"`
	Commit      string                     `json:"commit"`
	Note        string                     `json:"note"`
	TestChanges []struct {
		Path   string `json:"path"`
		Reason string `json:"reason"`
	} `json:"test_changes"`
}

// readTurn takes what it can from a coder's answer. None is needed, so none is invalid.
func (s *session) readTurn(ctx context.Context, text string, parsed *blueprint.Blueprint, coded *loop.Coded) {
	object, _ := agent.LastJSON(text)
	var answer coderAnswer
	_ = json.Unmarshal(object, &answer)
	coded.Blocked, coded.Tests = s.clip(said(answer.Blocked)), readMapping(answer.Tests)
	coded.Refactor, coded.Words = answer.Refactor, s.readWords(answer)
	for _, asked := range answer.TestChanges {
		pattern, ok := s.testPattern(said(asked.Path))
		if ok && len(coded.Request) < maxRequests && !s.site.Gates.Leave(ctx, slices.Concat(parsed.TestChanges, coded.Request)).File(pattern) {
			coded.Request = append(coded.Request, blueprint.TestChange{Pattern: pattern, Reason: finding.Clip(oneLine(s.clip(asked.Reason)), 300)})
		}
	}
}

func (s *session) readWords(answer coderAnswer) loop.Words {
	short := func(text string, limit int) string {
		return finding.Unmarked(finding.Clip(said(s.site.Redactor.String(text)), limit))
	}
	words := loop.Words{
		Summary: short(answer.Summary, 2000), Note: short(answer.Note, 1500),
		Commit: workspace.CleanMessage(said(s.site.Redactor.String(answer.Commit))),
	}
	if len(answer.Caveats) > 0 {
		words.Caveats = []string{}
	}
	for _, caveat := range oneOrMany(answer.Caveats) {
		if caveat = short(oneLine(caveat), 500); caveat != "" && len(words.Caveats) < maxCaveats {
			words.Caveats = append(words.Caveats, caveat)
		}
	}
	return words
}

// oneOrMany reads a string, or a list of them.
func oneOrMany(value json.RawMessage) []string {
	texts := []string{""}
	if json.Unmarshal(value, &texts[0]) != nil {
		_ = json.Unmarshal(value, &texts)
	}
	return texts
}

// said is "" for one of the prompt's own examples, which an agent that echoes its prompt does not mean.
func said(text string) string {
	if prompt.IsPlaceholder(text) {
		return ""
	}
	return strings.TrimSpace(text)
}

// testPattern is a path or a glob within the repository, as Test Changes can list it.
func (s *session) testPattern(written string) (string, bool) {
	pattern := path.Clean(strings.TrimSpace(s.site.Redactor.String(written)))
	pattern = strings.TrimPrefix(pattern, s.site.Workspace.AgentDir()+"/")
	odd := strings.ContainsFunc(pattern, func(r rune) bool { return r == '`' || unicode.IsControl(r) })
	return pattern, filepath.IsLocal(pattern) && pattern != "." && len(pattern) <= maxPattern && !odd
}

func readMapping(given map[string]json.RawMessage) map[string][]string {
	tests := map[string][]string{}
	size := 0
	for _, id := range slices.Sorted(maps.Keys(given)) {
		for _, name := range oneOrMany(given[id]) {
			if size += len(id) + len(name); size <= maxMapping && strings.TrimSpace(name) != "" {
				tests[blueprint.NormalID(id)] = append(tests[blueprint.NormalID(id)], strings.TrimSpace(name))
			}
		}
	}
	return tests
}
