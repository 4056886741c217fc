package gates

import (
	"context"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/lang"
)

// gateStandIn runs a project's own test command where no runner can name its tests. It reports the command as one test.
const gateStandIn = "own-test"

// standIn is such a command, with the builds that come before it.
type standIn struct {
	step
	builds []step
}

func (s *site) namesTests(p project) bool {
	namer, picky := p.language.(lang.Namer)
	return !picky || namer.NamesTests(s.job(p.testGate(), p.dir))
}

// findStandIns takes a test command for each project whose tests cannot be named, or, if nothing else tests the tree, all.
func (s *site) findStandIns(ctx context.Context) {
	s.standIns = nil
	unnamed := slices.DeleteFunc(slices.Clone(s.projects), s.namesTests)
	settings := s.runner.opts.Settings
	untested := len(s.sources()) == 0 && (settings.TDD || len(settings.Commands) == 0)
	if len(unnamed) == 0 && !untested {
		return
	}
	all := s.steps(ctx)
	var wanted []string
	for _, p := range unnamed {
		// Of a command and the one that runs it among other things, the former says more about the tests.
		if names := testers(all, p); len(names) > 0 {
			wanted = append(wanted, names[len(names)-1])
		}
	}
	for _, st := range all {
		if runsTests([]step{st}) && (slices.Contains(wanted, st.name()) || untested && wanted == nil && st.Inside == "") {
			s.standIns = append(s.standIns, standIn{st, slices.DeleteFunc(slices.Clone(all), func(build step) bool {
				return !build.isOwn() || build.Purpose != lang.Build || build.Inside != "" || build.Withheld != "" || build.Dir != st.Dir
			})})
		}
	}
}

func (s *site) standsIn(st step) bool {
	return slices.ContainsFunc(s.standIns, func(in standIn) bool { return in.name() == st.name() })
}

func (s *site) runStandIn(ctx context.Context, b *batch) error {
	sh := s.shell(gateStandIn)
	sh.limit = s.limit(gateStandIn)
	// A build that fails shows in the tests if they need it, and in the clean room anyway.
	var out lang.Output
	for _, st := range append(slices.Clip(b.standIn.builds), b.standIn.step) {
		var err error
		if out, _, err = s.runScript(ctx, sh, st.Dir, st.Run); err != nil {
			return err
		}
		b.took += out.Elapsed
	}
	test := lang.Test{Suite: b.standIn.Dir, Name: b.standIn.name(), Status: lang.Passed}
	if out.ExitCode != 0 || out.TimedOut {
		f := commandFailure(s.job(gateStandIn, b.standIn.Dir), "it", out)
		test.Status, test.Failure = lang.Failed, &lang.Failure{File: f.File, Line: f.Line, Text: f.Detail, Rule: f.Rule}
	}
	b.Tests, b.Took = []lang.Test{test}, map[string]time.Duration{test.Suite: b.took}
	return nil
}

// isUnnamed reports whether the tests that would prove the change can only be run as a whole, so that no criterion can be mapped.
func (s *site) isUnnamed() bool {
	return len(s.standIns) > 0 && (len(s.standIns) == len(s.sources()) || slices.ContainsFunc(s.diff.Paths(), func(file string) bool {
		role, _ := s.runner.roles.Of(file)
		return role == lang.TestCode && s.onlyStandInRuns(file)
	}))
}

// onlyStandInRuns reports whether a file belongs to no project that names its tests, and lies where a stand-in runs.
func (s *site) onlyStandInRuns(file string) bool {
	_, language := s.runner.roles.Of(file)
	if p, owned := s.owner(language, file); owned && s.namesTests(p) {
		return false
	}
	return slices.ContainsFunc(s.standIns, func(in standIn) bool { return lang.Within(in.Dir, file) })
}

// unrunnable says why none of the base's tests can run, if all are stand-ins that lack a program.
func (m *measurement) unrunnable() string {
	if len(m.Tests) == 0 || slices.ContainsFunc(m.Tests, func(t lang.Test) bool { return t.Failure == nil || t.Failure.Rule != ruleNoProgram }) {
		return ""
	}
	return m.Tests[0].Name + " needs a program that is not installed: " + m.Tests[0].Failure.Text + "\nInstall it, or name another test command under gates.clean_room"
}
