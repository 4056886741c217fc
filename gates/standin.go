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

// findStandIns takes a test command for each project whose tests cannot be named, or, if nothing else tests the tree, the first.
func (s *site) findStandIns(ctx context.Context) {
	s.standIns = nil
	unnamed := slices.DeleteFunc(slices.Clone(s.projects), s.namesTests)
	settings := s.runner.opts.Settings
	untested := len(s.sources()) == 0 && (settings.TDD || len(settings.Commands) == 0)
	if len(unnamed) == 0 && !untested {
		return
	}
	all := s.steps(ctx)
	take := func(fits func(step) bool) {
		i := slices.IndexFunc(all, func(st step) bool { return runsTests([]step{st}) && fits(st) })
		if i < 0 || s.standsIn(all[i]) {
			return
		}
		s.standIns = append(s.standIns, standIn{all[i], slices.DeleteFunc(slices.Clone(all), func(st step) bool {
			return !st.isOwn() || st.Purpose != lang.Build || st.Inside != "" || st.Withheld != "" || st.Dir != all[i].Dir
		})})
	}
	for _, p := range unnamed {
		// Of a command and the one that runs it among other things, the former says more about the tests.
		if names := testers(all, p); len(names) > 0 {
			take(func(st step) bool { return st.name() == names[len(names)-1] })
		}
	}
	if untested && len(s.standIns) == 0 {
		take(func(st step) bool { return st.Inside == "" })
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
		if f.Rule == ruleNoProgram && s.base == nil {
			b.notRun = b.standIn.name() + " needs a program that is not installed: " + f.Detail
			return nil
		}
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
