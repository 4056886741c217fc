package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/suite"
	"github.com/dualring/dualring/internal/trial"
	"github.com/dualring/dualring/internal/view"
)

// boardDraft is a board that is being checked, before anything is stored or spent.
type boardDraft struct {
	evalOptions
	*suite.Loaded
	settings config.Settings
	// answers are those of an earlier board, when they are to be scored again.
	answers map[eval.Trial]*eval.Facts
}

func (a *app) draftBoard(o evalOptions) (d *boardDraft, err error) {
	d = &boardDraft{evalOptions: o}
	if o.path != "" {
		d.Loaded, err = suite.Load(o.path, o.Options)
	} else if source, missing := board.Open(a.store, o.rescore); missing == nil {
		d.Loaded = reloaded(source)
	} else {
		err = fmt.Errorf("%w\nTo score a folder of answers, give their suite too", missing)
	}
	if err != nil {
		return nil, err
	}
	if d.settings, err = config.Load(config.Layers{Explicit: o.config}); err != nil {
		return nil, err
	}
	o.caps.apply(&d.settings.Limits)
	d.hideAnswers()
	if err := errors.Join(d.settings.Validate(), d.applyFlags(), d.keepSecretsOut()); err != nil || o.dryRun && len(d.Agents) == 0 {
		return d, err
	}
	if o.rescore != "" {
		err = d.borrowAnswers(a.store)
	} else {
		err = d.seatSubjects()
	}
	if err = cmp.Or(err, d.seatJudges(), requireSandbox(d.settings)); err == nil && len(d.Trials()) > eval.MaxTrials {
		err = fmt.Errorf("that is more than %d trials, which is the limit: lower --runs, or choose cases with --case", eval.MaxTrials)
	}
	return d, err
}

func (d *boardDraft) applyFlags() error {
	d.Runs, d.Strict = cmp.Or(d.runs, d.Runs), d.Strict || d.strict
	if d.given("threshold") {
		d.Threshold = d.threshold
	}
	if d.agents != nil {
		d.Agents, d.Models = d.agents, nil
	}
	if d.models != nil {
		d.Models = d.models
	}
	chosen := func(glob string, c eval.Case) bool {
		matched, _ := path.Match(glob, c.Name)
		return matched || glob == c.Name || glob == c.Group
	}
	for _, glob := range d.cases {
		if !slices.ContainsFunc(d.Cases, func(c eval.Case) bool { return chosen(glob, c) }) {
			return fmt.Errorf("--case %s matches no case; --dry-run lists them", glob)
		}
	}
	d.Cases = slices.DeleteFunc(d.Cases, func(c eval.Case) bool {
		return d.cases != nil && !slices.ContainsFunc(d.cases, func(glob string) bool { return chosen(glob, c) })
	})
	if d.Kind == eval.Autonomy && d.given("threshold") && !slices.ContainsFunc(d.Cases, func(c eval.Case) bool { return c.Task.Verify != "" }) {
		return errors.New(`--threshold has nothing to judge, as no task has a "verify" command`)
	}
	return nil
}

// same reports whether a board measures just what this draft would.
func (d *boardDraft) same(ctx context.Context, b *board.Board) bool {
	encode := func(s eval.Suite) string {
		s.Subjects, s.Judges = slices.Clone(s.Subjects), slices.Clone(s.Judges)
		for _, subjects := range [][]eval.Subject{s.Subjects, s.Judges} {
			for i := range subjects {
				subjects[i].Version = ""
			}
		}
		text, _ := json.Marshal(s) // It has been encoded before.
		return string(text)
	}
	redefined := slices.ContainsFunc(slices.Concat(d.Subjects, d.Judges), func(s eval.Subject) bool {
		return !s.Scripted && !reflect.DeepEqual(d.settings.Agents[s.Agent], b.Settings.Agents[s.Agent])
	})
	return !redefined && encode(d.Suite) == encode(b.Suite) && (b.Rescores == "") == (d.rescore == "") && (b.Rescores != "" || trial.Unchanged(ctx, b))
}

func (a *app) createBoard(ctx context.Context, d *boardDraft) (*board.Board, error) {
	h := board.Header{UID: uuid.NewString(), Started: time.Now().UTC(), Origin: a.origin(ctx), Rescores: d.rescore, Limits: d.settings.Limits.ForLoop(), Jobs: d.jobs}
	h.ID = cmp.Or(d.id, slug(d.Name)+"-"+h.UID[:4])
	if _, err := a.store.Open(h.ID); !errors.Is(err, record.ErrNoRun) {
		return nil, record.Taken(h.ID)
	}
	var err error
	if h.Cluster, err = cluster.Outside(); err != nil {
		return nil, err
	}
	d.inspect(ctx, d.Judges)
	if d.rescore == "" {
		d.inspect(ctx, d.Subjects)
	}
	return board.Create(a.store, h, board.Spec{Suite: d.Suite, Settings: d.settings}, func(b *board.Board) error {
		for i, t := range b.Trials {
			if d.answers != nil {
				if err := b.Finish(board.Job{Stage: board.Trial, Index: i}, d.answers[t]); err != nil {
					return err
				}
			}
		}
		for _, c := range d.Cases {
			// Other repositories are fetched by the canaries, several at once.
			if d.answers == nil && c.Start.Repo == "" {
				if _, _, err := trial.Freeze(ctx, b, c.Start); err != nil {
					return fmt.Errorf("cannot copy the fixture of %s: %w", c.Name, err)
				}
			}
		}
		return nil
	})
}

// describe shows each case as it was understood, with all that a model would be asked.
func (d *boardDraft) describe(w io.Writer) {
	view.Printf(w, "%s is a sound %s suite: %s, %s of each.\n", d.Name, d.Kind, plural.Count(len(d.Cases), "case"), plural.Count(d.Runs, "run"))
	if len(d.Subjects) > 0 {
		view.Printf(w, "It takes %s and %s.\n", plural.Count(len(d.Trials()), "trial"), plural.Count(len(d.Judgings("")), "judging"))
	}
	for _, c := range d.Cases {
		var parts []string
		for noun, n := range map[string]int{"skill": len(c.Skills), "oracle": len(c.Oracles), "rubric item": len(c.Rubric.Items), "held-out file": len(c.Task.HeldOut)} {
			if n > 0 {
				parts = append(parts, plural.Count(n, noun))
			}
		}
		slices.Sort(parts)
		if c.Start.Folder != "" {
			parts = append(parts, "the fixture "+filepath.Base(c.Start.Folder))
		}
		view.Printf(w, "\n%s\n  | %s\n", strings.TrimSuffix(c.Name+": "+strings.Join(parts, ", "), ": "), strings.ReplaceAll(c.Prompt, "\n", "\n  | "))
	}
}
