package main

import (
	"fmt"
	"time"
)

// benchEval runs one trial at a time, so that concurrency hides nothing. The whole command is timed,
// with the engine's start and the reports, and what the agent itself takes is subtracted.
func benchEval(l *lab) {
	const trials = 500
	const agent = "cat >/dev/null; echo more >>notes.txt; echo Done."
	l.write("repo/SKILL.md", "Keep notes.\n")
	l.write("repo/fixture/notes.txt", "")
	l.write("repo/suite.yaml", fmt.Sprintf(`kind: conformance
skill: SKILL.md
fixture: fixture
prompt: Take a note.
runs: %d
control_runs: 1
agents: [noter]
scripted: {noter: [sh, -c, %q]}
oracles:
  - {name: notes, quote: Keep notes., changed: {includes: [notes.txt]}, control: Add a line to notes.txt.}
`, trials-1, agent))
	alone := sample(51, func(int) time.Duration { return timed(func() { l.do(0, "sh", "-c", agent) }) })
	for _, jobs := range []string{"1", "4"} {
		whole := timed(func() { l.do(0, l.binary, "eval", ".", "--jobs", jobs) })
		l.within(fmt.Sprintf("eval's mean overhead for each of %d trials, %s at a time", trials, jobs), whole/trials-alone, 100*time.Millisecond)
	}
}
