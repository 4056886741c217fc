package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/record"
)

var oneEdit = map[string]string{"work.txt": "STEP"}

func benchStart(l *lab) {
	l.trivial()
	l.script(script{Edits: oneEdit, DoneAt: 1, Verdict: "pass"})
	l.within("run to the agent's start, cold engine, empty state directory", sample(5, func(i int) time.Duration {
		l.do(0, l.binary, "engine", "stop")
		must(disk.Remove(filepath.Join(l.dir, "state")))
		id, start := fmt.Sprint("cold", i), time.Now()
		l.do(0, l.runArgs(id)...)
		return l.calls(id)[0].start.Sub(start)
	}), time.Second)

	l.script(script{Edits: oneEdit, Sleep: time.Hour})
	working := l.command(l.runArgs("killed")...)
	must(working.Start())
	l.awaitCalls("killed", 1)
	l.within("resume to the agent working again, after kill -9", sample(5, func(i int) time.Duration {
		kill(working)
		working = l.command(l.binary, "resume", "killed")
		start := time.Now()
		must(working.Start())
		return l.awaitCalls("killed", i+2)[i+1].start.Sub(start)
	}), time.Second)
	kill(working)
}

func kill(cmd *exec.Cmd) {
	must(cmd.Process.Kill())
	_ = cmd.Wait()
}

func (l *lab) enginePID() int {
	var status struct {
		PID int `json:"pid"`
	}
	must(json.Unmarshal([]byte(l.do(0, l.binary, "engine", "start", "--json")), &status))
	return status.PID
}

func benchTurns(l *lab) {
	// The median of fewer steps swings by a fifth from one stretch to the next, with no trend.
	const steps, window = 2000, 200
	l.trivial()
	l.script(script{Edits: oneEdit})
	engine := l.enginePID()
	idle := memoryOf(engine)
	run := l.command(l.runArgs("long")...)
	must(run.Start())
	l.awaitCalls("long", 200)
	early, warm := memoryOf(run.Process.Pid), memoryOf(engine)
	between := gaps(l.awaitCalls("long", steps+1), false)
	late, busy := memoryOf(run.Process.Pid), memoryOf(engine)
	kill(run)
	l.within("one turn's end to the next one's start, trivial gate", median(between[:steps]), 100*time.Millisecond)
	l.against("the same at step 2,000, against step 10", median(between[steps-window:steps]), median(between[10:10+window]), 1.2)
	l.small("the idle engine's resident size", idle.resident)
	l.smallAndFlat("the engine's", warm, busy)
	l.smallAndFlat("the worker's", early, late)
}

func benchList(l *lab) {
	l.trivial()
	l.script(script{Edits: oneEdit, DoneAt: 5, Verdict: "pass"})
	l.do(0, l.runArgs("model")...)
	store := record.Store{Home: filepath.Join(l.dir, "state")}
	model := get(store.Open("model"))
	stored := 1
	measure := func(runs int) (list, status time.Duration) {
		for ; stored < runs; stored++ {
			spec := model.Spec
			spec.ID = fmt.Sprint("copy", stored)
			get(store.Create(spec, func(run *record.Run) error { return os.CopyFS(run.Dir, os.DirFS(model.Dir)) }))
		}
		command := func(name string) time.Duration {
			return sample(11, func(int) time.Duration { return timed(func() { l.do(0, l.binary, name) }) })
		}
		return command("list"), command("status")
	}
	fewList, fewStatus := measure(50)
	list, status := measure(5000)
	l.within("list, 5,000 stored runs", list, 150*time.Millisecond)
	l.against("  against 50", list, fewList, 2)
	l.within("status, 5,000 stored runs", status, 150*time.Millisecond)
	l.against("  against 50", status, fewStatus, 2)
}
