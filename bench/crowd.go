package main

import (
	"fmt"
	"os/exec"
	"time"
)

func benchCrowd(l *lab) {
	const runs, turns = 200, 5
	l.trivial()
	l.script(script{Edits: oneEdit, DoneAt: turns, Verdict: "pass", Sleep: time.Second})
	l.enginePID()
	free := availableMB()
	least := free
	var all []*exec.Cmd
	done := make(chan struct{})
	start := time.Now()
	for i := range runs {
		all = append(all, l.command(l.runArgs(fmt.Sprint("r", i))...))
		must(all[i].Start())
	}
	go func() {
		defer close(done)
		for _, run := range all {
			must(run.Wait())
		}
	}()
	for waiting := true; waiting; least = min(least, availableMB()) {
		select {
		case <-done:
			waiting = false
		case <-time.After(500 * time.Millisecond):
		}
	}
	rate := fmt.Sprintf("%.0f steps/s", runs*(turns+1)/time.Since(start).Seconds())
	l.row("200 runs at once on one engine, start-up included", rate, "", "", "all converge", true)
	if free > 0 {
		l.row("  memory for each, worker and supervisor", mb((free-least)/runs), "", "", "", true)
	}
}
