package activities

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/tree"
)

// CodeInput asks the coder for one turn.
type CodeInput struct {
	Terms
	Brief loop.Brief `json:"brief"`
	// Standard is what the turn will be judged by, which its hooks tell it as it goes.
	Standard Standard `json:"standard"`
}

// Turn is what became of a coder's turn.
type Turn struct {
	loop.Coded
	// Snapshot answers the action that follows a finished turn, and so saves a round through Temporal.
	Snapshot *loop.Snapshotted `json:"snapshot,omitempty"`
}

// CoderTurn runs the coder in its workspace. An interrupted turn starts again on its own edits.
func (a *Activities) CoderTurn(ctx context.Context, in CodeInput) (Turn, error) {
	return once(ctx, a, in.Ref, "code", func(ctx context.Context, s *session) (Turn, error) {
		coded, err := s.code(ctx, in)
		turn := Turn{Coded: coded}
		if err != nil || coded.Failure != nil {
			return turn, err
		}
		// The turn has been paid for, so a snapshot that fails is left for its own action to report.
		if snapshot, err := s.snapshot(ctx, in.Step, true); err == nil {
			turn.Snapshot = &snapshot
		}
		return turn, nil
	})
}

func (s *session) code(ctx context.Context, in CodeInput) (loop.Coded, error) {
	parsed, goal, err := s.goal(in.Standard.Goal)
	if err != nil {
		return loop.Coded{}, err
	}
	if err := s.offerFrozen(ctx, in.Standard.Frozen, in.Brief.Attempts); err != nil {
		return loop.Coded{}, err
	}
	leave := s.site.Gates.Leave(ctx, parsed.TestChanges)
	in.Brief.Refusals = slices.DeleteFunc(in.Brief.Refusals, func(c blueprint.TestChange) bool { return leave.File(c.Pattern) })
	question := prompt.Coder{Goal: goal, Brief: in.Brief, Unmapped: parsed.Unmapped()}
	if err := s.describeWork(ctx, in, &question); err != nil {
		return loop.Coded{}, err
	}
	text, err := question.Render()
	if err != nil {
		return loop.Coded{}, err
	}
	dir := s.site.Workspace.AgentDir()
	// A manifest that the coder broke fails here too. The gates report it, and the coder can mend it.
	_ = s.site.Gates.Setup(ctx, dir)
	env, err := s.site.CoderEnv(ctx)
	if err != nil {
		return loop.Coded{}, err
	}
	result, spent, err := s.call(ctx, call{
		Terms: in.Terms, agent: s.run.Spec.Settings.Roles.Coder, role: roleCoder, root: dir, env: env,
		request: agent.Request{
			Role: roleCoder, Phase: string(in.Brief.Phase), Prompt: text,
			Guard: guard{turn: ctx, session: s, request: s.gateRequest(in.Standard, parsed), mayAsk: in.Brief.Delegated && in.Brief.Phase != loop.PhaseRefactor},
		},
	})
	coded := loop.Coded{Spent: spent, Failure: result.Failure, HooksLive: result.HooksLive, FoldedBytes: len(text) - len(goal.Blueprint)}
	if coded.Failure == nil {
		s.readTurn(ctx, result.Answer, parsed, &coded)
	}
	return coded, err
}

// describeWork tells the coder of the project, and of its folder as that is now.
func (s *session) describeWork(ctx context.Context, in CodeInput, question *prompt.Coder) error {
	baseline, err := s.run.Judgment(record.BaselineKey)
	if err != nil {
		return err
	}
	// An attempt that failed or was interrupted has left edits that no snapshot has.
	if in.Brief.Retried || len(s.run.Call(in.Seq, roleCoder).Attempts()) > 0 {
		if now, err := s.snapshot(ctx, in.Step, false); err == nil {
			question.Tree = now.Tree
		}
	}
	changed, err := s.changed(ctx, s.origin(), question.Tree)
	question.Project, question.OldFaults, question.Changed = baseline.Project, describeOldFaults(baseline), firstNames(changed, maxFiles)
	for _, gate := range s.run.Spec.Settings.Gates.Commands { // a resume may have changed them
		question.Project.Commands = append(question.Project.Commands, s.clip("`"+strings.TrimSpace(gate.Run)+"`"))
	}
	return err
}

// offerFrozen gives the coder a copy of each frozen file that the gates want back. RED's tests are in
// no commit of its clone, so after a "git clean" it has no other way to them.
func (s *session) offerFrozen(ctx context.Context, frozen tree.ID, attempts []loop.Attempt) error {
	if len(attempts) == 0 {
		return nil
	}
	findings := attempts[len(attempts)-1].Findings
	for i, f := range findings {
		if !f.RefusesEdit() || !filepath.IsLocal(f.File) {
			continue
		}
		content, err := s.site.Workspace.Read(ctx, frozen, f.File)
		if err != nil {
			continue // the file is new, or no plain file
		}
		kept := filepath.Join(s.site.InputsDir(), frozen.Short(), f.File)
		if err := record.WriteFile(kept, content); err != nil {
			return err
		}
		findings[i].Suggestion += " The file as it was frozen: " + kept
	}
	return nil
}

// guard answers an agent's hooks. They fail open, so it is feedback: the gates are the boundary.
type guard struct {
	// turn ends when the run is suspended, cancelled or capped.
	turn    context.Context
	session *session
	request gates.Request
	// mayAsk lets the coder edit a frozen test and ask afterwards, so that permission costs it no second turn.
	mayAsk bool
}

func (g guard) relative(path string) (string, bool) {
	root := g.session.site.Workspace.AgentDir()
	// A CLI may report paths with links resolved, as when the state directory is under one.
	resolved, _ := filepath.EvalSymlinks(root)
	for _, dir := range []string{root, resolved} {
		if rel, inside := disk.Inside(dir, path); inside {
			return rel, true
		}
	}
	return "", false
}

func (g guard) BeforeEdit(ctx context.Context, path string) string {
	if g.turn.Err() != nil {
		return "The run has been stopped, and nothing more may be edited."
	}
	rel, inside := g.relative(path)
	if !inside {
		return ""
	}
	request := g.request
	if g.mayAsk {
		allowed := *request.Blueprint
		allowed.TestChanges, request.Blueprint = []blueprint.TestChange{{Pattern: "**"}}, &allowed
	}
	return g.session.site.Gates.EditDenial(ctx, request, rel)
}

func (g guard) AfterEdit(ctx context.Context, path string) string {
	rel, inside := g.relative(path)
	if !inside {
		return ""
	}
	var feedback strings.Builder
	if g.mayAsk && g.session.site.Gates.EditDenial(ctx, g.request, rel) != "" {
		fmt.Fprintf(&feedback, "%s is frozen. Adding tests is fine. If this edit changes what it checks, undo it, or ask for it under \"test_changes\" in your answer.\n", rel)
	}
	found := g.session.site.Gates.CheckEdit(ctx, g.session.site.Workspace.AgentDir(), rel)
	for _, f := range g.session.site.ScrubFindings(found, loop.MaxFindings) {
		fmt.Fprintln(&feedback, f, f.Suggestion)
	}
	return strings.TrimSpace(feedback.String())
}
