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
	// sample has only some of the project's tests run.
	sample bool
}

// name is the same in every tree.
func (st step) name() string {
	switch {
	case st.sample:
		st.sample = false
		return "a sample of " + st.name()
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
	} else if !slices.Contains(dirs, ".") {
		dirs = append(dirs, ".")
	}
	var own, gates, inner, named []step
	found := recipe.Find(ctx, s.diff.To, dirs, proposed)
	for _, command := range settings.Commands {
		i := slices.IndexFunc(found, func(c recipe.Command) bool { return c.Given && c.Run == command.Run })
		gates = append(gates, step{Command: found[i], gate: &command})
	}
	for _, c := range found {
		if c.Dir == "." && subdir != "." && !slices.ContainsFunc(s.projects, func(p project) bool { return p.dir == "." }) {
			c.Withheld = "it is outside the folder that the run is about"
		}
		if (finds || c.Given) && !slices.ContainsFunc(gates, func(gate step) bool { return gate.String() == c.String() }) {
			if c.Inside == "" {
				own = append(own, step{Command: c})
			} else {
				inner = append(inner, step{Command: c})
			}
		}
	}
	for _, p := range s.projects {
		if s.namesTests(p) {
			named = append(named, step{Command: recipe.Command{ProjectCommand: lang.ProjectCommand{Dir: p.dir, Purpose: lang.Tests}}, project: &p})
		}
	}
	return slices.Concat(own, gates, inner, named)
}

// ownSteps are those of the project's own commands, without the ones that others run.
func (s *site) ownSteps(ctx context.Context) []step {
	return slices.DeleteFunc(s.steps(ctx), func(st step) bool { return !st.isOwn() || st.Inside != "" })
}

// runsTests reports whether one of the steps is a test command that the project defines, and that may be run.
func runsTests(steps []step) bool {
	return slices.ContainsFunc(steps, func(st step) bool { return st.isOwn() && !st.Implied && st.Withheld == "" && st.Purpose == lang.Tests })
}

// testers names the commands that answer for a project's tests: the nearest that run those of its language, and what they are inside.
func testers(steps []step, p project) (names []string) {
	for dir := range lang.Ancestors(p.dir + "/file") {
		for _, st := range steps {
			if st.Dir == dir && slices.Contains(st.Languages, p.language.Name()) && st.Withheld == "" {
				names = append(names, outerOf(steps, st), st.name())
			}
		}
		if len(names) > 0 {
			break
		}
	}
	return slices.Compact(names)
}

// outerOf names the step that runs another anyway, or else that one.
func outerOf(steps []step, st step) string {
	if i := slices.IndexFunc(steps, func(outer step) bool { return outer.project == nil && outer.String() == st.Inside }); i >= 0 {
		return steps[i].name()
	}
	return st.name()
}

func findStep(steps []step, name string) (step, bool) {
	if i := slices.IndexFunc(steps, func(st step) bool { return st.name() == name }); i >= 0 {
		return steps[i], true
	}
	return step{}, false
}
