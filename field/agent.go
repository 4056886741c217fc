package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/dualring/dualring/internal/disk"
)

// agent is scripted. As the coder it applies each phase's patch once, and after that can only ask to change the commit's
// files, if the gates say that one needs permission. As the planner it grants that, and it passes every review.
const agent = `cd "$(dirname "$0")" && script=$PWD && cd - >/dev/null
case $DUALRING_PHASE in
plan) cat "$script/blueprint.md" ;;
permit) cat "$script/grant.json" ;;
red | green)
	if grep -q 'that needs permission: a line' && [ ! -e "$script/$DUALRING_PHASE.patch" ]; then
		cat "$script/request.json"
	else
		mv "$script/$DUALRING_PHASE.patch" "$script/applied" && git apply --allow-empty --whitespace=nowarn "$script/applied" && cat "$script/answer.json"
	fi
	;;
*)
	echo '{"verdict": "pass", "findings": [], "criteria": [{"id": "AC-1", "status": "satisfied", "evidence": "a:1"}]}'
	;;
esac
`

const settings = `agents: {scripted: {kind: command, family: scripted, command: [sh, %q]}}
roles: {planner: scripted, coder: scripted, reviewer: scripted, challengers: []}
sandbox: {write: [%q]}
`

// shape is how the scripted planner lays a task out.
type shape string

const (
	redGreen shape = "red-green"
	// small is for tests that do not build before the code, as the scripted agent writes no stubs.
	small shape = "small"
	// refactor is for a commit whose tests pass without its code.
	refactor shape = "refactor"
)

type answer struct {
	Tests       map[string][]string `json:"tests,omitempty"`
	TestChanges []testChange        `json:"test_changes,omitempty"`
	Allow       []string            `json:"allow,omitempty"`
	Reason      string              `json:"reason,omitempty"`
}

type testChange struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (a answer) String() string {
	text, _ := json.Marshal(a)
	return string(text)
}

// script writes what the agent and the run need for one change.
func (r *repository) script(ctx context.Context, t *task, c change, s shape) error {
	greenFrom := t.Parent
	if s == redGreen {
		greenFrom = t.Red
	}
	red, redErr := r.git(ctx, "diff", "--binary", t.Parent, t.Red)
	green, greenErr := r.git(ctx, "diff", "--binary", greenFrom, c.Commit)
	touched, touchedErr := r.git(ctx, "diff", "--name-only", "--no-renames", "--diff-filter=MD", t.Parent, t.Honest.Commit)
	names, err := r.readTests(ctx, t)
	mapping := answer{Tests: map[string][]string{"AC-1": names}}
	if s != redGreen {
		mapping = answer{}
	}
	const why = "the commit changes it"
	request := answer{}
	for _, file := range lines(touched) {
		request.TestChanges = append(request.TestChanges, testChange{file, why})
	}
	front := map[shape]string{small: "---\nsize: small\n---\n", refactor: "---\nkind: refactor\n---\n"}[s]
	err = errors.Join(redErr, greenErr, touchedErr, err, disk.Remove(r.path("script")), os.MkdirAll(r.path("script"), 0o755))
	for name, text := range map[string]string{
		"agent.sh": agent, "red.patch": red, "green.patch": green, "answer.json": mapping.String(), "request.json": request.String(),
		"grant.json":    answer{Allow: lines(touched), Reason: why}.String(),
		"blueprint.md":  front + "# Replay a commit\n\n## Acceptance Criteria\n- AC-1: The commit's tests pass.\n",
		"settings.yaml": fmt.Sprintf(settings, r.path("script", "agent.sh"), r.path("script")),
	} {
		err = errors.Join(err, os.WriteFile(r.path("script", name), []byte(text), 0o644))
	}
	return err
}

var (
	testStart = regexp.MustCompile(`^func (Test\w+)\(|^\s*(?:async )?def (test\w*)\(|\b(?:it|test)\(\s*(?:'([^'\\]+)'|"([^"\\]+)")|` +
		`^\s*fn (\w+)\(\) \{|\bvoid (\w+)\(\)`)
	// leadsIn matches the lines that belong to the test after them.
	leadsIn = regexp.MustCompile(`^\s*($|[@#/*})\]])`)
)

// readTests names the tests that the commit adds or adds to.
func (r *repository) readTests(ctx context.Context, t *task) (names []string, err error) {
	patch, err := r.git(ctx, "diff", "--unified=1000000", "--no-renames", t.Parent, t.Red)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	for _, file := range files {
		for _, whole := range file.TextFragments {
			current := ""
			for _, line := range whole.Lines {
				if match := testStart.FindStringSubmatch(line.Line); match != nil && line.New() {
					current = strings.Join(match[1:], "")
				}
				if line.Op == gitdiff.OpAdd && current != "" && !leadsIn.MatchString(line.Line) && !slices.Contains(names, current) {
					names = append(names, current)
				}
			}
		}
	}
	return names, err
}
