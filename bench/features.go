package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/proc"
)

// linear is how much longer ten times the job may take, with some room for noise.
const linear = 12

func benchPlan(l *lab) {
	l.write("repo/done", "")
	l.trivial()
	l.enginePID()
	run := func(id string, tasks, parallel int) time.Duration {
		var text strings.Builder
		for n := range tasks {
			fmt.Fprintf(&text, "### Task %d: one more file\nDepends on: none\n", n+1)
		}
		l.write("plan.md", text.String())
		return timed(func() {
			l.do(0, l.binary, "run", "--plan", filepath.Join(l.dir, "plan.md"), "--id", id, "--parallel", fmt.Sprint(parallel))
		})
	}
	edits := map[string]string{"RUN.txt": "STEP"}
	l.script(script{Edits: edits, Verdict: "pass", Sleep: 3 * time.Second})
	l.against("8 tasks of 3 s at --parallel 8, against one at a time", run("wide", 8, 8), run("serial", 8, 1), 0.25)
	l.script(script{Edits: edits, Verdict: "pass"})
	l.against("a plan of 80 tasks, against 8", run("large", 80, 3), run("usual", 8, 3), linear)
}

func benchReport(l *lab) {
	l.trivial()
	report := func(steps int) time.Duration {
		id := fmt.Sprint("r", steps)
		l.script(script{Edits: map[string]string{"fileSTEP.txt": strings.Repeat("a line\n", 20)}, DoneAt: steps - 1, Verdict: "pass"})
		l.do(0, l.runArgs(id)...)
		return sample(5, func(int) time.Duration { return timed(func() { l.do(0, l.binary, "report", id, "--out", os.DevNull) }) })
	}
	l.against("report on 1,000 steps and files, against 100", report(1000), report(100), linear)
}

func benchCheck(l *lab) {
	edits := map[string]string{"p1/add.go": source("p1", "", "+")}
	check := func(packages int) (first, later time.Duration) {
		l.module(packages)
		command := proc.Quote(l.binary) + " check"
		return l.byHand(1, edits, 0, command), l.byHand(3, edits, 0, command)
	}
	firstFew, laterFew := check(10)
	first, later := check(100)
	l.against("a first check, which also judges the base, 100 Go packages against 10", first, firstFew, linear)
	l.against("a later check", later, laterFew, linear)
	const rerun, cached = "go vet ./...; go test -count=1 ./...", "go vet ./...; go test ./..."
	l.byHand(1, edits, 0, cached)
	l.against("  against go vet and go test -count=1", later, l.byHand(3, edits, 0, rerun), 0.5)
	l.beside("  against go vet and go test with its cached results", later, l.byHand(3, edits, 0, cached))
}
