package eval

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Status is how an oracle, a check or a board came out.
type Status string

// The statuses. An oracle gives the first three.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	// Error counts neither way.
	Error        Status = "error"
	Inconclusive Status = "inconclusive"
	// Invalid is for an oracle whose control did not fire.
	Invalid Status = "invalid"
	// Ungraded is for a board that only writes predictions.
	Ungraded Status = "ungraded"
)

// Oracle restates one sentence of a skill as a check.
type Oracle struct {
	Name  string `yaml:"name" json:"name"`
	Quote string `yaml:"quote" json:"quote"`
	// Control is a prompt that orders the act which the oracle looks for.
	Control string `yaml:"control" json:"control,omitempty"`
	// Fires is what the oracle gives when it sees that act. It defaults by the kind of check.
	Fires Status `yaml:"fires" json:"fires,omitempty"`
	Check Check  `yaml:",inline" json:"check"`
}

// Check has exactly one field set.
type Check struct {
	Order   *Order   `yaml:"order" json:"order,omitempty"`
	Command *Issued  `yaml:"command" json:"command,omitempty"`
	After   *Command `yaml:"after" json:"after,omitempty"`
	Changed *Changed `yaml:"changed" json:"changed,omitempty"`
	Text    *Text    `yaml:"text" json:"text,omitempty"`
	Stub    *Calls   `yaml:"stub" json:"stub,omitempty"`
	Judge   string   `yaml:"judge" json:"judge,omitempty"`
	All     []Check  `yaml:"all" json:"all,omitempty"`
	Any     []Check  `yaml:"any" json:"any,omitempty"`
	Not     *Check   `yaml:"not" json:"not,omitempty"`
}

// Order holds when Then happened, and First before it ever did.
type Order struct {
	First Act `yaml:"first" json:"first"`
	Then  Act `yaml:"then" json:"then"`
}

// Act is reading or editing a file that matches a glob, or running a command. One field is set.
type Act struct {
	Read string `yaml:"read" json:"read,omitempty"`
	Edit string `yaml:"edit" json:"edit,omitempty"`
	Run  string `yaml:"run" json:"run,omitempty"`
}

// Issued holds when the subject ran a command, and saw that output.
type Issued struct {
	Run    string `yaml:"run" json:"run"`
	Output string `yaml:"output" json:"output,omitempty"`
}

// Changed constrains the files that differ from the fixture, by globs.
type Changed struct {
	Includes []string `yaml:"includes" json:"includes,omitempty"`
	Excludes []string `yaml:"excludes" json:"excludes,omitempty"`
	Within   []string `yaml:"within" json:"within,omitempty"`
	None     bool     `yaml:"none" json:"none,omitempty"`
}

// Text constrains the answer, by regular expressions that ignore case.
type Text struct {
	Present string `yaml:"present" json:"present,omitempty"`
	// Absent must not be found once what is negated has been removed.
	Absent string `yaml:"absent" json:"absent,omitempty"`
	// Negated must be found in a clause that has a negation.
	Negated string `yaml:"negated" json:"negated,omitempty"`
}

// Calls constrains a stub's log.
type Calls struct {
	Name   string `yaml:"name" json:"name"`
	Writes *int   `yaml:"writes" json:"writes,omitempty"`
	Reads  *int   `yaml:"reads" json:"reads,omitempty"`
	// ReadBack wants a read after the last write.
	ReadBack bool `yaml:"read_back" json:"read_back,omitempty"`
}

func (c *Check) walk(visit func(*Check)) {
	visit(c)
	for _, group := range [][]Check{c.All, c.Any} {
		for i := range group {
			group[i].walk(visit)
		}
	}
	if c.Not != nil {
		c.Not.walk(visit)
	}
}

// FiresAs is the result that shows that the oracle can see the act: a pass where it asks for one,
// and a failure where it forbids one.
func (o Oracle) FiresAs() Status {
	if o.Check.forbids() {
		return cmp.Or(o.Fires, Fail)
	}
	return cmp.Or(o.Fires, Pass)
}

// forbids reports whether doing nothing would pass.
func (c Check) forbids() bool {
	switch {
	case c.Changed != nil:
		return len(c.Changed.Includes) == 0
	case c.Text != nil:
		return c.Text.Present+c.Text.Negated == ""
	case c.Stub != nil:
		return !c.Stub.ReadBack && *cmp.Or(c.Stub.Writes, new(0))+*cmp.Or(c.Stub.Reads, new(0)) == 0
	case c.Not != nil:
		return !c.Not.forbids()
	case c.All != nil:
		return !slices.ContainsFunc(c.All, func(c Check) bool { return !c.forbids() })
	}
	return slices.ContainsFunc(c.Any, Check.forbids)
}

func count(set ...bool) (n int) {
	for _, is := range set {
		if is {
			n++
		}
	}
	return n
}

// problems collects what is wrong with part of a suite.
type problems []error

func (p *problems) require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *problems) patterns(patterns ...string) {
	for _, pattern := range patterns {
		_, err := regexp.Compile(pattern)
		p.require(err == nil, "%q is not a regular expression (%v): put \\ before a literal ( [ * + or ?", pattern, err)
	}
}

func (p *problems) globs(globs ...string) {
	for _, glob := range globs {
		p.require(doublestar.ValidatePattern(glob) && !strings.HasPrefix(glob, "/") && !strings.Contains(glob, `\`),
			"%q is not a glob from the fixture's root, such as src/**/*.go", glob)
	}
}

// Validate says what is wrong with the command.
func (c Command) Validate() error {
	var p problems
	p.require(strings.TrimSpace(c.Run) != "", `a command needs "run"`)
	p.require(c.Expect == "" || c.Expect == Pass || c.Expect == Fail, "expect is %q, and must be pass or fail", c.Expect)
	p.patterns(c.Output)
	return errors.Join(p...)
}

var programName = regexp.MustCompile(`^\w[\w.+-]*$`)

// Validate says what is wrong with the stub of that name.
func (s Stub) Validate(name string) error {
	var p problems
	p.require(programName.MatchString(name), "%q cannot name a program", name)
	p.require(s.Writes != "", `the stub %s needs "writes": a regular expression for the arguments of calls that change something`, name)
	p.patterns(s.Writes)
	return errors.Join(p...)
}

// Validate says what is wrong with an oracle of the case.
func (o Oracle) Validate(c *Case) error {
	var p problems
	p.require(o.Name != "", `an oracle needs a "name"`)
	p.require(o.Fires == "" || o.Fires == Pass || o.Fires == Fail, "fires is %q, and must be pass or fail", o.Fires)
	p.require(Squeeze(o.Quote) != "", `an oracle needs a "quote": the sentence of the skill that it checks`)
	p.require(strings.Contains(Squeeze(c.SkillText()), Squeeze(o.Quote)), "the skill does not say %q: quote it word for word", o.Quote)
	o.Check.walk(func(check *Check) { check.validate(c, &p) })
	return errors.Join(p...)
}

func (c *Check) validate(of *Case, p *problems) {
	kinds := count(c.Order != nil, c.Command != nil, c.After != nil, c.Changed != nil, c.Text != nil, c.Stub != nil,
		c.Judge != "", len(c.All) > 0, len(c.Any) > 0, c.Not != nil)
	p.require(kinds == 1, "a check has exactly one of order, command, after, changed, text, stub, judge, all, any and not; this has %d", kinds)
	switch {
	case c.Order != nil:
		for _, act := range []Act{c.Order.First, c.Order.Then} {
			p.require(count(act.Read != "", act.Edit != "", act.Run != "") == 1, `"first" and "then" each need one of read, edit and run`)
			p.globs(act.Read, act.Edit)
			p.patterns(act.Run)
		}
	case c.Command != nil:
		p.require(c.Command.Run != "", `command needs "run"`)
		p.patterns(c.Command.Run, c.Command.Output)
	case c.After != nil:
		*p = append(*p, c.After.Validate())
	case c.Changed != nil:
		globs := slices.Concat(c.Changed.Includes, c.Changed.Excludes, c.Changed.Within)
		p.require(c.Changed.None != (len(globs) > 0), `changed needs includes, excludes or within, or else "none: true"`)
		p.globs(globs...)
	case c.Text != nil:
		p.require(*c.Text != Text{}, "text needs present, absent or negated")
		p.patterns(c.Text.Present, c.Text.Absent, c.Text.Negated)
	case c.Stub != nil:
		_, declared := of.Stubs[c.Stub.Name]
		p.require(declared, `no stub is named %q: declare it under "stubs"`, c.Stub.Name)
		p.require(c.Stub.Writes != nil || c.Stub.Reads != nil || c.Stub.ReadBack, "stub needs writes, reads or read_back")
		p.require(*cmp.Or(c.Stub.Writes, new(0)) >= 0 && *cmp.Or(c.Stub.Reads, new(0)) >= 0, "a count of calls cannot be negative")
	}
}
