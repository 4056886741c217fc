package gates

import "github.com/dualring/dualring/gates/lang"

// hindsight is what earlier judgments tell of the tests.
type hindsight struct {
	// failed are the suites that had a failure the last time that tests ran.
	failed map[suiteID]bool
	// confirmed are the fingerprints of the old tests that failed then, and again when tried again.
	confirmed map[string]bool
	// independent says of a lang.Narrower's suite whether it needs no other to pass on the base.
	independent map[suiteID]bool
}

func newHindsight() hindsight {
	return hindsight{failed: map[suiteID]bool{}, confirmed: map[string]bool{}, independent: map[suiteID]bool{}}
}

// noteFailures keeps for the next judgment the failures that are new, or that the task is to mend.
func (j *judgment) noteFailures() {
	if len(j.trial) == 0 {
		return
	}
	seen := j.runner.hindsight
	clear(seen.failed)
	clear(seen.confirmed)
	for _, test := range j.trial.with(lang.Failed) {
		if j.base.roster.status(test) != lang.Failed || j.mustBeSteady(test) {
			seen.failed[suiteOf(test)] = true
		}
	}
	for _, test := range j.trial.suspects(j.isOld) {
		seen.confirmed[failure(test).Fingerprint()] = true
	}
}
