package activities

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/prompt"
)

const (
	// maxMapping bounds the bytes of test names that one answer may map.
	maxMapping  = 48 << 10
	maxRequests = 50
	maxPattern  = 300
)

// coderAnswer is the JSON object that may end a coder's answer.
type coderAnswer struct {
	Blocked     string                     `json:"blocked"`
	Tests       map[string]json.RawMessage `json:"tests"`
	Refactor    *bool                      `json:"refactor"`
	TestChanges []struct {
		Path   string `json:"path"`
		Reason string `json:"reason"`
	} `json:"test_changes"`
}

// readTurn takes what it can from a coder's answer. None is needed, so none is invalid.
func (s *session) readTurn(text string, parsed *blueprint.Blueprint, coded *loop.Coded) {
	object, _ := agent.LastJSON(text)
	var answer coderAnswer
	_ = json.Unmarshal(object, &answer)
	coded.Blocked, coded.Tests = s.clip(said(answer.Blocked)), readMapping(answer.Tests)
	coded.Refactor = answer.Refactor
	for _, asked := range answer.TestChanges {
		pattern, ok := s.testPattern(said(asked.Path))
		if ok && len(coded.Request) < maxRequests && !integrity.Leave(slices.Concat(parsed.TestChanges, coded.Request)).File(pattern) {
			coded.Request = append(coded.Request, blueprint.TestChange{Pattern: pattern, Reason: finding.Clip(oneLine(s.clip(asked.Reason)), 300)})
		}
	}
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
		names := []string{""}
		if json.Unmarshal(given[id], &names[0]) != nil {
			_ = json.Unmarshal(given[id], &names)
		}
		for _, name := range names {
			if size += len(id) + len(name); size <= maxMapping && strings.TrimSpace(name) != "" {
				tests[blueprint.NormalID(id)] = append(tests[blueprint.NormalID(id)], strings.TrimSpace(name))
			}
		}
	}
	return tests
}
