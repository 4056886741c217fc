package gates

import (
	"context"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/recipe"
)

// step is one thing that is done in a clean room: one of the project's own commands, a command gate, or else our own run
// of a project's tests, for when no command that passed has run them.
type step struct {
	recipe.Command
	gate    *Command
	project *project
}

// name is the same in every tree.
func (st step) name() string {
	switch {
	case st.gate != nil:
		return "the gate " + st.gate.Name
	case st.project != nil && st.Dir == ".":
		return st.project.testGate()
	case st.project != nil:
		return st.project.testGate() + " in " + st.Dir
	}
	return st.String()
}

func (st step) isOwn() bool { return st.gate == nil && st.project == nil }

// steps lists what a clean room would do with the site's tree, in order.
func (s *site) steps(ctx context.Context) []step {
	settings, subdir := s.runner.opts.Settings, s.runner.opts.Subdir
	var proposed []recipe.Command
	give := func(run string) {
		proposed = append(proposed, recipe.Command{Given: true, ProjectCommand: lang.ProjectCommand{Dir: subdir, Run: run, Purpose: lang.Tests}})
	}
	for _, command := range settings.Commands {
		give(command.Run)
	}
	for _, run := range settings.CleanRoom {
		give(run)
	}
	dirs := []string{subdir}
	for _, p := range s.projects {
		dirs = append(dirs, p.dir)
		if commander, ok := p.language.(lang.Commander); ok {
			for _, command := range commander.Commands(s.job(gateCleanRoom, p.dir)) {
				proposed = append(proposed, recipe.Command{ProjectCommand: command})
				if command.Purpose == lang.Tests {
					proposed[len(proposed)-1].Languages = []string{p.language.Name()}
				}
			}
		}
	}
	finds := settings.Detect && settings.CleanRoom == nil
	if !finds {
		dirs = nil
	}
	var own, gates, named []step
	found := recipe.Find(ctx, s.diff.To, dirs, proposed)
	for _, command := range settings.Commands {
		i := slices.IndexFunc(found, func(c recipe.Command) bool { return c.Given && c.Run == command.Run })
		gates = append(gates, step{Command: found[i], gate: &command})
	}
	for _, c := range found {
		if (finds || c.Given) && !slices.ContainsFunc(gates, func(gate step) bool { return gate.String() == c.String() }) {
			own = append(own, step{Command: c})
		}
	}
	for _, p := range s.projects {
		named = append(named, step{Command: recipe.Command{ProjectCommand: lang.ProjectCommand{Dir: p.dir, Purpose: lang.Tests}}, project: &p})
	}
	return slices.Concat(own, gates, named)
}

// ownSteps are those of the project's own commands.
func (s *site) ownSteps(ctx context.Context) []step {
	return slices.DeleteFunc(s.steps(ctx), func(st step) bool { return !st.isOwn() })
}

// runsTests reports whether one of the steps is a test command that the project defines, and that may be run.
func runsTests(steps []step) bool {
	return slices.ContainsFunc(steps, func(st step) bool { return st.isOwn() && !st.Implied && st.Withheld == "" && st.Purpose == lang.Tests })
}

// tester is the command that answers for a project's tests: the nearest one that runs those of its language.
func tester(steps []step, p project) (step, bool) {
	for dir := range lang.Ancestors(p.dir + "/file") {
		for _, st := range steps {
			if st.Dir == dir && slices.Contains(st.Languages, p.language.Name()) {
				return st, true
			}
		}
	}
	return step{}, false
}

func findStep(steps []step, name string) (step, bool) {
	if i := slices.IndexFunc(steps, func(st step) bool { return st.name() == name }); i >= 0 {
		return steps[i], true
	}
	return step{}, false
}
