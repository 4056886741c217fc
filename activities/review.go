package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/review"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// ReviewInput asks one reviewer about one part of a tree's diff.
type ReviewInput struct {
	Terms
	Goal     Goal          `json:"goal"`
	Tree     tree.ID       `json:"tree"`
	Seat     int           `json:"seat"`
	Agent    string        `json:"agent"`
	Part     int           `json:"part"`
	Question loop.Question `json:"question"`
	// Formatted is the tree that the diff starts from, if the gates have said.
	Formatted tree.ID `json:"formatted,omitempty"`
}

// Review asks the primary reviewer for a verdict.
func (a *Activities) Review(ctx context.Context, in ReviewInput) (loop.Answer, error) {
	return a.ask(ctx, in, roleReviewer, agent.Request{Role: roleReviewer, Phase: "review"})
}

// Escalation asks the primary reviewer why the coder is stuck.
func (a *Activities) Escalation(ctx context.Context, in ReviewInput) (loop.Answer, error) {
	return a.ask(ctx, in, roleReviewer, agent.Request{Role: roleReviewer, Phase: "escalation"})
}

// Challenge asks a reviewer of another family what the primary missed.
func (a *Activities) Challenge(ctx context.Context, in ReviewInput) (loop.Answer, error) {
	return a.ask(ctx, in, roleChallenger+"-"+in.Agent, agent.Request{Role: roleChallenger, Phase: "review"})
}

func (a *Activities) ask(ctx context.Context, in ReviewInput, role string, request agent.Request) (loop.Answer, error) {
	return once(ctx, a, in.Ref, role, func(ctx context.Context, s *session) (loop.Answer, error) {
		s.reviewing.Add(1)
		defer s.reviewing.Add(-1)
		answer := loop.Answer{Seat: in.Seat}
		question, err := s.question(ctx, in)
		if errors.Is(err, errDiffTooLarge) {
			answer.Failure = &spend.Failure{Class: spend.Fatal, Message: err.Error(), Cure: "Have the coder remove generated files, or split the task."}
			return answer, nil
		} else if err != nil {
			return answer, err
		}
		if request.Prompt, err = question.Render(); err != nil {
			return answer, err
		}
		dir, err := s.view(ctx, in.Seq, in.Tree)
		if err != nil {
			return answer, err
		}
		request.Schema, request.ReadOnly = review.Schema, true
		result, spent, err := s.call(ctx, call{Terms: in.Terms, agent: in.Agent, role: role, root: dir, request: request})
		answer.Spent, answer.Failure, answer.Parts = spent, result.Failure, question.Parts
		if err != nil || answer.Failure != nil {
			return answer, err
		}
		object, found := agent.LastJSON(result.Answer)
		if !found {
			answer.Failure = invalid("the answer has no JSON object")
		} else if answer.Review, err = review.Parse(object, question.Rated); err != nil {
			answer.Failure = invalid(err.Error())
		}
		return answer, nil
	})
}

const (
	maxWarnings = 60
	// maxFiles bounds a prompt's list of changed files.
	maxFiles = 100
)

func (s *session) question(ctx context.Context, in ReviewInput) (prompt.Reviewer, error) {
	parsed, goal, err := s.goal(in.Goal)
	if err != nil {
		return prompt.Reviewer{}, err
	}
	judgment, err := s.run.Judgment(in.Tree)
	if err != nil {
		return prompt.Reviewer{}, err
	}
	baseline, err := s.run.Judgment(record.BaselineKey)
	if err != nil {
		return prompt.Reviewer{}, err
	}
	dropped, err := s.keptIgnored(ctx, in.Tree)
	if err != nil {
		return prompt.Reviewer{}, err
	}
	change, err := s.change(ctx, in.Formatted, in.Question.Last.Tree, in.Tree)
	if err != nil {
		return prompt.Reviewer{}, err
	}
	parts := review.Parts(change.diff)
	question := prompt.Reviewer{
		Goal: goal, Question: in.Question, Rated: parsed.Rated(), Combined: s.run.Spec.Role() == loop.PartWhole,
		Diff: parts[in.Part], Part: in.Part + 1, Parts: len(parts), TestChanges: judgment.TestChanges,
		Unverified: slices.Compact(slices.Sorted(slices.Values(slices.Concat(judgment.Gaps, baseline.Gaps)))), Dropped: dropped,
		Formatted: firstNames(change.formatted, maxFiles), Whole: firstNames(change.whole, maxFiles),
	}
	for _, gate := range judgment.Gates {
		question.Warnings = append(question.Warnings, finding.Warnings(gate.Findings)...)
		if gate.Status == finding.NotRun {
			question.Gaps = append(question.Gaps, gate.Gate)
		}
	}
	question.MoreWarnings = max(len(question.Warnings)-maxWarnings, 0)
	question.Warnings = finding.Capped(question.Warnings, maxWarnings)
	return question, nil
}

// keptIgnored names the source files that the coder wrote, that git ignored, and that a tree lacks.
func (s *session) keptIgnored(ctx context.Context, id tree.ID) ([]string, error) {
	kept, err := s.site.Workspace.KeptIgnored(ctx, id)
	return firstNames(slices.Sorted(maps.Keys(kept)), maxLost), err
}

// firstNames shortens a list, and says so.
func firstNames(names []string, n int) []string {
	if len(names) <= n {
		return names
	}
	return append(names[:n:n], fmt.Sprintf("and %d more", len(names)-n))
}

// instructions are the files and folders from which agent CLIs take orders.
var instructions = []string{
	"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "context.md", "opencode.json", "opencode.jsonc",
	".claude", ".codex", ".gemini", ".opencode", ".agents", ".mcp.json",
}

// view checks a tree out for those who only read. Its instruction files are the base's, so that a
// coder cannot steer its reviewer; the diff still shows what the coder did to them.
func (s *session) view(ctx context.Context, seq int, id tree.ID) (string, error) {
	s.viewing.Lock()
	defer s.viewing.Unlock()
	if s.viewed == seq {
		return s.viewDir, nil
	}
	ws := s.site.Workspace
	changes, err := ws.Changes(ctx, s.origin(), id)
	if err != nil {
		return "", err
	}
	var undo []tree.Edit
	for _, change := range changes {
		if slices.ContainsFunc(strings.Split(path.Clean(strings.ToLower(change.Path)), "/"), func(name string) bool { return slices.Contains(instructions, name) }) {
			undo = append(undo, tree.Edit{Path: change.Path, From: s.origin()})
		}
	}
	if len(undo) > 0 {
		if id, err = ws.Compose(ctx, id, undo); err != nil {
			return "", err
		}
	}
	if s.viewDir, err = ws.Checkout(ctx, "review", id); err != nil {
		return "", err
	}
	s.viewed = seq
	return s.viewDir, nil
}
