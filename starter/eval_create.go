package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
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

func (a *app) draftBoard(ctx context.Context, o evalOptions) (d *boardDraft, err error) {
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
	d.settings.Sandbox.Hide = slices.Concat(d.settings.Sandbox.Hide, d.Hidden)
	if err := errors.Join(d.settings.Validate(), d.applyFlags()); err != nil || o.dryRun && len(d.Agents) == 0 {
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

// reloaded is a board's suite as if it had just been read, with the same scripted judges.
func reloaded(source *board.Board) *suite.Loaded {
	loaded := &suite.Loaded{Suite: source.Suite, Scripted: map[string][]string{}, Hidden: source.Settings.Sandbox.Hide}
	for _, judge := range source.Suite.Judges {
		if loaded.JudgeNames = append(loaded.JudgeNames, judge.Name); judge.Scripted {
			loaded.Scripted[judge.Name] = source.Settings.Agents[judge.Agent].Command
		}
	}
	loaded.Subjects, loaded.Judges = nil, nil
	return loaded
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
	redactor := site.Redactor(d.settings, os.Environ())
	for i := range d.Cases {
		c := &d.Cases[i]
		if c.Prompt = redactor.String(c.Prompt); !d.settings.Sandbox.Enabled {
			c.Contaminated = "the sandbox is off, so the agent could read the skill and the rubric"
		}
	}
	return nil
}

func (d *boardDraft) seatSubjects() error {
	if len(d.Agents) == 0 {
		d.Agents = []string{d.settings.Roles.Coder}
	}
	if d.Agents[0] == "" {
		found := agent.Detect(os.Environ())
		if len(found) == 0 {
			return fmt.Errorf("no agent was found: install claude, codex, gemini or opencode, or set roles.coder in %s", config.UserFile())
		}
		d.Agents[0] = found[0].Name
	}
	for _, name := range d.Agents {
		names := []string{name}
		if len(d.Models) > 0 && !strings.Contains(name, "@") {
			names = nil
			for _, model := range d.Models {
				names = append(names, name+"@"+model)
			}
		}
		for _, name := range names {
			subject, err := d.seat(name)
			if err != nil {
				return err
			}
			if spec, _ := cast.Spec(d.settings, subject.Agent); d.Kind == eval.Autonomy && !agent.CanEdit(spec) {
				return fmt.Errorf("%s cannot do a task, as an API agent only reads files: give a CLI with --agent", name)
			}
			if !slices.Contains(d.Subjects, subject) {
				d.Subjects = append(d.Subjects, subject)
			}
		}
	}
	return nil
}

func (d *boardDraft) seatJudges() error {
	if !d.NeedsJudge() || len(d.Subjects) == 0 {
		return nil
	}
	// A script that marks scripted answers cannot mark a model's.
	if slices.ContainsFunc(d.Subjects, func(s eval.Subject) bool { return !s.Scripted }) {
		d.JudgeNames = slices.DeleteFunc(d.JudgeNames, func(name string) bool { return d.Scripted[name] != nil })
	}
	if d.judges != nil {
		d.JudgeNames = d.judges
	}
	if len(d.JudgeNames) > 2 {
		return errors.New("--judge takes the judge that scores, and at most one to compare it with")
	} else if len(d.JudgeNames) == 0 {
		d.JudgeNames = []string{cmp.Or(d.settings.Roles.Judge, d.settings.Roles.Coder, d.Subjects[0].Name)}
	}
	for _, name := range d.JudgeNames {
		judge, err := d.seat(name)
		if err != nil {
			return err
		}
		d.Judges = append(d.Judges, judge)
	}
	return nil
}

// seat gives NAME or NAME@MODEL an entry in the board's settings, and checks that it can be called.
func (d *boardDraft) seat(label string) (eval.Subject, error) {
	name, model, _ := strings.Cut(label, "@")
	subject := eval.Subject{Name: label, Agent: name}
	defined := d.settings.Agents[name]
	if argv := d.Scripted[name]; argv != nil {
		subject.Scripted, defined = true, config.Agent{Kind: "command", Family: "scripted", Command: d.withoutKeys(argv)}
	} else if spec, err := cast.Spec(d.settings, name); err != nil {
		return subject, err
	} else {
		defined.Kind = spec.Kind
	}
	if model != "" && model != defined.Model {
		// What was said of another model's family and prices may not hold for this one.
		defined.Model, defined.Family, defined.Prices = model, cmp.Or(agent.FamilyOf(model), defined.Family), nil
	}
	if subject.Scripted || model != "" {
		if subject.Agent = slug(label) + "-" + eval.Hash(label)[:4]; d.settings.Agents == nil {
			d.settings.Agents = map[string]config.Agent{}
		}
		d.settings.Agents[subject.Agent] = defined
	}
	voice, err := cast.Voice(d.settings, subject.Agent)
	if err == nil {
		err = cast.Check(d.settings, subject.Agent, os.Environ())
	}
	subject.Kind, subject.Family, subject.Model = defined.Kind, voice.Family, defined.Model
	return subject, err
}

// withoutKeys keeps models' keys from a suite's own program, as they are kept from its other commands.
func (d *boardDraft) withoutKeys(argv []string) []string {
	command, kept := []string{"env"}, secret.ForGates(os.Environ(), d.settings.KeyNames()...)
	for _, variable := range secret.ForAgents(os.Environ()) {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(kept, variable) {
			command = append(command, "-u", name)
		}
	}
	return append(command, argv...)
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
	runs := 0
	for _, facts := range answers {
		c := slices.IndexFunc(d.Cases, func(c eval.Case) bool { return c.Name == facts.Case })
		if c < 0 {
			continue
		}
		if !slices.Contains(d.Subjects, facts.Subject) {
			d.Subjects = append(d.Subjects, facts.Subject)
		}
		t := eval.Trial{Case: c, Subject: slices.Index(d.Subjects, facts.Subject), Arm: facts.Arm, Run: facts.Run}
		if d.answers[t] != nil {
			return fmt.Errorf("%s has the answers of several boards: give one folder under its runs/", d.rescore)
		}
		if d.answers[t] = facts; !t.Arm.IsControl() {
			runs = max(runs, t.Run)
		}
	}
	if d.Runs = cmp.Or(d.runs, runs); runs == 0 {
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
	return encode(d.Suite) == encode(b.Suite) && (b.Rescores == "") == (d.rescore == "") && (b.Rescores != "" || trial.Unchanged(ctx, b))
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

// inspect records each CLI's version.
func (d *boardDraft) inspect(ctx context.Context, subjects []eval.Subject) {
	for i, subject := range subjects {
		if spec, err := cast.Spec(d.settings, subject.Agent); err == nil {
			subjects[i].Version = agent.Inspect(ctx, spec, proc.Local{}, os.Environ()).Version
		}
	}
}

// describe shows each case as it was understood, with all that a model would be asked.
func (d *boardDraft) describe(w io.Writer) {
	view.Printf(w, "%s is a sound %s suite: %s, %s of each.\n", d.Name, d.Kind, loop.Count(len(d.Cases), "case"), loop.Count(d.Runs, "run"))
	if len(d.Subjects) > 0 {
		view.Printf(w, "It takes %s and %s.\n", loop.Count(len(d.Trials()), "trial"), loop.Count(len(d.Judgings("")), "judging"))
	}
	for _, c := range d.Cases {
		var parts []string
		for noun, n := range map[string]int{"skill": len(c.Skills), "oracle": len(c.Oracles), "rubric item": len(c.Rubric.Items), "held-out file": len(c.Task.HeldOut)} {
			if n > 0 {
				parts = append(parts, loop.Count(n, noun))
			}
		}
		slices.Sort(parts)
		if c.Start.Folder != "" {
			parts = append(parts, "the fixture "+filepath.Base(c.Start.Folder))
		}
		view.Printf(w, "\n%s\n  | %s\n", strings.TrimSuffix(c.Name+": "+strings.Join(parts, ", "), ": "), strings.ReplaceAll(c.Prompt, "\n", "\n  | "))
	}
}
