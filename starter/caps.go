package starter

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/loop"
)

// capFlags are the --max-… flags, which win over every setting.
type capFlags struct {
	flags  *pflag.FlagSet
	steps  int
	time   time.Duration
	cost   float64
	tokens int64
}

func (c *capFlags) register(f *pflag.FlagSet) {
	c.flags = f
	f.IntVar(&c.steps, "max-steps", 0, "cap on coder turns and reviews")
	f.DurationVar(&c.time, "max-time", 0, "cap on working time, such as 90m")
	f.Float64Var(&c.cost, "max-cost", 0, "cap on cost, in US dollars")
	f.Int64Var(&c.tokens, "max-tokens", 0, "cap on tokens, without cache reads")
}

// apply sets the caps that were given, and reports whether there were any.
func (c *capFlags) apply(limits *config.Limits) (changed bool) {
	set := func(name string, assign func()) {
		if c.flags != nil && c.flags.Changed(name) {
			assign()
			changed = true
		}
	}
	set("max-steps", func() { limits.Steps = c.steps })
	set("max-time", func() { limits.Time = c.time })
	set("max-cost", func() { limits.Cost = &c.cost })
	set("max-tokens", func() { limits.Tokens = c.tokens })
	return changed
}

// over returns the limits with the caps that were given, or nil if none was.
func (c *capFlags) over(limits loop.Limits) (*loop.Limits, error) {
	given := config.Defaults(0)
	if !c.apply(&given.Limits) {
		return nil, nil
	}
	return new(c.asCaps().Over(limits)), given.Validate()
}

func (c *capFlags) asCaps() loop.Caps {
	return loop.Caps{Steps: c.steps, Time: c.time, Cost: c.cost, Tokens: c.tokens}
}
