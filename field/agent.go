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

// agent is scripted. It applies each phase's patch once, has nothing more to offer after that, and passes every review.
const agent = `cd "$(dirname "$0")" && script=$PWD && cd - >/dev/null
case $DUALRING_PHASE in
red | green)
	mv "$script/$DUALRING_PHASE.patch" "$script/applied" && git apply --allow-empty --whitespace=nowarn "$script/applied" && cat "$script/mapping.json"
	;;
*)
	echo '{"verdict": "pass", "findings": [], "criteria": [{"id": "AC-1", "status": "satisfied", "evidence": "a:1"}]}'
	;;
esac
`

const settings = `agents: {scripted: {kind: command, family: scripted, command: [sh, %q]}}
roles: {planner: scripted, coder: scripted, reviewer: scripted, challengers: []}
sandbox: {write: [%q]}
tdd: %t
gates: {skip: [%s]}
`

// script writes what the agent and the run need for one change.
func (r *repository) script(ctx context.Context, t *task, c change, m mode) error {
	greenFrom := t.Parent
	if !m.Quick && !m.TDDOff {
		greenFrom = t.Red
	}
	red, redErr := r.git(ctx, "diff", "--binary", t.Parent, t.Red)
	green, greenErr := r.git(ctx, "diff", "--binary", greenFrom, c.Commit)
	names, rewritten, err := r.readTests(ctx, t, m)
	mapping, _ := json.Marshal(map[string]map[string][]string{"tests": {"AC-1": names}})
	if m.TDDOff {
		mapping = nil
	}
	blueprint := "# Replay a commit\n\n## Acceptance Criteria\n- AC-1: The commit's tests pass.\n"
	if len(rewritten) > 0 {
		blueprint += "\n## Test Changes\n- " + strings.Join(rewritten, "\n- ") + "\n"
	}
	err = errors.Join(redErr, greenErr, err, disk.Remove(r.path("script")), os.MkdirAll(r.path("script"), 0o755))
	for name, text := range map[string]string{
		"agent.sh": agent, "red.patch": red, "green.patch": green, "mapping.json": string(mapping), "blueprint.md": blueprint,
		"settings.yaml": fmt.Sprintf(settings, r.path("script", "agent.sh"), r.path("script"), !m.TDDOff, strings.Join(m.Skip, ", ")),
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

// readTests names the tests that the commit adds or adds to, and the files in which it rewrites old test lines,
// which the author of a blueprint would list.
func (r *repository) readTests(ctx context.Context, t *task, m mode) (names, rewritten []string, err error) {
	patch, err := r.git(ctx, "diff", "--unified=1000000", "--no-renames", t.Parent, t.Red)
	if err != nil {
		return nil, nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	for _, file := range files {
		for _, whole := range file.TextFragments {
			if whole.LinesDeleted > 0 || m.AllowTests && !file.IsNew {
				rewritten = append(rewritten, file.OldName)
			}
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
	return names, rewritten, err
}
