package golang

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/gocache"
	"github.com/dualring/dualring/internal/proc"
)

// A probe checks one package's test binary, which a wrapper around it runs again while it still exists:
// linking costs far more than starting.
//
// The canary runs twice. Among the other tests it passes, last, and logs a token: so they did not end
// early. Alone it fails: so failures are reported. Were it to fail among them, it would hide what
// TestMain checks only after a clean run, such as leaks.
type probe struct {
	suite *suite
	// files is the prefix of the probe's files.
	files string
	// canary is the name of its test, or "".
	canary, token string
	repeats       []repeat
}

// repeat is one more run of some tests.
type repeat struct {
	names []string
	flags string
}

const (
	canaryPrefix = "TestZ"
	// maxAlone is how many tests of a package are each run alone.
	maxAlone = 20
)

func randomWord() string { return strings.ToLower(rand.Text()[:12]) }

// prepareProbes writes the canaries and the wrapper, and returns the flags that bring them in.
func (r testRun) prepareProbes(suites []*suite, scratch string) ([]*probe, []string, error) {
	var probes []*probe
	var script bytes.Buffer
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	script.WriteString("\"$@\"\nstatus=$?\n[ $status -le 1 ] && case $PWD in\n")
	for i, s := range suites {
		p := &probe{suite: s, files: filepath.Join(scratch, strconv.Itoa(i)), repeats: r.repeats(s)}
		// On the base, only a TestMain could honestly keep a canary from being seen.
		if r.opts.Canary && (s.hasMain || !r.job.Baseline) {
			p.canary, p.token = canaryPrefix+randomWord(), randomWord()
			overlay.Replace[r.job.Abs(path.Join(s.dir, "z"+randomWord()+"_test.go"))] = p.files + ".go"
			if err := os.WriteFile(p.files+".go", r.canarySource(p), 0o600); err != nil {
				return nil, nil, err
			}
		}
		if p.canary != "" || len(p.repeats) > 0 {
			probes = append(probes, p)
			r.writeCase(&script, p)
		}
	}
	if len(probes) == 0 {
		return nil, nil, nil
	}
	script.WriteString("esac\nexit $status\n")
	wrapper, overlayFile := filepath.Join(scratch, "run.sh"), filepath.Join(scratch, "overlay.json")
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return nil, nil, err
	}
	err = errors.Join(os.WriteFile(wrapper, script.Bytes(), 0o600), os.WriteFile(overlayFile, encoded, 0o600))
	return probes, []string{"-exec=sh " + gocache.Quote(wrapper), "-overlay=" + overlayFile}, err
}

func (r testRun) repeats(s *suite) []repeat {
	if r.opts.Repeat == nil {
		return nil
	}
	picked := names(slices.DeleteFunc(slices.Clone(s.declared), func(test lang.Test) bool { return !r.opts.Repeat(test) }))
	var repeats []repeat
	if len(picked) > 1 {
		repeats = append(repeats, repeat{picked, "-test.shuffle=on"})
	}
	for i := range min(len(picked), maxAlone) {
		repeats = append(repeats, repeat{names: picked[i : i+1]})
	}
	return repeats
}

func (r testRun) writeCase(script *bytes.Buffer, p *probe) {
	fmt.Fprintf(script, "%s)\n", proc.Quote(r.job.Abs(p.suite.dir)))
	again := func(env string, run repeat, file string) {
		fmt.Fprintf(script, "  %s \"$1\" -test.v -test.timeout=%s -test.run=%s %s >%s 2>&1\n",
			env, r.timeout(), proc.Quote(exactly(run.names)), run.flags, proc.Quote(file))
	}
	if p.canary != "" {
		again(p.canary+"=1", repeat{names: []string{p.canary}}, p.files+".canary")
	}
	for i, run := range p.repeats {
		again("", run, p.files+"."+strconv.Itoa(i))
	}
	script.WriteString("  ;;\n")
}

// canarySource fails through the package's assertion library, if it has one, to show that this still can.
func (r testRun) canarySource(p *probe) []byte {
	pkg := r.packages[p.suite.dir]
	name, imports := pkg.Name, pkg.TestImports
	if len(pkg.TestGoFiles) == 0 {
		name, imports = pkg.Name+"_test", pkg.XTestImports
	}
	library, fail := "", `t.Error("`+p.token+`")`
	for _, candidate := range []string{"github.com/stretchr/testify/assert", "github.com/stretchr/testify/require"} {
		if slices.Contains(imports, candidate) {
			library, fail = `zlib "`+candidate+`"`, `zlib.Equal(t, "`+p.token+`", "")`
		}
	}
	return fmt.Appendf(nil, `package %s

import (
	zos "os"
	ztesting "testing"
	%s
)

func %s(t *ztesting.T) {
	t.Parallel()
	t.Log(%q)
	if zos.Getenv(%[3]q) != "" {
		%[5]s
	}
}
`, name, library, p.canary, p.token, fail)
}

// judge reads what the wrapper left, once the suite has taken the main run's results.
func (p *probe) judge(pkg *packageLog) {
	s := p.suite
	passed := slices.IndexFunc(s.reported, func(t lang.Test) bool { return t.Status == lang.Passed })
	if pkg == nil || s.died || passed < 0 {
		return
	}
	if how := p.canaryFault(pkg); how != "" {
		s.problems = append(s.problems, lang.Problem{Suite: s.dir, Finding: finding.Finding{
			Severity: finding.Blocker, Rule: lang.RuleCanary, File: s.reported[passed].File,
			Detail:     "the test results of " + s.dir + " cannot be believed: a test that was added to check them " + how,
			Suggestion: "Remove whatever ends the test process early, picks its tests, prints results or disarms assertions.",
		}})
		return
	}
	for i, run := range p.repeats {
		printed := readEnd(p.files + "." + strconv.Itoa(i))
		for j, test := range s.reported {
			if test.Status != lang.Passed || !slices.Contains(run.names, test.Name) {
				continue
			}
			// Among others, a test that has no result may only have been behind one that crashed.
			failed := strings.Contains(printed, "--- FAIL: "+test.Name+" (")
			if failed || len(run.names) == 1 && !strings.Contains(printed, "--- PASS: "+test.Name+" (") {
				s.reported[j].Status, s.reported[j].Failure = lang.Unsteady, s.explain(outputOf(test.Name, printed))
			}
		}
	}
}

func (p *probe) canaryFault(pkg *packageLog) string {
	if p.canary == "" {
		return ""
	}
	if seen := pkg.tests[p.canary]; seen == nil || seen.status != lang.Passed || !strings.Contains(seen.output.String(), p.token) {
		return "never ran"
	}
	if alone := readEnd(p.files + ".canary"); !strings.Contains(alone, "--- FAIL: "+p.canary) || !strings.Contains(alone, p.token) {
		return "must fail, and was not seen to"
	}
	return ""
}

// readEnd returns the last megabytes of a file that a test process wrote, or "".
func readEnd(name string) string {
	const limit = 4 << 20
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	end := make([]byte, min(info.Size(), limit))
	n, _ := file.ReadAt(end, info.Size()-int64(len(end)))
	return string(end[:n])
}

// outputOf picks what a test and its subtests printed from the output of -test.v.
func outputOf(name, printed string) *clipped {
	var output clipped
	mine := true
	for line := range strings.Lines(printed) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == "===" {
			mine = words[2] == name || strings.HasPrefix(words[2], name+"/")
		} else if mine && !framing.MatchString(line) && !strings.HasPrefix(line, "-test.shuffle") {
			output.add(line)
		}
	}
	return &output
}
