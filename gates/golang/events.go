package golang

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/proc"
)

// event is a line of `go test -json`.
type event struct {
	Action, Package, Test, Output string
	// ImportPath names a build, and FailedBuild the one that kept a package's tests from running.
	ImportPath, FailedBuild string
	Elapsed                 float64
}

// transcript is what `go test -json` said.
type transcript struct {
	packages map[string]*packageLog
	builds   map[string]*clipped
}

type packageLog struct {
	tests map[string]*testLog
	order []*testLog
	// active is the test that last started or went on, and ended the one that last got a result.
	active, ended *testLog
	output        clipped
	// result is empty if the process left without one.
	result, failedBuild string
	took                time.Duration
}

type testLog struct {
	name, parent string
	// status is empty while it runs.
	status lang.TestStatus
	output clipped
}

// clipped keeps the start and the end of a text, and the start of any crash report in between.
type clipped struct {
	head, crash []byte
	tail        proc.Tail
}

const (
	clipHead  = 4 << 10
	clipCrash = 32 << 10
)

func (c *clipped) add(text string) {
	switch {
	case len(c.crash) > 0 || crashStart.MatchString(text):
		if len(c.crash) < clipCrash {
			c.crash = append(c.crash, text...)
		}
	case len(c.head) < clipHead:
		c.head = append(c.head, text...)
	default:
		c.tail.Limit = clipHead
		_, _ = c.tail.Write([]byte(text))
	}
}

func (c *clipped) String() string { return string(c.head) + c.tail.String() + string(c.crash) }

func newTranscript() *transcript {
	return &transcript{packages: map[string]*packageLog{}, builds: map[string]*clipped{}}
}

func (t *transcript) read(line []byte) {
	var e event
	if !bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &e) != nil {
		return
	}
	if e.Action == "build-output" {
		if t.builds[e.ImportPath] == nil {
			t.builds[e.ImportPath] = &clipped{}
		}
		t.builds[e.ImportPath].add(e.Output)
	}
	if e.Package == "" {
		return
	}
	if t.packages[e.Package] == nil {
		t.packages[e.Package] = &packageLog{tests: map[string]*testLog{}}
	}
	t.packages[e.Package].read(e)
}

var statusOf = map[string]lang.TestStatus{"pass": lang.Passed, "fail": lang.Failed, "skip": lang.Skipped}

func (p *packageLog) read(e event) {
	status, isResult := statusOf[e.Action]
	if e.Test == "" {
		p.output.add(e.Output)
		if isResult {
			p.result, p.failedBuild, p.took = e.Action, e.FailedBuild, time.Duration(e.Elapsed*float64(time.Second))
		}
		return
	}
	test := p.test(e.Test)
	switch {
	case e.Action == "run" || e.Action == "cont":
		p.active = test
	case e.Action == "output" && !framing.MatchString(e.Output):
		test.output.add(e.Output)
	case isResult:
		// Whatever is printed later, a failure or skip stands.
		if p.ended = test; test.status == "" || status == lang.Failed {
			test.status = status
		}
		if test.status == lang.Passed && !strings.HasPrefix(test.name, canaryPrefix) {
			test.output = clipped{}
		}
	}
}

func (p *packageLog) test(name string) *testLog {
	if test := p.tests[name]; test != nil {
		return test
	}
	test := &testLog{name: name}
	// A subtest's own name may hold slashes.
	for i := strings.LastIndexByte(name, '/'); i > 0 && test.parent == ""; i = strings.LastIndexByte(name[:i], '/') {
		if parent := p.tests[name[:i]]; parent != nil && parent.status == "" {
			test.parent = parent.name
		}
	}
	p.tests[name], p.order = test, append(p.order, test)
	return test
}

// settle finds out whether the process died, and gives a failure to the test that it died in.
func (p *packageLog) settle() (died bool) {
	const exited = "the test process exited in the middle of this test\n"
	if p.result == "" && p.ended != nil {
		// The go command took an early exit with status 0 for the pass of the running test.
		p.ended.status = lang.Failed
		p.ended.output.add(exited)
		return true
	}
	i := slices.IndexFunc(p.order, func(t *testLog) bool { return t.status != lang.Passed && len(t.output.crash) > 0 })
	switch {
	case i >= 0:
		p.blame(p.order[i])
	case !slices.ContainsFunc(p.order, func(t *testLog) bool { return t.status == "" }):
		return false
	case p.active != nil && p.active.status == "":
		p.active.status = lang.Failed
		if len(p.output.crash) == 0 {
			p.active.output.add(exited)
		}
		p.active.output.crash = p.output.crash
	}
	return true
}

// blame fails a test that holds a crash report. The report of a subtest's panic is printed after the
// results of all the tests around it, so it is handed down.
func (p *packageLog) blame(test *testLog) {
	test.status = lang.Failed
	for _, sub := range slices.Backward(p.order) {
		if sub.status == lang.Failed && strings.HasPrefix(sub.name, test.name+"/") && sub == p.active {
			sub.output.crash, test.output.crash = test.output.crash, nil
			return
		}
	}
}
