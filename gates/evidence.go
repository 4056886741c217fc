package gates

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
)

// MutationGate names the gate whose findings are surviving mutants.
const MutationGate = gateMutation

// Evidence says, in phrases for people, what the gates saw of a tree and what they did not. gaps are the Report's.
func Evidence(results []finding.GateResult, gaps []string) (verified, unverified []string) {
	byStatus := map[finding.Status][]string{}
	visited := false
	for _, result := range results {
		byStatus[result.Status] = append(byStatus[result.Status], result.Gate)
		if result.Gate != gateCleanRoom {
			continue
		}
		visited = true
		if result.Status == finding.Passed && len(result.Commands) > 0 {
			verified = append(verified, "passed in a fresh clone: "+strings.Join(result.Commands, ", "))
		}
	}
	list := func(status finding.Status, what string) []string {
		if len(byStatus[status]) == 0 {
			return nil
		}
		return []string{fmt.Sprintf("%s (%s)", what, strings.Join(byStatus[status], ", "))}
	}
	unverified = slices.Concat(list(finding.Failed, "gates failed"), list(finding.NotRun, "gates not run"), gaps)
	if !visited && len(results) > 0 {
		unverified = append(unverified, "it was not tried in a fresh clone")
	}
	return append(list(finding.Passed, "gates passed"), verified...), unverified
}

// CreditTasks lets the mutation of a plan's tasks stand in the results for the whole, which has no change of its own to mutate.
// It reports whether it did.
func CreditTasks(whole []finding.GateResult, mutated, tasks int) bool {
	i := slices.IndexFunc(whole, func(r finding.GateResult) bool { return r.Gate == gateMutation && r.Status == finding.NotRun })
	if i < 0 || mutated == 0 {
		return false
	}
	whole[i].Status, whole[i].Reason = finding.Passed, ""
	whole[i].Coverage = []string{fmt.Sprintf("It ran on the own change of %d of %s, and not on the whole.", mutated, plural.Count(tasks, "task"))}
	return true
}
