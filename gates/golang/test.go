package golang

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
)

// maxRestarts bounds how often a package is started again for the tests that a crash kept from running.
const maxRestarts = 40

// testRun is one call of Test.
type testRun struct {
	*module
	job  lang.Job
	opts lang.TestOptions
}

// Test implements lang.Language.
func (g *Go) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (lang.TestRun, error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return lang.TestRun{}, err
	}
	dirs := opts.Suites
	if dirs == nil {
		dirs = m.all()
	}
	only := map[string]bool{}
	for _, test := range opts.Only {
		only[test.Top()] = true
	}
	var suites []*suite
	for _, dir := range dirs {
		if pkg := m.packages[dir]; pkg != nil && hasTests(pkg) {
			s := &suite{explainer: explainer{job, dir, map[string][]string{}}}
			s.declared, s.hasMain = m.declaredTests(job, dir)
			if opts.Only != nil {
				s.declared = slices.DeleteFunc(s.declared, func(test lang.Test) bool { return !only[test.Name] })
			}
			suites = append(suites, s)
		}
	}
	scratch, err := os.MkdirTemp(job.Scratch, "go-test-")
	if err != nil {
		return lang.TestRun{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	r := testRun{m, job, opts}
	profile := filepath.Join(scratch, "cover.out")
	kept, rest := r.keepable(suites)
	if len(kept) > 0 {
		err = r.runKeeping(ctx, kept, scratch)
	}
	if len(rest) > 0 && err == nil {
		err = r.runAll(ctx, rest, scratch, m.coverFlags(opts.Cover, profile))
	}
	if err != nil {
		return lang.TestRun{}, err
	}
	run := lang.TestRun{Covered: m.readCoverage(job, opts.Cover, profile), Took: map[string]time.Duration{}}
	for _, s := range suites {
		run.Took[s.dir] = s.took
		run.Tests, run.Problems = slices.Concat(run.Tests, s.reported, s.remaining()), append(run.Problems, s.problems...)
	}
	return run, nil
}

func (r testRun) runAll(ctx context.Context, suites []*suite, scratch string, flags []string) error {
	// What one call's probes leave must not pass for another's.
	scratch, err := os.MkdirTemp(scratch, "probes-")
	if err != nil {
		return err
	}
	probes, probeFlags, err := r.prepareProbes(suites, scratch)
	if err != nil {
		return err
	}
	if r.opts.Only != nil {
		var picked []string
		for _, s := range suites {
			picked = append(picked, names(s.declared)...)
		}
		flags = append(flags, "-run="+exactly(picked))
	}
	log, err := r.invoke(ctx, suites, append(flags, probeFlags...))
	if err != nil {
		return err
	}
	for _, p := range probes {
		p.judge(log.packages[r.importPath(p.suite.dir)])
	}
	for _, s := range suites {
		for range maxRestarts {
			left := s.remaining()
			if !s.died || s.hung || len(left) == 0 || len(s.problems) > 0 {
				break
			}
			if _, err := r.invoke(ctx, []*suite{s}, []string{"-run=" + exactly(names(left))}); err != nil {
				return err
			}
			if len(s.remaining()) == len(left) {
				break
			}
		}
	}
	return nil
}

func names(tests []lang.Test) []string {
	list := make([]string, len(tests))
	for i, test := range tests {
		list[i] = test.Name
	}
	return list
}

// exactly is the -run pattern for these tests and no others.
func exactly(names []string) string { return "^(" + strings.Join(names, "|") + ")$" }

func (r testRun) timeout() string { return cmp.Or(r.opts.Limit, 10*time.Minute).String() }

// invoke runs the go command once, and adds what it reports to the suites.
func (r testRun) invoke(ctx context.Context, suites []*suite, flags []string) (*transcript, error) {
	args := append([]string{"test", "-json", "-count=1", "-vet=off", "-timeout=" + r.timeout()}, flags...)
	for _, s := range suites {
		args = append(args, r.patterns([]string{s.dir})...)
	}
	log := newTranscript()
	lines := &lang.LineWriter{Line: log.read}
	cmd := r.command(r.job, args...)
	cmd.Stdout = lines
	out, err := finished(r.job.Run(ctx, cmd))
	if err != nil {
		return nil, err
	}
	lines.Flush()
	for _, s := range suites {
		pkg := log.packages[r.importPath(s.dir)]
		if pkg == nil || pkg.failedBuild != "" || len(pkg.order) == 0 && buildFailed.MatchString(pkg.output.String()) {
			printed := out.Tail // before Go 1.24 the compiler's complaints are not events
			if pkg != nil && log.builds[pkg.failedBuild] != nil {
				printed = log.builds[pkg.failedBuild].String()
			}
			for _, f := range r.diagnose(r.job, printed) {
				s.problems = append(s.problems, lang.Problem{Suite: s.dir, Finding: f})
			}
			continue
		}
		s.take(pkg)
	}
	return log, nil
}

var buildFailed = regexp.MustCompile(`\[(build|setup) failed\]`)
