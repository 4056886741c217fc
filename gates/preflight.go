package gates

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// roomMemory is what is known of clean rooms.
type roomMemory struct {
	// preflight is the base's first visit, which may be another run's.
	preflight visit
	// ofBase are the visits of the base that this process has made. Only those can show that it passes now.
	ofBase []visit
	// shared is whether preflight is not among them.
	shared bool
	// red keeps the judgments that failed, so that a coder who changes nothing does not get another throw of the dice.
	red map[string]Report
}

func (r *Runner) visitFile(id tree.ID) string {
	return filepath.Join(r.opts.CacheDir, "baselines", "room-"+digest(r.identity(id), r.steadyEnv())+".json")
}

// baseSteps are the steps that could be excused by failing on the base. A command gate never is.
func baseSteps(ctx context.Context, base *site) []step {
	return slices.DeleteFunc(base.steps(ctx), func(st step) bool { return st.gate != nil })
}

// preflightSteps leaves out what the baseline does anyway, in a folder that is just as new. Of a project's tests that is
// all, unless they could have borrowed packages from the machine: then a few show that they can do without.
func preflightSteps(ctx context.Context, base *site) []step {
	borrowers := slices.DeleteFunc(base.installers(), func(p project) bool {
		borrower, ok := p.language.(lang.Borrower)
		return !ok || !borrower.Borrows(base.job(gateSetup, p.dir))
	})
	steps := slices.DeleteFunc(baseSteps(ctx, base), func(st step) bool {
		borrows := base.runner.opts.Settings.Setup != nil || slices.ContainsFunc(borrowers, func(p project) bool { return p.dir == st.Dir })
		return st.Inside != "" || (st.OnlyTests() || base.standsIn(st)) && !st.Given || (st.Implied || st.project != nil) && !borrows
	})
	for i, st := range steps {
		steps[i].sample = st.project != nil
	}
	return steps
}

// sampleSuites picks one suite of a project, or returns nil if it can only run all.
func (s *site) sampleSuites(src source) []string {
	narrower, ok := s.narrower(src)
	if !ok {
		return nil
	}
	tests := slices.DeleteFunc(slices.Clone(s.diff.To.Under(src.project.dir)), func(file string) bool { return src.project.language.Role(file) != lang.TestCode })
	suites := narrower.Related(s.job(src.gate, src.project.dir), tests)
	if len(suites) == 0 {
		return nil
	}
	return []string{suites[len(suites)/2]}
}

// preflight visits the base, unless a run has, so that what cannot work in a clean room is found before anything is spent.
func (r *Runner) preflight(ctx context.Context, base *site) error {
	if r.recallPreflight(); r.room.preflight != nil {
		return nil
	}
	steps := preflightSteps(ctx, base)
	if len(steps) == 0 {
		return nil
	}
	v, err := r.visit(ctx, base, steps, nil)
	if err == nil {
		r.room.preflight, r.room.ofBase = v, append(r.room.ofBase, v)
	}
	return err
}

func (r *Runner) recallPreflight() {
	if v := (visit{}); r.room.preflight == nil && load(r.visitFile(r.opts.Base), &v) {
		r.room.preflight, r.room.shared = v, true
	}
}

// judgePreflight says why no tree could pass in a clean room, or else keeps the visit for later runs.
func (r *Runner) judgePreflight(ctx context.Context, base *site, m *measurement) (refusal string, err error) {
	v := r.room.preflight
	if v == nil || r.room.shared {
		return "", nil
	}
	steps := preflightSteps(ctx, base)
	if refuseVisit(v, steps, m) != "" {
		// It ran beside the other gates, and may only have lost a port or a lock to them, or have had an unlucky sample.
		for i := range steps {
			steps[i].sample = false
		}
		if v, err = r.visit(ctx, base, steps, nil); err != nil {
			return "", err
		}
		r.room.preflight, r.room.ofBase = v, append(r.room.ofBase, v)
	}
	if refusal = refuseVisit(v, steps, m); refusal != "" {
		r.room = roomMemory{}
		return refusal, nil
	}
	return "", store(r.visitFile(r.opts.Base), v)
}

var noSuchTarget = regexp.MustCompile(`No rule to make target \S+  ?Stop|Missing script|does not contain recipe`)

const declareHint = "Declare what is missing in the project's manifests, or give the commands that install it under `setup` in dualring.yaml"

// refuseVisit says why a visit of the base shows that no tree could pass.
func refuseVisit(v visit, steps []step, m *measurement) string {
	if o := v[setUpStep]; len(o.Failures) > 0 {
		return fmt.Sprintf("the base cannot be set up in a fresh clone: %s\n%s%s", o.Failures[0].Detail, sentence(o.Refusal), declareHint)
	}
	for _, st := range steps {
		o := v[st.name()]
		switch {
		case len(o.Failures) == 0:
		case st.Given && (o.failedBy(ruleNoProgram) || noSuchTarget.MatchString(o.Failures[0].Detail)):
			return fmt.Sprintf("a command under `gates.clean_room` cannot run: %s\nCorrect it, or install what it needs", o.Failures[0].Detail)
		case o.Refusal != "" && st.isOwn():
			return fmt.Sprintf("%s fails on the base, but only inside dualring: %s\n%s\nOr list the commands to run under `gates.clean_room`", st.name(), o.Failures[0].Detail, o.Refusal)
		case st.project != nil && o.Passed == 0 && slices.ContainsFunc(m.Tests, func(t lang.Test) bool {
			return t.Status == lang.Passed && t.Gate == st.project.testGate() && lang.Within(st.Dir, t.File)
		}):
			return fmt.Sprintf("the base's tests pass with what this machine has, and none passes in a fresh clone: %s\n%s%s", o.Failures[0], sentence(o.Refusal), declareHint)
		}
	}
	return ""
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

// onBase says how steps fare on the base. One that fails there has been seen to twice, and at least once just now.
func (r *Runner) onBase(ctx context.Context, base *site, steps []step, names []string) (visit, error) {
	for {
		known := visit{}
		unsure := slices.DeleteFunc(slices.Clone(names), func(name string) (sure bool) {
			known[name], sure = r.room.sightings(name)
			return sure
		})
		if len(unsure) == 0 {
			return known, nil
		}
		v, err := r.visit(ctx, base, steps, unsure)
		if err != nil {
			return nil, err
		}
		if o := v[setUpStep]; len(o.Failures) > 0 {
			return nil, &lang.Unavailable{Reason: refuseVisit(v, nil, nil)}
		}
		r.room.ofBase = append(r.room.ofBase, v)
	}
}

// sightings keeps the failures of a step that every visit of the base has had.
func (m *roomMemory) sightings(name string) (agreed outcome, sure bool) {
	seen := 0
	for _, v := range m.ofBase {
		o, ran := v[name]
		if !ran {
			continue
		}
		if seen++; seen > 1 {
			o.Failures = slices.DeleteFunc(slices.Clone(o.Failures), func(f finding.Finding) bool { return !hasLike(agreed.Failures, f) })
		}
		agreed = o
	}
	earlier := m.shared && !slices.ContainsFunc(agreed.Failures, func(f finding.Finding) bool { return !hasLike(m.preflight[name].Failures, f) })
	settled := len(agreed.Failures) == 0 || agreed.failedBy(ruleNoProgram) || agreed.failedBy(lang.RuleTimeout)
	return agreed, seen > 1 || seen == 1 && (earlier || settled)
}

// hasLike reports whether a list has a failure of the same command, test or suite, whatever it says.
func hasLike(failures []finding.Finding, f finding.Finding) bool {
	return slices.ContainsFunc(failures, func(other finding.Finding) bool {
		return other.Rule == f.Rule && other.Test == f.Test && (other.File == f.File || f.Rule == ruleCommand || f.Rule == ruleNoProgram)
	})
}
