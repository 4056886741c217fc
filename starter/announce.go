package starter

import (
	"fmt"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// announce says who takes part, and the most that can be spent.
func (a *app) announce(d *draft, checkpoint *record.Checkpoint) {
	rules := checkpoint.State.Rules
	voice := func(v loop.Voice) string { return v.Name + " (" + v.Family + ")" }
	who := fmt.Sprintf("coder %s, reviewer %s", voice(rules.Coder), voice(rules.Reviewer))
	for _, challenger := range rules.Challengers {
		who += ", challenger " + voice(challenger)
	}
	if d.cast.Found {
		who += ", a second model family found on this machine"
	}
	a.say("Run %s from %.10s: %s.", d.spec.ID, d.spec.Base, who)
	if checkpoint.Plan != nil {
		a.announcePlan(checkpoint.Plan)
	} else {
		a.say("It stops at %s.", describeCaps(rules.Limits))
	}
	for _, notice := range d.spec.Notices {
		a.say("%s", notice)
	}
}

func describeCaps(limits loop.Limits) string {
	return fmt.Sprintf("%d steps, %s, $%.2f or %d tokens", limits.Steps, limits.Time, limits.Cost, limits.Tokens)
}
