package starter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/suite"
)

// reloaded is a board's suite as if it had just been read, with the same scripted judges.
func reloaded(source *board.Board) *suite.Loaded {
	loaded := &suite.Loaded{Suite: source.Suite, Scripted: map[string][]string{}, Hidden: source.Settings.Sandbox.Hide}
	for _, judge := range source.Suite.Judges {
		loaded.JudgeNames = append(loaded.JudgeNames, judge.Name)
		if judge.Scripted {
			loaded.Scripted[judge.Name] = source.Settings.Agents[judge.Agent].Command
		}
	}
	loaded.Subjects, loaded.Judges = nil, nil
	return loaded
}

// borrowAnswers takes the subjects, the runs and the answers from an earlier board or its copy.
func (d *boardDraft) borrowAnswers(store record.Store) error {
	dir := d.rescore
	if board.Exists(store, dir) {
		dir = board.Unread(store, dir).Dir
	}
	answers, err := board.ReadAnswers(dir)
	if err != nil {
		return fmt.Errorf("--rescore takes a board's id, or a folder that --out made: %w", err)
	}
	if d.given("agent") || d.given("model") {
		return errors.New("--rescore runs no agent, so it takes no --agent or --model; --judge names another judge")
	}
	d.answers = map[eval.Trial]*eval.Facts{}
	runs, cases := 0, map[string]int{}
	for i := range d.Cases {
		cases[d.Cases[i].Name] = i
	}
	for _, facts := range answers {
		c, known := cases[facts.Case]
		if !known {
			continue
		}
		if !slices.Contains(d.Subjects, facts.Subject) {
			d.Subjects = append(d.Subjects, facts.Subject)
		}
		t := eval.Trial{Case: c, Subject: slices.Index(d.Subjects, facts.Subject), Arm: facts.Arm, Run: facts.Run}
		if d.answers[t] != nil {
			return fmt.Errorf("%s has the answers of several boards: give one folder under its runs/", d.rescore)
		}
		d.answers[t] = facts
		if !t.Arm.IsControl() {
			runs = max(runs, t.Run)
		}
	}
	d.Runs = cmp.Or(d.runs, runs)
	if runs == 0 {
		return fmt.Errorf("%s has no answer to any case of this suite", d.rescore)
	}
	for _, t := range d.Trials() {
		if facts := d.answers[t]; facts == nil {
			return fmt.Errorf("%s has no answer for %s: finish that board, or choose fewer with --case or --runs", d.rescore, d.Title(t))
		} else if facts.PromptHash != eval.Hash(d.Prompt(t)) {
			return fmt.Errorf("the prompt or the skill of %s has changed since it was answered: run new trials, without --rescore", facts.Case)
		}
	}
	return nil
}
