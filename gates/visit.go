package gates

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/finding"
)

// visit is what became of each step, by its name, in one clean room.
type visit map[string]outcome

// setUpStep is the name under which a visit has its set-up. If that failed, it has nothing else.
const setUpStep = "the set-up"

// outcome is what became of a step.
type outcome struct {
	// Failures has one finding for a command, and one for each failed test or suite of a run that names its tests.
	Failures []finding.Finding `json:"failures,omitempty"`
	// Passed counts the tests that were seen to pass by name.
	Passed int `json:"passed,omitempty"`
	// Altered lists the tracked files that it changed.
	Altered []string      `json:"altered,omitempty"`
	Took    time.Duration `json:"took"`
	// Refusal says how dualring itself made it fail, and names the setting that cures that.
	Refusal string `json:"refusal,omitempty"`
}

func (v visit) passed(name string) bool {
	o, ran := v[name]
	return ran && len(o.Failures) == 0
}

func (o outcome) failedBy(rule string) bool { return len(o.Failures) > 0 && o.Failures[0].Rule == rule }

// machinePaths are the variables through which code of the user's machine, or a build of another tree, could come in.
var machinePaths = []string{
	"PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "VIRTUAL_ENV", "NODE_PATH", "CLASSPATH", "GOWORK", "RUBYLIB", "PERL5LIB", "PYTEST_ADDOPTS", "PYTEST_PLUGINS",
}

// visit does steps in an empty folder that is like a fresh clone of a site's tree, with a home and tools' state of its own.
// If only is set, it does just the steps of those names, and those that they may need.
func (r *Runner) visit(ctx context.Context, of *site, steps []step, only []string) (v visit, err error) {
	// Go takes a build from its cache if the path is the same, though a C header has changed.
	name := "clean-" + of.diff.To.ID.Short()
	s := &site{runner: r, diff: of.diff, base: of.base, label: name, slot: name, scratch: filepath.Join(r.opts.Scratch, name), isClean: true}
	temp := filepath.Join(r.opts.Temp, "c")
	remove := func() error { return errors.Join(r.opts.Trees.RemoveSlot(name), disk.Remove(s.scratch, temp)) }
	defer func() { err = errors.Join(err, ctx.Err(), remove()) }()
	home := r.home(s.scratch)
	if err := errors.Join(remove(), os.MkdirAll(s.scratch, 0o700), os.MkdirAll(temp, 0o700), home.Make()); err != nil {
		return nil, err
	}
	s.environ = environ.Without(r.toolEnv(home, temp), machinePaths...)
	for _, p := range of.projects {
		s.projects = append(s.projects, p.fresh(s.projects))
	}
	if err := s.furnish(ctx); err != nil {
		reason, ok := unavailable(err)
		if !ok {
			return nil, err
		}
		return visit{setUpStep: {Failures: []finding.Finding{setUpFailure(s.clean(reason))}, Refusal: s.refusal(ctx, ".", reason)}}, nil
	}
	v = visit{setUpStep: {}}
	for _, st := range steps {
		needed := slices.Contains(only, st.name()) || st.Purpose == lang.Build && st.Inside == "" || st.gate != nil
		if only == nil && st.project != nil {
			needed = !slices.ContainsFunc(testers(steps, *st.project), v.passed)
		} else if only == nil {
			needed = !v.passed(outerOf(steps, st))
		}
		if !needed || st.Withheld != "" {
			continue
		}
		if v[st.name()], err = s.take(ctx, st); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// fresh is the project with a language that remembers nothing, and that it shares with the others of its kind.
func (p project) fresh(others []project) project {
	if i := slices.IndexFunc(others, func(other project) bool { return other.language.Name() == p.language.Name() }); i >= 0 {
		p.language = others[i].language
	} else if forgetter, ok := p.language.(lang.Forgetter); ok {
		p.language = forgetter.Fresh()
	}
	return p
}

// furnish checks a clean room's tree out, installs what its manifests declare, and shuts out what they do not.
func (s *site) furnish(ctx context.Context) error {
	if err := s.checkout(ctx); err != nil {
		return err
	}
	if err := s.install(ctx); err != nil {
		return err
	}
	// Where they disagree, the outermost project decides.
	for _, p := range slices.Backward(s.projects) {
		if isolator, ok := p.language.(lang.Isolator); ok {
			env, err := isolator.Isolate(ctx, s.job(gateSetup, p.dir))
			if err != nil {
				return err
			}
			s.environ = environ.With(s.environ, env...)
		}
	}
	return nil
}

func (s *site) take(ctx context.Context, st step) (o outcome, err error) {
	started := time.Now()
	if s.runner.hasServices() && st.Purpose == lang.Tests {
		if err := s.runner.resetServices(ctx); err != nil {
			return o, err
		}
	}
	var said string
	if st.isOwn() {
		o, said, err = s.runOwn(ctx, st)
	} else {
		o, err = s.runNamed(ctx, st)
	}
	for i := range o.Failures {
		f := &o.Failures[i]
		if o.Refusal == "" {
			o.Refusal = s.refusal(ctx, st.Dir, said+"\n"+f.Detail, f.File)
		}
		f.Detail, said = s.clean(f.Detail), ""
	}
	o.Took = time.Since(started)
	return o, err
}

// ownLimit is the time, in graces, that one of the project's commands may take if it has not been timed on the base.
const ownLimit = 10

func (s *site) runOwn(ctx context.Context, st step) (o outcome, said string, err error) {
	sh := s.shell(gateCleanRoom)
	sh.limit = ownLimit * s.runner.grace()
	if before := s.runner.room.preflight; s.base != nil && before.passed(st.name()) {
		sh.limit = s.runner.grace() + slowdown*before[st.name()].Took
	}
	out, altered, err := s.runScript(ctx, sh, st.Dir, st.Run)
	if o.Altered = altered; err == nil && (out.ExitCode != 0 || out.TimedOut) {
		o.Failures = []finding.Finding{commandFailure(s.job(gateCleanRoom, st.Dir), st.name(), out)}
	}
	return o, out.Tail, err
}

// runNamed runs a command gate, or a project's tests.
func (s *site) runNamed(ctx context.Context, st step) (outcome, error) {
	b := &batch{source: source{command: st.gate}}
	if st.gate != nil {
		b.gate = st.gate.Name
	} else if i := slices.IndexFunc(s.projects, func(p project) bool { return p.dir == st.Dir && p.testGate() == st.project.testGate() }); i >= 0 {
		if b.project, b.gate = s.projects[i], st.project.testGate(); st.sample {
			b.suites = s.sampleSuites(b.source)
		}
	}
	if err := s.run(ctx, b, lang.TestOptions{}); err != nil {
		return outcome{}, err
	}
	o := outcome{Failures: newRoster(b.Tests).failures(b.Tests), Passed: tally(b.Tests, lang.Passed), Altered: b.altered}
	for _, problem := range b.Problems {
		if problem.Finding.Severity == finding.Blocker {
			o.Failures = append(o.Failures, problem.Finding)
		}
	}
	if b.notRun != "" {
		o.Failures = append(o.Failures, blocker(ruleNotRun, "", st.name()+" could not run: "+b.notRun, ""))
	}
	return o, nil
}
