package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// ReviseInput asks the planner whether the frozen blueprint needs a next version.
type ReviseInput struct {
	Terms
	Goal Goal `json:"goal"`
	// Tree is what the planner gets to read.
	Tree     tree.ID       `json:"tree"`
	Petition loop.Petition `json:"petition"`
}

// Revise has the planner weigh a person's notes, or rule on the coder's request for test changes.
func (a *Activities) Revise(ctx context.Context, in ReviseInput) (loop.Revised, error) {
	return once(ctx, a, in.Ref, "revise", func(ctx context.Context, s *session) (loop.Revised, error) {
		_, goal, err := s.goal(in.Goal)
		if err != nil {
			return loop.Revised{}, err
		}
		baseline, err := s.run.Judgment(record.BaselineKey)
		if err != nil {
			return loop.Revised{}, err
		}
		question := prompt.Reviser{Project: baseline.Project, Task: s.run.Spec.Task, Goal: goal, Petition: in.Petition}
		request := agent.Request{Role: rolePlanner, Phase: string(loop.Revise), ReadOnly: true}
		if len(in.Petition.Request) > 0 {
			change, err := s.change(ctx, "", "", in.Tree)
			if err != nil && !errors.Is(err, errDiffTooLarge) {
				return loop.Revised{}, err
			}
			request.Phase, question.Diff = string(loop.Permit), finding.Clip(string(change.diff), maxRulingDiff)
		}
		if request.Prompt, err = question.Render(); err != nil {
			return loop.Revised{}, err
		}
		dir, err := s.view(ctx, in.Seq, in.Tree)
		if err != nil {
			return loop.Revised{}, err
		}
		result, spent, err := s.call(ctx, call{Terms: in.Terms, agent: s.run.Spec.Settings.Roles.Planner, role: rolePlanner, root: dir, request: request})
		revised := loop.Revised{Spent: spent, Failure: result.Failure}
		if err != nil || revised.Failure != nil {
			return revised, err
		}
		if strings.TrimSpace(result.Answer) == "" {
			revised.Failure = &spend.Failure{Class: spend.Crashed, Message: "it gave no answer"}
			return revised, nil
		}
		next, problem := s.readRevision(ctx, result.Answer, in, &revised)
		if problem != nil {
			return loop.Revised{Spent: spent, Failure: invalid(problem.Error())}, nil
		}
		if next != "" && next != goal.Blueprint {
			if revised.Hash, err = s.run.SaveBlueprint(next); err == nil {
				err = s.keepDesign(in.Goal.Hash, revised.Hash)
			}
		}
		return revised, err
	})
}

// maxRulingDiff is as much of the work as a ruling is shown. The planner can read the files for the rest.
const maxRulingDiff = 100 << 10

// readRevision returns the next version's text, or "" for none. On the coder's request the planner can only allow what
// was asked, so that nothing the coder writes can talk it into another goal.
func (s *session) readRevision(ctx context.Context, text string, in ReviseInput, revised *loop.Revised) (string, error) {
	object, _ := agent.LastJSON(text)
	var answer struct {
		Reason    string   `json:"reason"`
		Allow     []string `json:"allow"`
		Blueprint string   `json:"blueprint"`
	}
	if json.Unmarshal(object, &answer) != nil || said(answer.Reason) == "" {
		return "", errors.New("the answer does not end with a JSON object of the form that was asked for, with a reason")
	}
	revised.Reason = finding.Clip(oneLine(s.clip(answer.Reason)), 600)
	earlier, next, err := s.run.Frozen(in.Goal.Hash, nil)
	if err != nil {
		return "", err
	}
	request := in.Petition.Request
	rewritten := len(request) == 0 && said(answer.Blueprint) != ""
	if rewritten {
		next = unwrap(s.site.Redactor.String(answer.Blueprint))
		if err := s.checkBlueprint(ctx, next, earlier.VisualRef); err != nil {
			return "", fmt.Errorf("the blueprint is not valid:\n%w", err)
		}
	}
	var allowed []blueprint.TestChange
	for _, written := range answer.Allow[:min(len(answer.Allow), maxRequests)] {
		pattern, ok := s.testPattern(said(written))
		asked := slices.ContainsFunc(request, func(c blueprint.TestChange) bool { return c.Pattern == pattern })
		if !ok || len(request) > 0 && !asked {
			return "", fmt.Errorf("%.200q cannot be allowed: give each path from the repository's root, and on a request exactly as it was asked for", written)
		}
		allowed = append(allowed, blueprint.TestChange{Pattern: pattern, Reason: revised.Reason})
		if !rewritten {
			revised.Allowed = append(revised.Allowed, pattern)
		}
	}
	if len(allowed) == 0 {
		return next, nil
	}
	return blueprint.Allow(next, allowed)
}

// keepDesign gives the next version the design reference that came with the earlier one, if it still names it.
func (s *session) keepDesign(earlier, next string) error {
	was, _, wasErr := s.run.Frozen(earlier, nil)
	now, _, nowErr := s.run.Frozen(next, nil)
	if err := errors.Join(wasErr, nowErr); err != nil || was.VisualRef != now.VisualRef {
		return err
	}
	return copyDesign(s.run.DesignPath(earlier), s.run.DesignPath(next))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
