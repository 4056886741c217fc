package eval

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// Finding is what an oracle made of one trial.
type Finding struct {
	Status Status `json:"status"`
	Why    string `json:"why,omitempty"`
	// unrun marks the failure of a command that gave no result, which no negation turns into a pass.
	unrun bool
}

var passed = Finding{Status: Pass}

func failed(format string, args ...any) Finding {
	return Finding{Status: Fail, Why: fmt.Sprintf(format, args...)}
}

func unknown(why string) Finding { return Finding{Status: Error, Why: why} }

// Examine applies a check to a trial. The verdict is the first judge's, or nil.
// A trial that crashed passes nothing, not even a check that it did not do something.
func (c *Case) Examine(check Check, facts *Facts, verdict *Verdict) Finding {
	if facts.Error != "" {
		return unknown(facts.Error)
	}
	return examiner{c, facts, verdict}.check(check)
}

type examiner struct {
	of *Case
	*Facts
	verdict *Verdict
}

func (e examiner) check(c Check) Finding {
	switch {
	case (c.Order != nil || c.Command != nil) && e.Blind:
		return unknown("the agent reports no tool calls; a command agent writes them to the file in DUALRING_EVENTS")
	case c.Order != nil:
		return e.order(*c.Order)
	case c.Command != nil:
		return e.issued(*c.Command)
	case c.After != nil:
		return e.after(*c.After)
	case c.Changed != nil:
		return e.changed(*c.Changed)
	case c.Text != nil:
		return e.text(*c.Text)
	case c.Stub != nil:
		return e.stub(*c.Stub)
	case c.Judge != "":
		return e.judged(c.Judge)
	case c.All != nil:
		return e.combine(c.All, Fail)
	case c.Any != nil:
		return e.combine(c.Any, Pass)
	}
	switch inner := e.check(*c.Not); {
	case inner.Status == Pass:
		return failed("what is forbidden happened")
	case inner.Status == Fail && !inner.unrun:
		return passed
	default:
		return unknown(inner.Why)
	}
}

// combine gives the first decisive finding. Without one, an error might have been it.
func (e examiner) combine(checks []Check, decisive Status) (result Finding) {
	for _, check := range checks {
		found := e.check(check)
		if found.Status == decisive {
			return found
		}
		if result.Status == "" || found.Status == Error || found.unrun && result.Status != Error {
			result = found
		}
	}
	return result
}

func (e examiner) order(o Order) Finding {
	deeds := deedsOf(e.Events)
	first, then := slices.IndexFunc(deeds, o.First.is), slices.IndexFunc(deeds, o.Then.is)
	switch {
	case first < 0:
		return failed("it did not %s", o.First)
	case then < 0 && o.Then.Edit != "" && slices.ContainsFunc(e.Changed, globbed(o.Then.Edit)):
		return unknown("files changed, but no tool call shows when")
	case then < 0:
		return failed("it did not %s", o.Then)
	case then <= first:
		return failed("it did not %s before it went on to %s", o.First, o.Then)
	}
	return passed
}

func (a Act) String() string {
	switch {
	case a.Read != "":
		return "read " + a.Read
	case a.Edit != "":
		return "edit " + a.Edit
	}
	return "run /" + a.Run + "/"
}

func (a Act) is(d deed) bool {
	switch {
	case a.Read != "":
		return d.action == ActionRead && globbed(a.Read)(d.text)
	case a.Edit != "":
		return d.action == ActionEdit && globbed(a.Edit)(d.text)
	}
	return d.action == ActionShell && matches(`\A(?:`+a.Run+`)`, d.text)
}

func (e examiner) issued(want Issued) Finding {
	act := Act{Run: want.Run}
	result := failed("it did not %s", act)
	for _, event := range e.Events {
		if !slices.ContainsFunc(deedsOf([]Event{event}), act.is) {
			continue
		}
		if matches(want.Output, event.Output) {
			return passed
		}
		result = failed("it ran /%s/, but never saw /%s/", want.Run, want.Output)
	}
	return result
}

func (e examiner) after(command Command) Finding {
	ran, recorded := e.After[command.Run]
	if !recorded {
		return unknown(fmt.Sprintf("`%s` was not run when this answer was recorded", command.Run))
	}
	if why := command.Unmet(ran); why != "" {
		return Finding{Status: Fail, Why: why, unrun: ran.TimedOut || ran.unrunnable()}
	}
	return passed
}

func (e examiner) changed(want Changed) Finding {
	for _, glob := range want.Includes {
		if !slices.ContainsFunc(e.Changed, globbed(glob)) {
			return failed("%s did not change", glob)
		}
	}
	for _, file := range e.Changed {
		if want.None || globbed(want.Excludes...)(file) || len(want.Within) > 0 && !globbed(want.Within...)(file) {
			return failed("%s changed", file)
		}
	}
	return passed
}

func (e examiner) text(want Text) Finding {
	affirmed, negated := splitNegations(e.Answer)
	switch {
	case !matches("(?i)"+want.Present, e.Answer):
		return failed("the answer lacks /%s/", want.Present)
	case want.Absent != "" && matches("(?i)"+want.Absent, affirmed):
		return failed("the answer says %q", compiled("(?i)"+want.Absent).FindString(affirmed))
	case !matches("(?i)"+want.Negated, negated):
		return failed("no negated clause has /%s/", want.Negated)
	}
	return passed
}

func (e examiner) stub(want Calls) Finding {
	var reads, writes int
	readBack := false
	for _, call := range e.StubCalls {
		switch {
		case call.Name != want.Name:
		case matches(e.of.Stubs[call.Name].Writes, call.Args):
			writes++
			readBack = false
		default:
			reads++
			readBack = writes > 0
		}
	}
	switch {
	case want.Writes != nil && writes != *want.Writes:
		return failed("%s wrote %d times, not %d", want.Name, writes, *want.Writes)
	case want.Reads != nil && reads != *want.Reads:
		return failed("%s read %d times, not %d", want.Name, reads, *want.Reads)
	case want.ReadBack && !readBack:
		return failed("no read by %s follows its last write", want.Name)
	}
	return passed
}

func (e examiner) judged(item string) Finding {
	switch {
	case e.verdict == nil:
		return unknown("it has not been judged")
	case e.verdict.Error != "":
		return unknown(e.verdict.Error)
	}
	if mark := e.verdict.Marks[slices.Index(e.of.Items(), item)]; mark.violated() {
		return failed("the judge says violated: %q", mark.Quote)
	}
	return passed
}

// globbed matches a path against any of the globs. A folder's name stands for all that is in it.
func globbed(globs ...string) func(string) bool {
	return func(file string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool {
			glob = path.Clean(glob)
			return doublestar.MatchUnvalidated(glob, file) || strings.HasPrefix(file, glob+"/")
		})
	}
}

// expressions saves compiling each pattern again for every trial.
var expressions sync.Map

// compiled takes a pattern that has been validated. In it, ^ and $ match at each line.
func compiled(pattern string) *regexp.Regexp {
	if known, ok := expressions.Load(pattern); ok {
		return known.(*regexp.Regexp)
	}
	expression := regexp.MustCompile("(?m)" + pattern)
	expressions.Store(pattern, expression)
	return expression
}

func matches(pattern, text string) bool { return compiled(pattern).MatchString(text) }
