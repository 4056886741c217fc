package record

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
)

// Suggestion is a command for a person, and what it would do.
type Suggestion struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

// Why is the diagnosis without what to do next.
func (r Record) Why() string {
	why, _, _ := strings.Cut(r.Diagnosis, nextMark)
	return why
}

const nextMark = "\nNext: "

func diagnose(spec Spec, summary Summary, s *loop.State) (string, []Suggestion) {
	resume := func(flags, purpose string) Suggestion {
		return Suggestion{strings.TrimSpace(fmt.Sprintf("dualring resume %s %s", spec.Address(), flags)), purpose}
	}
	look := Suggestion{"dualring diff " + summary.RunID, "see the work"}
	var why string
	var next []Suggestion
	if s.Stop != nil {
		why = s.Stop.Diagnosis
	}
	switch cause(s) {
	case loop.Converged:
		why = "The gates are green and the review passed, both on the tree that " + summary.Branch + " holds."
		next = []Suggestion{{"dualring report " + summary.RunID, "see the change and its evidence"}, {"git merge " + summary.Branch, "take it"}}
		if spec.Fleet != nil {
			next[1].Command = fmt.Sprintf("git pull %s %s", spec.Repo, summary.Branch)
		}
		if s.Moved != nil && len(s.Moved.Conflicts) > 0 {
			next[1].Purpose = "take it, and resolve the conflicts"
		}
		if spec.Part != nil {
			next[1] = Suggestion{"dualring status " + spec.Part.Plan, "see its plan, whose branch takes the work"}
		}
	case loop.StepCapped, loop.ResourceCapped:
		next = []Suggestion{resume(doubled(s), "go on under a higher cap"), look}
	case loop.Manual:
		next = []Suggestion{look}
	case loop.Suspended, loop.Refused:
		next = map[loop.Reason][]Suggestion{
			loop.ReasonStuck:       {resume(`--note "…"`, "give guidance"), resume("--edit", "revise the blueprint")},
			loop.ReasonBlueprint:   {resume("--edit", "revise the blueprint"), resume(`--note "…"`, "say why it is right as it is")},
			loop.ReasonPermission:  {resume(AllowFlags(s.Stop.Paths), "allow that"), resume("", "have the coder do without")},
			loop.ReasonStalemate:   {resume("--rule uphold", "have the coder fix it"), resume("--rule dismiss", "let the pass stand")},
			loop.ReasonWeakTest:    {resume("--rule dismiss", "let the test stand, for the reviewer to weigh"), resume(`--note "…"`, "say how to strengthen it")},
			loop.ReasonTasks:       {resume(`--task N --note "…"`, "help a stuck task"), resume("--skip-task N", "go on without it")},
			loop.ReasonEmpty:       {look},
			loop.ReasonAgent:       {resume("", "go on once that is fixed")},
			loop.ReasonEnvironment: {resume("", "go on once that is fixed"), resume("--config FILE", "go on with other settings")},
		}[s.Stop.Reason]
		if files := refusedEdits(s); len(files) > 0 {
			next = append([]Suggestion{resume(AllowFlags(files), "let the coder change what is frozen there")}, next...)
		}
		if gate := skippable(s); gate != "" && spec.Fleet == nil {
			next = append([]Suggestion{resume("--skip-gate "+gate, "go on without that gate")}, next...)
		}
	default:
		why, next = "It is paused, and would next "+s.Next.Describe()+".", []Suggestion{resume("", "go on")}
		if summary.Status == "running" {
			why = "It is running, and has to " + s.Next.Describe() + "."
			next = []Suggestion{{"dualring watch " + summary.RunID, "follow it"}}
		}
		if s.Seq == 0 && spec.Fleet != nil {
			why = "It waits for a worker with a free slot."
		}
	}
	return withNext(why, next), next
}

func withNext(why string, next []Suggestion) string {
	return fmt.Sprintf("%s%s%s, to %s.", why, nextMark, next[0].Command, next[0].Purpose)
}

// doubled is the flag that doubles the cap which stopped a run, or what was used of it if that is more.
func doubled(s *loop.State) string {
	limits := s.Rules.Limits
	return fmt.Sprintf("--max-%s %s", s.Stop.Reason, map[loop.Reason]string{
		"steps":  fmt.Sprint(2 * max(limits.Steps, s.Steps.Total())),
		"time":   (2 * max(limits.Time, s.Worked, time.Second)).Round(time.Second).String(),
		"cost":   fmt.Sprintf("%.2f", 2*max(limits.Cost, s.Usage.Billed(limits.CapNotional), 0.01)),
		"tokens": fmt.Sprint(2 * max(limits.Tokens, s.Usage.Tokens())),
	}[s.Stop.Reason])
}

// refusedEdits lists the frozen files whose edits a coder is stuck on.
func refusedEdits(s *loop.State) (files []string) {
	if attempts := s.Memory.Attempts; s.Stop.Reason == loop.ReasonStuck && len(attempts) > 0 {
		for _, f := range attempts[len(attempts)-1].Findings {
			if f.RefusesEdit() && !slices.Contains(files, f.File) {
				files = append(files, f.File)
			}
		}
	}
	return files
}

// skippable is the gate that a run has stopped at, if it cannot run and the run can do without.
func skippable(s *loop.State) string {
	if s.Stop.Reason != loop.ReasonEnvironment {
		return ""
	}
	return finding.HintedGate(s.Stop.Diagnosis)
}

var plainWord = regexp.MustCompile(`\A[\w./=-]+\z`)

// ShellWord quotes a word for the shell, if it needs that.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return proc.Quote(word)
}

// AllowFlags is what permits the changes to some files.
func AllowFlags(paths []string) string {
	var flags []string
	for _, path := range paths {
		flags = append(flags, "--allow "+ShellWord(path))
	}
	return strings.Join(flags, " ")
}
