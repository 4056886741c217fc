package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// agentArgument makes this program the scripted agent. Its own start, a few milliseconds, counts as ours.
const agentArgument = "-agent"

// script is what the scripted agent does in a run.
type script struct {
	// Edits maps a path to its text, in which STEP stands for a number that no other turn uses.
	Edits map[string]string
	// DoneAt is the step from which the agent makes the trivial gate pass.
	DoneAt int
	// Later replaces Edits from that step on.
	Later   map[string]string
	Verdict string
	// Sleep is the time that a coder's turn takes, and Review that of a review.
	Sleep, Review time.Duration
}

// call is when the agent ran.
type call struct {
	start, end time.Time
	review     bool
}

func playAgent(dir string) {
	run := os.Getenv("DUALRING_RUN")
	log := get(os.OpenFile(filepath.Join(dir, run+".times"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644))
	role := os.Getenv("DUALRING_ROLE")
	get(fmt.Fprintln(log, "start", role, time.Now().UnixNano()))
	get(io.Copy(io.Discard, os.Stdin))
	var s script
	must(json.Unmarshal(get(os.ReadFile(filepath.Join(dir, "script.json"))), &s))
	switch step := get(strconv.Atoi(os.Getenv("DUALRING_STEP"))); role {
	case "planner":
		fmt.Println("## Acceptance Criteria\n- AC-1: It is done.")
	case "coder":
		unique := strings.NewReplacer("STEP", strconv.FormatInt(time.Now().UnixNano(), 10), "RUN", run)
		if s.Later != nil && step >= s.DoneAt {
			s.Edits = s.Later
		}
		for path, text := range s.Edits {
			must(os.WriteFile(unique.Replace(path), []byte(unique.Replace(text)), 0o644))
		}
		if s.DoneAt > 0 && step >= s.DoneAt {
			must(os.WriteFile("done", nil, 0o644))
		}
		time.Sleep(s.Sleep)
	default:
		time.Sleep(s.Review)
		fmt.Printf(`{"verdict": %q, "criteria": [{"id": "AC-1", "status": "satisfied", "evidence": "done:1"}]}`, s.Verdict)
	}
	get(fmt.Fprintln(log, "end", role, time.Now().UnixNano()))
}

func (l *lab) script(s script) { l.write("timing/script.json", string(get(json.Marshal(s)))) }

// calls reads a run's agent calls so far.
func (l *lab) calls(id string) []call {
	file, err := os.Open(filepath.Join(l.timing, id+".times"))
	if err != nil {
		return nil
	}
	defer file.Close()
	var calls []call
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		at := time.Unix(0, get(strconv.ParseInt(fields[2], 10, 64)))
		if fields[0] == "start" {
			calls = append(calls, call{start: at, review: fields[1] == "reviewer"})
		} else {
			calls[len(calls)-1].end = at
		}
	}
	return calls
}

func (l *lab) awaitCalls(id string, n int) []call {
	for deadline := time.Now().Add(30 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Duration(min(n, 50)) * 10 * time.Millisecond) {
		if calls := l.calls(id); len(calls) >= n {
			return calls
		}
	}
	panic("run " + id + " did not get that far")
}

// gaps is the time from the end of each review, or else each coder turn, to the next call's start.
func gaps(calls []call, afterReview bool) []time.Duration {
	var all []time.Duration
	for i, c := range calls[:len(calls)-1] {
		if c.review == afterReview {
			all = append(all, calls[i+1].start.Sub(c.end))
		}
	}
	return all
}
