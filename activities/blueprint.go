package activities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/tree"
)

// PlanInput asks the planner for a blueprint.
type PlanInput struct {
	Terms
	Guidance  []string `json:"guidance,omitempty"`
	Complaint string   `json:"complaint,omitempty"`
}

// Plan has the planner write a blueprint, and stores it if it is valid.
func (a *Activities) Plan(ctx context.Context, in PlanInput) (loop.Planned, error) {
	return once(ctx, a, in.Ref, "plan", func(ctx context.Context, s *session) (loop.Planned, error) {
		baseline, err := s.run.Judgment(record.BaselineKey)
		if err != nil {
			return loop.Planned{}, err
		}
		text, err := prompt.Planner{
			Task: s.run.Spec.Task, Guidance: in.Guidance, Complaint: in.Complaint, Part: s.run.Spec.Role(),
			Project: baseline.Project, Baseline: describeBaseline(baseline.Gates) + describeGaps(baseline.Gaps),
		}.Render()
		if err != nil {
			return loop.Planned{}, err
		}
		dir, err := s.view(ctx, in.Seq, s.site.Workspace.BaseTree())
		if err != nil {
			return loop.Planned{}, err
		}
		result, spent, err := s.call(ctx, call{
			Terms: in.Terms, agent: s.run.Spec.Settings.Roles.Planner, role: rolePlanner, root: dir,
			request: agent.Request{Role: rolePlanner, Phase: "plan", Prompt: text, ReadOnly: true},
		})
		planned := loop.Planned{Spent: spent, Failure: result.Failure}
		if err != nil || planned.Failure != nil {
			return planned, err
		}
		draft := unwrap(result.Answer)
		if problem := s.checkDraft(ctx, draft); problem != nil {
			planned.Failure = invalid("It is not valid:\n" + problem.Error())
			return planned, nil
		}
		planned.Hash, err = s.run.SaveBlueprint(draft)
		return planned, err
	})
}

var wrapped = regexp.MustCompile("(?s)\\A[^#]*?(?:```+|~~~+)(?:markdown|md)?[ \t]*\r?\n(.*)\n(?:```+|~~~+)[^`~]*\\z")

// unwrap takes a blueprint out of the code fence that models like to put round their answers.
func unwrap(answer string) string {
	if m := wrapped.FindStringSubmatch(answer); m != nil {
		answer = m[1]
	}
	return strings.TrimSpace(answer) + "\n"
}

func (s *session) checkDraft(ctx context.Context, draft string) error {
	if s.run.Spec.Role() != loop.PartSplit {
		return s.checkBlueprint(ctx, draft, "")
	}
	document, err := plan.Parse([]byte(draft))
	if err != nil {
		return err
	}
	for _, task := range append(document.Tasks, plan.Section{Inline: document.Inline}) {
		if task.Inline != "" {
			err = errors.Join(err, s.checkBlueprint(ctx, task.Inline, ""))
		}
	}
	return err
}

// checkBlueprint holds a planner to the repository: it may not name a file elsewhere to be copied in, other than the
// design reference that the run already has.
func (s *session) checkBlueprint(ctx context.Context, draft, design string) error {
	parsed, err := blueprint.Parse([]byte(draft))
	if err != nil || parsed.VisualRef == "" || parsed.VisualRef == design || parsed.VisualIsAddress() {
		return err
	}
	if _, err := s.site.Workspace.Read(ctx, s.site.Workspace.BaseTree(), path.Clean(parsed.VisualRef)); err != nil {
		return fmt.Errorf("visual_ref %q is not a file in the repository", parsed.VisualRef)
	}
	return nil
}

// FreezeInput names the blueprint to freeze, and the version before it, if any.
type FreezeInput struct {
	Ref
	Hash    string        `json:"hash"`
	Earlier loop.Contract `json:"earlier,omitzero"`
	// Frozen holds the frozen tests, and Mapping names those that RED wrote.
	Frozen  tree.ID             `json:"frozen,omitempty"`
	Mapping map[string][]string `json:"mapping,omitempty"`
}

// Freeze reads a stored blueprint, and says what the baseline already proves of it.
func (a *Activities) Freeze(ctx context.Context, in FreezeInput) (loop.Frozen, error) {
	return once(ctx, a, in.Ref, "freeze", func(ctx context.Context, s *session) (loop.Frozen, error) {
		parsed, text, err := s.run.Frozen(in.Hash, nil)
		if err != nil {
			return loop.Frozen{}, err
		}
		quick, err := prompt.QuickBlueprint(s.run.Spec.Task)
		if err != nil {
			return loop.Frozen{}, err
		}
		baseline, err := s.site.Gates.Baseline(ctx)
		if err != nil {
			return loop.Frozen{}, err
		}
		frozen := loop.Frozen{Contract: loop.Contract{
			Hash: in.Hash, Version: nextVersion(in.Earlier.Version, parsed.Version), Kind: parsed.Kind, Small: parsed.Small,
			Rated: parsed.Rated(), VisualStrict: parsed.VisualStrict, FromTask: text == s.site.Redactor.String(quick),
			CriteriaHash: fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, parsed.Criteria, parsed.Tests))),
		}}
		exist, failing := baseline.Proves(parsed.Tests)
		if exist && len(failing) > 0 && len(parsed.Unmapped()) == 0 {
			frozen.Contract.FailsOnBase, frozen.Failing = true, s.site.ScrubFindings(failing, loop.MaxFindings)
		}
		return frozen, errors.Join(s.compareVersions(ctx, in, parsed, &frozen), s.freezeDesign(ctx, in.Hash, parsed))
	})
}

// compareVersions says what a revision does to the tests that are frozen.
func (s *session) compareVersions(ctx context.Context, in FreezeInput, parsed *blueprint.Blueprint, frozen *loop.Frozen) error {
	if in.Earlier.Hash == "" {
		return nil
	}
	earlier, _, err := s.run.Frozen(in.Earlier.Hash, nil)
	if err != nil {
		return err
	}
	frozen.OnlyAllowsMore = parsed.OnlyAllowsMore(earlier)
	added := s.site.Gates.Leave(ctx, slices.DeleteFunc(slices.Clone(parsed.TestChanges), func(c blueprint.TestChange) bool {
		return slices.Contains(earlier.TestChanges, c)
	}))
	ws := s.site.Workspace
	written, err := ws.Changes(ctx, ws.BaseTree(), cmp.Or(in.Frozen, ws.BaseTree()))
	frozen.FreesRedTests = slices.ContainsFunc(written, func(c tree.Change) bool { return added.File(c.Path) }) ||
		slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(in.Mapping))...), func(name string) bool { return added.Test(lang.Test{Name: name}) })
	return err
}

// nextVersion keeps the version that a blueprint gives itself, unless that is no advance.
func nextVersion(earlier, given string) string {
	was, _ := strconv.ParseFloat(strings.TrimPrefix(earlier, "v"), 64)
	now, _ := strconv.ParseFloat(strings.TrimPrefix(given, "v"), 64)
	if earlier == "" || now > was {
		return given
	}
	return fmt.Sprintf("v%d", int(was)+1)
}

// freezeDesign puts the design reference where agents can read it and not change it: the copy that
// came with the blueprint, or else the base's.
func (s *session) freezeDesign(ctx context.Context, hash string, parsed *blueprint.Blueprint) error {
	if parsed.VisualRef == "" || parsed.VisualIsAddress() {
		return nil
	}
	content, err := os.ReadFile(s.run.DesignPath(hash))
	if errors.Is(err, fs.ErrNotExist) {
		content, err = s.site.Workspace.Read(ctx, s.site.Workspace.BaseTree(), path.Clean(parsed.VisualRef))
	}
	if err != nil {
		return fmt.Errorf("visual_ref %q: %w", parsed.VisualRef, err)
	}
	return record.WriteFile(s.designPath(hash, parsed), content)
}

func (s *session) designPath(hash string, parsed *blueprint.Blueprint) string {
	if parsed.VisualRef == "" || parsed.VisualIsAddress() {
		return parsed.VisualRef
	}
	return filepath.Join(s.site.InputsDir(), hash[:12], path.Base(parsed.VisualRef))
}

// Goal names the frozen blueprint and the coder's mapping of it to tests.
type Goal struct {
	Hash    string              `json:"hash"`
	Version string              `json:"version"`
	Mapping map[string][]string `json:"mapping,omitempty"`
}

func (s *session) goal(goal Goal) (*blueprint.Blueprint, prompt.Goal, error) {
	parsed, text, err := s.run.Frozen(goal.Hash, goal.Mapping)
	if err != nil {
		return nil, prompt.Goal{}, err
	}
	return parsed, prompt.Goal{Blueprint: text, Version: goal.Version, Tests: parsed.Tests, Design: s.designPath(goal.Hash, parsed)}, nil
}
