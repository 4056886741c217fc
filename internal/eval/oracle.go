package eval

import (
	"cmp"
	"slices"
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
