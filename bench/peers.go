package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/testenv"
)

// peer is the program whose path an environment variable gives. Without one the group has a row that says so.
func (l *lab) peer(variable string) (path string, given bool) {
	if path = os.Getenv(variable); path == "" {
		l.row("against "+strings.ToLower(variable), "skipped", "", "", "needs "+variable+"=path", true)
		return "", false
	}
	return get(filepath.Abs(path)), true
}

// benchRalphex gives both loops the same scripted agent.
func benchRalphex(l *lab) {
	ralphex, given := l.peer("RALPHEX")
	if !given {
		return
	}
	l.write("repo/plan.md", "# Plan\n\n### Task 1: go on\n- [ ] for ever\n")
	l.trivial()
	l.script(script{Edits: oneEdit})
	l.do(1, l.runArgs("ours", "--max-steps", "200")...)
	ours := median(gaps(l.calls("ours"), false))
	theirs := func(id string, turns int, settings string) time.Duration {
		l.write(id+"/config", fmt.Sprintf("claude_command = %s\nclaude_args = %s %s\n%s\n", get(os.Executable()), agentArgument, l.timing, settings))
		l.do(1, "env", "HOME="+l.dir, "DUALRING_RUN="+id, "DUALRING_ROLE=coder", "DUALRING_STEP=1",
			ralphex, "--config-dir", filepath.Join(l.dir, id), "--tasks-only", "--max-iterations", fmt.Sprint(turns), "plan.md")
		return median(gaps(l.calls(id), false))
	}
	l.against("from turn to turn, against ralphex as it comes", ours, theirs("default", 4, ""), 0.5)
	// It takes a delay of 0 for its default.
	l.beside("  against ralphex with its least delay, which runs no gate and keeps no snapshot", ours, theirs("eager", 200, "iteration_delay_ms = 1"))
}

// benchGomutants has both tools mutate a package that a change adds. All of dualring's other gates are in its time.
func benchGomutants(l *lab) {
	gomutants, given := l.peer("GOMUTANTS")
	if !given {
		return
	}
	for _, name := range []string{"container/ring", "text/tabwriter"} {
		must(os.RemoveAll(l.repo))
		files := get(testenv.StandardPackage(name))
		l.write("repo/go.mod", files["go.mod"])
		l.commit()
		for file, text := range files {
			l.write("repo/"+file, text)
		}
		l.do(0, "git", "add", "-A")
		var checked string
		ours := timed(func() { checked = l.do(0, l.binary, "check", "--json") })
		report := filepath.Join(l.dir, "report.json")
		theirs := timed(func() { l.do(0, gomutants, "--changed-since", "HEAD", "--cache=off", "--output", report, "./...") })
		var their struct {
			Killed   int `json:"mutants_killed"`
			Lived    int `json:"mutants_lived"`
			TimedOut int `json:"mutants_timed_out"`
		}
		must(json.Unmarshal(get(os.ReadFile(report)), &their))
		ourCount, theirCount := mutantsRun(checked), their.Killed+their.Lived+their.TimedOut
		l.against(fmt.Sprintf("check on %s, running %d mutants, against gomutants running %d", name, ourCount, theirCount), ours, theirs, 1.0/3)
		l.against("  for each mutant", ours/time.Duration(ourCount), theirs/time.Duration(theirCount), 1.0/3)
	}
}

var (
	mutantTally = regexp.MustCompile(`"Mutants: [^"]*`)
	mutantsRan  = regexp.MustCompile(`(\d+) (killed|survived|timed out)`)
)

func mutantsRun(checked string) (sum int) {
	for _, match := range mutantsRan.FindAllStringSubmatch(mutantTally.FindString(checked), -1) {
		sum += get(strconv.Atoi(match[1]))
	}
	return sum
}
