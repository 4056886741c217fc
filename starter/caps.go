package starter

import (
	"github.com/spf13/pflag"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/loop"
)

// capFlags are the --max-… flags, which win over every setting.
type capFlags struct {
	flags *pflag.FlagSet
	loop.Caps
}

func (c *capFlags) register(f *pflag.FlagSet) {
	c.flags = f
	f.IntVar(&c.Steps, "max-steps", 0, "cap on coder turns and reviews")
	f.DurationVar(&c.Time, "max-time", 0, "cap on working time, such as 90m")
	f.Float64Var(&c.Cost, "max-cost", 0, "cap on cost, in US dollars")
	f.Int64Var(&c.Tokens, "max-tokens", 0, "cap on tokens, without cache reads")
}

// apply sets the caps that were given, and reports whether there were any.
func (c *capFlags) apply(limits *config.Limits) (changed bool) {
	set := func(name string, assign func()) {
		if c.flags != nil && c.flags.Changed(name) {
			assign()
			changed = true
		}
	}
	set("max-steps", func() { limits.Steps = c.Steps })
	set("max-time", func() { limits.Time = c.Time })
	set("max-cost", func() { limits.Cost = &c.Cost })
	set("max-tokens", func() { limits.Tokens = c.Tokens })
	return changed
}

// over returns the limits with the caps that were given, or nil if none was.
func (c *capFlags) over(limits loop.Limits) (*loop.Limits, error) {
	given := config.Defaults(0)
	if !c.apply(&given.Limits) {
		return nil, nil
	}
	return new(c.Over(limits)), given.Validate()
}
