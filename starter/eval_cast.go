package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
)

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
		subject.Scripted = true
		defined = config.Agent{Kind: "command", Family: "scripted", Command: d.withoutKeys(argv)}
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
		subject.Agent = slug(label) + "-" + eval.Hash(label)[:4]
		if d.settings.Agents == nil {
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

// inspect records each CLI's version.
func (d *boardDraft) inspect(ctx context.Context, subjects []eval.Subject) {
	for i, subject := range subjects {
		if spec, err := cast.Spec(d.settings, subject.Agent); err == nil {
			subjects[i].Version = agent.Inspect(ctx, spec, proc.Local{}, os.Environ()).Version
		}
	}
}
