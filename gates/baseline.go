package gates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Baseline is what the gates say of the base.
type Baseline struct {
	// Results shows what was already failing.
	Results []finding.GateResult `json:"results"`
	// Broken says, with the cure, why no run should start.
	Broken    string   `json:"broken,omitempty"`
	Languages []string `json:"languages"`
	// Commands names the project's own, which the clean room runs, and Gaps those of them that will verify nothing.
	Commands []string `json:"commands"`
	Gaps     []string `json:"gaps,omitempty"`
	// Unnamed is set when no test can be named, so that none is mapped to a criterion.
	Unnamed bool `json:"unnamed,omitempty"`

	measured *measurement
}

// Proves says whether the base has every test of a mapping, and how those fail that do.
// It answers only on the value that Runner.Baseline returned, not on a decoded copy.
func (b Baseline) Proves(tests map[string][]string) (allExist bool, failing []finding.Finding) {
	if b.measured == nil {
		return false, nil
	}
	allExist = len(tests) > 0
	var mapped []lang.Test
	for _, names := range tests {
		allExist = allExist && len(names) > 0
		for _, name := range names {
			found := b.measured.roster.named(name)
			allExist = allExist && len(found) > 0
			mapped = append(mapped, found...)
		}
	}
	for i, test := range mapped {
		// A test that its own suite keeps from running fails too: the task may be to make it compile.
		if problem, ok := b.measured.problem(test); ok && test.Status == lang.Unreported {
			f := problem.Finding
			mapped[i].Status, mapped[i].Failure = lang.Failed, &lang.Failure{File: f.File, Line: f.Line, Text: f.Detail, Rule: f.Rule}
		}
	}
	return allExist, b.measured.roster.failures(mapped)
}

// measurement is the baseline as it is stored.
type measurement struct {
	Results  []finding.GateResult `json:"results"`
	Tests    []lang.Test          `json:"tests"`
	Problems []lang.Problem       `json:"problems"`
	// Findings has all that each gate said. Results tells a compile error only once.
	Findings map[string][]finding.Finding `json:"findings"`
	// Linters says, by gate and project, why a linter could not run, or has "" if it did.
	Linters map[string]string `json:"linters"`
	// Rewritten lists the fixtures that the base's own tests change.
	Rewritten []string `json:"rewritten"`
	// Altered lists, by command gate, the tracked files that it changes.
	Altered map[string][]string `json:"altered"`
	// Took has, by gate and suite, the time that the tests ran, as far as that is known.
	Took map[string]map[string]time.Duration `json:"took"`

	roster roster
	// broken is a fault of the environment. Such a measurement is never stored.
	broken    string
	languages []string
	// hasRunner is whether anything could report a test.
	hasRunner bool
	// own are the project's own commands.
	own []step
}

func (m *measurement) result(gate string) finding.GateResult {
	if i := slices.IndexFunc(m.Results, func(r finding.GateResult) bool { return r.Gate == gate }); i >= 0 {
		return m.Results[i]
	}
	return finding.GateResult{}
}

// took is a gate's time on the base. It tells nothing if the gate gave up early there.
func (m *measurement) took(gate string) (took time.Duration, tells bool) {
	result := m.result(gate)
	gaveUp := slices.ContainsFunc(m.Findings[gate], func(f finding.Finding) bool {
		return f.Rule == ruleCommand || f.Rule == lang.RuleCompile || f.Rule == lang.RuleSuite
	})
	return time.Duration(result.Seconds * float64(time.Second)), result.Gate != "" && result.Status != finding.NotRun && !gaveUp
}

func (m *measurement) hasFailures() bool { return tally(m.Tests, lang.Failed)+len(m.Problems) > 0 }

func (m *measurement) problem(test lang.Test) (lang.Problem, bool) {
	for _, problem := range m.Problems {
		if problem.Finding.Gate == test.Gate && problem.Suite == test.Suite {
			return problem, true
		}
	}
	return lang.Problem{}, false
}

// Baseline sets the checkout up, starts the services and runs the gates on the base, unless this run or
// another with the same tree, settings and tools already has.
func (r *Runner) Baseline(ctx context.Context) (Baseline, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.baselineAndPreflight(ctx)
}

func (r *Runner) baselineAndPreflight(ctx context.Context) (Baseline, error) {
	base, err := r.site(ctx, r.opts.Base, nil)
	if err != nil {
		return Baseline{}, err
	}
	leftOut := r.aside.names()
	visiting, stop := context.WithCancel(ctx)
	wait := r.beside(func() error { return r.preflight(visiting, base) })
	r.alone = func() { _ = wait() }
	defer func() { stop(); r.alone() }()
	m, err := r.baseline(ctx)
	if err != nil {
		return Baseline{}, err
	}
	if m.broken == "" && !slices.Equal(leftOut, r.aside.names()) { // the preflight still has those projects
		stop()
		r.alone()
		r.room = roomMemory{}
		return r.baselineAndPreflight(ctx)
	}
	baseline := Baseline{Gaps: r.aside.gaps(), Results: m.Results, Broken: cmp.Or(m.broken, r.hopeless(m)), Languages: m.languages, Unnamed: base.isUnnamed(), measured: m}
	if baseline.Broken != "" {
		return baseline, nil
	}
	if err = wait(); err == nil {
		baseline.Broken, err = r.judgePreflight(ctx, base, m)
	}
	if reason, ok := unavailable(err); ok {
		baseline.Broken, err = base.clean(reason), nil
	}
	for _, st := range m.own {
		if st.Withheld != "" {
			baseline.Gaps = append(baseline.Gaps, st.name()+" is not run: "+st.Withheld)
			continue
		}
		baseline.Commands = append(baseline.Commands, st.name())
		if o := r.room.preflight[st.name()]; o.failedBy(ruleNoProgram) {
			baseline.Gaps = append(baseline.Gaps, st.name()+" needs a program that is not installed")
		} else if len(o.Failures) > 0 && (st.Purpose != lang.Tests || !m.hasFailures()) { // else those are named, and may be the task
			baseline.Gaps = append(baseline.Gaps, st.name()+" fails on the base")
		}
	}
	return baseline, err
}

// hopeless says why no change could turn the gates green.
func (r *Runner) hopeless(m *measurement) string {
	settings := r.opts.Settings
	switch {
	case settings.TDD && !m.hasRunner:
		return "no test runner was found, so no test could prove the work. Commit the project's manifest, such as go.mod, " +
			"or give its test command under gates.clean_room in dualring.yaml, or set tdd: false, to be judged by any command gate"
	case !settings.TDD && len(m.Tests) == 0 && len(settings.Commands) == 0 && !runsTests(m.own):
		return "there are no tests and no command gate, so nothing could check the work. Add a command under " +
			"gates.commands in dualring.yaml, or set tdd: true to have tests written"
	}
	return ""
}

func (r *Runner) baseline(ctx context.Context) (*measurement, error) {
	if err := r.removeHeldOut(); err != nil {
		return nil, err
	}
	if r.measured != nil {
		return r.measured, nil
	}
	s, err := r.site(ctx, r.opts.Base, nil)
	if err != nil {
		return nil, err
	}
	s.label = "base"
	m := &measurement{Results: []finding.GateResult{}, hasRunner: len(s.sources()) > 0, own: s.ownSteps(ctx), languages: []string{}}
	for _, p := range s.projects {
		m.languages = append(m.languages, p.language.Name())
	}
	m.languages = slices.Compact(m.languages)
	if m.broken = s.lacksProgram(); m.broken != "" {
		return m, nil
	}
	err = r.loadOrMeasure(ctx, s, m)
	cure := ""
	if reason, ok := unavailable(err); ok {
		if m.broken, err = s.clean(reason), nil; finding.HintedGate(reason) == "" {
			cure = "\nFix this on the base, or change the settings in dualring.yaml"
		}
	}
	if m.broken != "" {
		if s.setCulpritAside(m.broken) {
			return r.baseline(ctx)
		}
		r.aside.set(nil)
		m.broken += cure
	}
	m.roster = newRoster(m.Tests)
	if err == nil && m.broken == "" {
		r.measured = m
	}
	return m, err
}

func (r *Runner) loadOrMeasure(ctx context.Context, s *site, m *measurement) error {
	if _, err := r.heldOutFiles(); err != nil {
		return err
	}
	identity := r.identity(r.opts.Base)
	own := filepath.Join(r.opts.StateDir, "baseline-"+identity+".json")
	if load(own, m) {
		return r.startServices(ctx)
	}
	if err := s.enter(ctx); err != nil {
		return err
	}
	if err := r.startServices(ctx); err != nil {
		return err
	}
	versions, err := s.versions(ctx)
	if err != nil {
		return err
	}
	shared := filepath.Join(r.opts.CacheDir, "baselines", digest(identity, versions, r.steadyEnv()))
	unlock, err := lock(ctx, shared+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if kept := (measurement{}); load(shared+".json", &kept) {
		if holds, err := s.stillFails(ctx, &kept); err != nil {
			return err
		} else if holds && load(shared+".json", m) {
			return store(own, m)
		}
	}
	if err := s.measure(ctx, m); err != nil || m.broken != "" {
		return err
	}
	if m.broken, err = s.refuseOurDoing(ctx, m); err != nil || m.broken != "" {
		return err
	}
	// What failed for want of a service or the network may pass for the next run.
	if slices.ContainsFunc(m.Results, func(r finding.GateResult) bool { return slices.ContainsFunc(r.Findings, blamesEnvironment) }) {
		return store(own, m)
	}
	return errors.Join(store(shared+".json", m), store(own, m))
}

// identity is what, besides tools and the environment, decides how a tree fares as a base.
func (r *Runner) identity(base tree.ID) string {
	settings := r.opts.Settings
	settings.TDD, settings.Mutation = false, false
	return digest(formatVersion, base, r.opts.Subdir, settings, r.aside.names())
}

// stillFails reports whether the tests that failed in another run's measurement fail now too. That run may have met an
// outage, and an excused test guards nothing.
func (s *site) stillFails(ctx context.Context, m *measurement) (bool, error) {
	failed := suspects{}
	for _, test := range m.Tests {
		if test.Status == lang.Failed {
			failed[test.ID()] = test
		}
	}
	if len(failed) == 0 || len(m.Problems) > 0 {
		return len(m.Problems) == 0, nil
	}
	if err := s.runner.resetServices(ctx); err != nil {
		return false, err
	}
	s.runner.alone()
	t, err := s.try(ctx, s.sourcesOf(failed), lang.TestOptions{Keep: true})
	for _, test := range t.with(lang.Failed) {
		delete(failed, test.ID())
	}
	return len(failed) == 0, err
}

func (s *site) versions(ctx context.Context) ([]string, error) {
	var versions []string
	for _, p := range s.projects {
		version, err := p.language.Version(ctx, s.job(p.language.Name(), p.dir))
		if err != nil {
			return nil, s.blame(p, err)
		}
		versions = append(versions, version)
	}
	for _, check := range s.runner.checks {
		versions = append(versions, check.Name)
	}
	return versions, nil
}

// volatileEnv matches variables that differ from one shell or run to the next, and decide no test.
var volatileEnv = regexp.MustCompile(`^(_|OLDPWD|PWD|SHLVL|TMPDIR|COLUMNS|LINES|WINDOWID|(DUALRING|SSH|TERM|TMUX|ITERM|XDG_SESSION|VSCODE)\w*)=`)

func (r *Runner) steadyEnv() []string {
	env := slices.DeleteFunc(slices.Clone(r.env), volatileEnv.MatchString)
	for i := range env {
		env[i] = strings.NewReplacer(r.opts.Scratch, "", r.opts.Temp, "").Replace(env[i])
	}
	slices.Sort(env)
	return env
}

// measure runs every gate on the base, whatever the others say.
func (s *site) measure(ctx context.Context, m *measurement) error {
	var book ledger
	if err := s.runner.resetServices(ctx); err != nil {
		return err
	}
	// A gate that cannot run ends it all, so that nobody waits for the tests to learn that.
	check := func(ctx context.Context, pick func(lang.Check) bool) error {
		if err := s.runChecks(ctx, &book, pick); err != nil {
			return err
		}
		if reason := cannotRun(book.results(s.clean)); reason != "" {
			return &lang.Unavailable{Reason: reason}
		}
		return nil
	}
	for tier := finding.TierFast; tier < finding.TierGreen; tier++ {
		if err := check(ctx, ofTier(tier)); err != nil {
			return err
		}
	}
	m.Altered = map[string][]string{}
	s.alteredBy = m.Altered
	var t trial
	rewritten := s.watchFixtures()
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return check(groupCtx, besideTests) })
	group.Go(func() (err error) {
		if t, err = s.try(groupCtx, s.sources(), lang.TestOptions{Canary: true, Keep: true}); err != nil {
			return err
		}
		// A test that failed by chance, or for meeting the clean room's, must not lose its protection.
		if len(t.with(lang.Failed)) > 0 {
			s.runner.alone()
		}
		if slices.ContainsFunc(t, (*batch).brokeWhileRunning) {
			s.runner.alone()
			if t, err = s.try(groupCtx, s.sources(), lang.TestOptions{Canary: true, Keep: true}); err != nil {
				return err
			}
		}
		return s.steady(groupCtx, t, func(lang.Test) bool { return true })
	})
	err := group.Wait()
	if err != nil {
		return err
	}
	if m.Rewritten, err = rewritten(ctx); err != nil {
		return err
	}
	if len(s.runner.opts.Settings.Commands) > 0 {
		s.runner.alone()
	}
	if err := s.runCommands(ctx, &book); err != nil {
		return err
	}
	s.record(m, t, &book)
	return nil
}

// brokeWhileRunning reports whether a suite failed outside any test, though it compiled.
func (b *batch) brokeWhileRunning() bool {
	return b.command == nil && slices.ContainsFunc(b.Problems, func(p lang.Problem) bool { return p.Finding.Rule == lang.RuleSuite })
}

func (s *site) record(m *measurement, t trial, book *ledger) {
	m.Tests, m.Took = t.tests(), s.suiteTimes(t)
	tests := newRoster(m.Tests)
	for _, b := range t {
		if b.notRun != "" && b.project.language != nil {
			s.culprit = &b.project
		}
		n := b.note()
		n.findings = append(n.findings, tests.failures(b.Tests)...)
		for _, problem := range b.Problems {
			problem.Finding.Gate, problem.Finding.Detail = b.gate, s.clean(problem.Finding.Detail)
			m.Problems, n.findings = append(m.Problems, problem), append(n.findings, problem.Finding)
		}
		book.add(n)
	}
	t.summarize(book)
	for _, test := range m.Tests {
		if test.Failure != nil {
			test.Failure.Text = s.clean(test.Failure.Text)
		}
	}
	m.Results, m.Findings = book.results(s.clean), map[string][]finding.Finding{}
	for gate, e := range book.entries {
		for _, f := range e.Findings {
			f.Detail = s.clean(f.Detail)
			m.Findings[gate] = append(m.Findings[gate], f)
		}
	}
	m.Linters = book.linters
	m.broken = brokenEnvironment(m)
}

// summarize notes how many tests each gate ran.
func (t trial) summarize(book *ledger) {
	byGate := map[string][]lang.Test{}
	for _, b := range t {
		byGate[b.gate] = append(byGate[b.gate], b.Tests...)
	}
	for gate, tests := range byGate {
		var parts []string
		for _, status := range []lang.TestStatus{lang.Passed, lang.Failed, lang.Unsteady, lang.Skipped, lang.Unreported} {
			if n := tally(tests, status); n > 0 || status == lang.Passed {
				parts = append(parts, fmt.Sprintf("%d %s", n, status))
			}
		}
		book.add(note{gate: gate, tier: finding.TierTests, coverage: []string{"Tests and subtests: " + strings.Join(parts, ", ") + "."}})
	}
}
