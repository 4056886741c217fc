package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
	"github.com/dualring/dualring/internal/site"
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

// keepSecretsOut redacts the words that a board stores, tells subjects and judges, and exports.
func (d *boardDraft) keepSecretsOut() error {
	redactor := site.Redactor(d.settings, os.Environ())
	d.Name = redactor.String(d.Name)
	named := map[string]bool{}
	for i := range d.Cases {
		c := &d.Cases[i]
		c.Redact(redactor.String)
		switch {
		case named[c.Name]:
			return fmt.Errorf("two cases are named %q once secrets are redacted: rename one", c.Name)
		case d.rescore == "" && hasCredentials(c.Start.Repo):
			return errors.New("the repositories' URL has credentials in it, which would be stored with the board: give them to git through a credential helper")
		}
		named[c.Name] = true
	}
	return nil
}

// hideAnswers closes the sandbox over what would give an answer away, and over the programs that stubs stand in for.
// A folder that the person made writable stays whole, as no file can be created beside a hidden one.
func (d *boardDraft) hideAnswers() {
	box := &d.settings.Sandbox
	writable := realPaths(box.Write)
	hidden := slices.DeleteFunc(slices.Clone(d.Hidden), func(path string) bool {
		return slices.ContainsFunc(writable, func(dir string) bool {
			_, inside := within(dir, path)
			return inside
		})
	})
	switch {
	case !box.Enabled:
		d.Exposed = "the sandbox was off, so the suite's own files could be read"
	case len(hidden) < len(d.Hidden):
		d.Exposed = "sandbox.write opens the suite's own files"
	default:
		d.Exposed = ""
	}
	slices.Sort(hidden)
	box.Hide = append(box.Hide, suite.Condense(hidden, realPaths(box.Read))...)
	stubbed := map[string]bool{}
	for _, c := range d.Cases {
		for name := range c.Stubs {
			if stubbed[name] {
				continue
			}
			stubbed[name] = true
			if program, err := exec.LookPath(name); err == nil {
				box.Hide = append(box.Hide, program)
			}
		}
	}
}

// realPaths resolves links, and leaves out what does not exist.
func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	return resolved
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
