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
	p.require(squeeze(o.Quote) != "", `an oracle needs a "quote": the sentence of the skill that it checks`)
	p.require(strings.Contains(squeeze(c.SkillText()), squeeze(o.Quote)), "the skill does not say %q: quote it word for word", o.Quote)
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
