package starter

import (
	"fmt"
	"strings"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// announce says who takes part, and the most that can be spent.
func (a *app) announce(d *draft, checkpoint *record.Checkpoint) {
	rules := checkpoint.State.Rules
	voice := func(v loop.Voice) string { return v.Name + " (" + v.Family + ")" }
	who := []string{"coder " + voice(rules.Coder), "reviewer " + voice(rules.Reviewer)}
	for _, challenger := range rules.Challengers {
		who = append(who, "challenger "+voice(challenger))
	}
	if d.cast.Found {
		who = append(who, "a second model family found on this machine")
	}
	a.say("Run %s from %.10s: %s.", d.spec.ID, d.spec.Base, strings.Join(who, ", "))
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
