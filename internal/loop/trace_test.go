package loop_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/rehearsal"
	"github.com/dualring/dualring/internal/spend"
)

var update = flag.Bool("update", false, "rewrite the traces' indented lines")

// A trace is commands in column 0, each followed by indented lines: what the loop said, and its next action.
//
//	start [proven quick small delegated no-tdd strict refactor challengers=N kind=K steps=N cost=N]
//	turn [TEST[:MESSAGE]...]   the coder edits, and those tests fail
//	unclean TEST...            a turn whose tree is green, and fails those tests in the clean room
//	idle | blocked | edit      the coder changes nothing; gives up; someone edits outside a turn
//	ask [TEST...] | ask idle   a turn that also asks to change a.golden; one that only asks
//	planner allow | refuse | keep | revise | !CLASS   the planner's answer to a request or a note
//	claim true|false           a turn that says whether the task is a refactor
//	spend DOLLARS TEST         a turn that costs money
//	fail CLASS                 the coder's attempt fails
//	review ANSWER...           one for each open seat: VERDICT[+warn|+behaviour|+reopen|+unmet|+parts] or !CLASS
//	decide cancel | continue [note] [revise [proven]] [allow] [uphold|dismiss] [steps=N]
func TestTraces(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.trace")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			got := play(t, string(want))
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
				return
			}
			require.Equal(t, string(want), got)
		})
	}
}

func play(t *testing.T, trace string) string {
	t.Helper()
	var out strings.Builder
	var p *rehearsal.Player
	for line := range strings.Lines(trace) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		if words[0] == "start" {
			p = start(options(words[1:]))
		} else {
			command(t, p, words[0], words[1:])
		}
		for _, note := range p.Notes {
			fmt.Fprintf(&out, "    %s\n", note.Text)
		}
		p.Notes = nil
		fmt.Fprintf(&out, "    -> %s\n", next(&p.State))
	}
	return out.String()
}

func next(s *loop.State) string {
	switch s.Next {
	case loop.Code:
		brief := s.Brief()
		text := fmt.Sprintf("%s turn on %s", s.Phase, s.Trees.Current)
		if brief.SetAside > 0 {
			text += fmt.Sprintf(", aiming at %v", brief.Attempts[len(brief.Attempts)-1].Findings)
		}
		if len(brief.Refusals) > 0 {
			text += fmt.Sprintf(", told of %v", brief.Refusals)
		}
		return text
	case loop.Permit, loop.Revise:
		return s.Next.Describe()
	case loop.Ask:
		text := fmt.Sprintf("%s of %s", s.Outer.Purpose, s.Trees.Current)
		if last := s.Question(0).Last; last.Tree != "" {
			text += fmt.Sprintf(", since %s", last.Tree)
		}
		return text
	}
	return fmt.Sprintf("%s: %s after %d steps", s.Next, s.Stop.Cause, s.Steps.Total())
}

type options []string

func (o options) value(name string) (string, bool) {
	for _, option := range o {
		if key, value, _ := strings.Cut(option, "="); key == name {
			return value, true
		}
	}
	return "", false
}

func (o options) has(name string) bool {
	_, ok := o.value(name)
	return ok
}

func (o options) number(name string, otherwise int) int {
	value, _ := o.value(name)
	if n, err := strconv.Atoi(value); err == nil {
		return n
	}
	return otherwise
}

func start(o options) *rehearsal.Player {
	rules := loop.Rules{Limits: loop.DefaultLimits(), TDD: !o.has("no-tdd"), Quick: o.has("quick"), Refactor: o.has("refactor"), Reviewer: loop.Voice{Name: "primary"}}
	rules.Limits.Steps, rules.Limits.Cost = o.number("steps", 200), float64(o.number("cost", 20))
	for i := range o.number("challengers", 0) {
		rules.Challengers = append(rules.Challengers, loop.Voice{Name: fmt.Sprintf("rival%d", i+1)})
	}
	contract := rehearsal.Contract(o.has("proven"))
	contract.VisualStrict, contract.Small, contract.FromTask = o.has("strict"), o.has("small"), o.has("quick")
	if kind, ok := o.value("kind"); ok {
		contract.Kind = blueprint.Kind(kind)
	}
	p := rehearsal.New(rules, contract)
	p.State.Delegated = o.has("delegated")
	return p
}

func command(t *testing.T, p *rehearsal.Player, name string, args []string) {
	t.Helper()
	switch name {
	case "turn":
		p.Turn(args...)
	case "unclean":
		p.Edit()
		p.Unclean[p.Folder] = args
		p.Tell(loop.Coded{})
	case "idle":
		p.Tell(loop.Coded{})
	case "edit":
		p.Edit(args...)
	case "blocked":
		p.Tell(loop.Coded{Blocked: "the test is wrong"})
	case "ask":
		if !options(args).has("idle") {
			p.Edit(args...)
		}
		p.Tell(loop.Coded{Request: []blueprint.TestChange{{Pattern: "a.golden", Reason: "it differs"}}})
	case "claim":
		p.Edit()
		p.Tell(loop.Coded{Refactor: new(args[0] == "true")})
	case "planner":
		p.Tell(revision(p, args[0]))
	case "spend":
		dollars, err := strconv.ParseFloat(args[0], 64)
		require.NoError(t, err)
		p.Edit(args[1:]...)
		p.Tell(loop.Coded{Spent: loop.Spent{Usage: spend.Usage{CostUSD: dollars}}})
	case "fail":
		p.Tell(loop.Coded{Failure: &spend.Failure{Class: spend.Class(args[0]), Message: "no", ResetAt: p.Now.Add(time.Hour)}})
	case "review":
		var answers []loop.Answer
		for _, arg := range args {
			answers = append(answers, answer(p, arg))
		}
		p.Review(answers...)
	case "decide":
		p.Tell(decision(p, args))
	default:
		t.Fatalf("unknown command %q", name)
	}
}

func answer(p *rehearsal.Player, text string) loop.Answer {
	if class, failed := strings.CutPrefix(text, "!"); failed {
		return loop.Answer{Failure: &spend.Failure{Class: spend.Class(class), Message: "no"}}
	}
	o := options(strings.Split(text, "+"))
	a := p.Verdict(loop.Verdict(o[0]))
	a.Review.ReopenRed = o.has("reopen")
	if o.has("warn") {
		a.Review.Findings = append(a.Review.Findings, finding.Finding{Severity: finding.Warning, Detail: "untidy", ChangesBehaviour: o.has("behaviour")})
	}
	if o.has("unmet") {
		a.Review.Criteria[0].Status = loop.Partial
	}
	if o.has("parts") {
		a.Parts = 2
	}
	return a
}

func revision(p *rehearsal.Player, text string) loop.Revised {
	revised := loop.Revised{Reason: "I say so"}
	switch class, failed := strings.CutPrefix(text, "!"); {
	case failed:
		revised.Failure = &spend.Failure{Class: spend.Class(class), Message: "no"}
	case text == "allow":
		revised.Hash, revised.Allowed, p.Contract.Version, p.OnlyAllowsMore = "second", []string{"a.golden"}, "v2", true
	case text == "revise":
		revised.Hash, p.Contract.Version, p.Contract.CriteriaHash = "second", "v2", "changed"
	}
	return revised
}

func decision(p *rehearsal.Player, o options) loop.Decision {
	d := loop.Decision{Cancel: o.has("cancel"), Continue: o.has("continue")}
	if o.has("note") {
		d.Note = "try this"
	}
	if o.has("revise") {
		d.Blueprint, p.Contract.Version, p.Contract.CriteriaHash = "second", "v2", "changed"
		p.Contract.FailsOnBase = p.Contract.FailsOnBase || o.has("proven")
	}
	if o.has("allow") {
		d.Blueprint, p.Contract.Version, p.OnlyAllowsMore = "second", "v2", true
	}
	for _, rule := range []loop.Rule{loop.Uphold, loop.Dismiss} {
		if o.has(string(rule)) {
			d.Rule = rule
		}
	}
	if o.has("steps") {
		d.Limits = new(p.State.Rules.Limits)
		d.Limits.Steps = o.number("steps", 0)
	}
	return d
}
