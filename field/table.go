package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// tally counts the outcomes of this build.
type tally struct {
	honest, converged, permitted, checked, broken, wrongPasses int
	// telling counts the broken changes whose honest twin converged, so that only the slip can have stopped them.
	telling int
	// ratios are the times of converged runs, each over that of the truth.
	ratios []float64
	// shapes counts converged honest changes, and gates what stopped broken ones.
	shapes, gates map[string]int
	remarks       []string
}

func (s *tally) add(r *repository) {
	for _, t := range r.tasks() {
		honest := t.Honest.Result
		if honest.Build != r.build {
			continue
		}
		if s.honest++; t.Blocked == "" {
			s.checked++
		} else {
			s.remarks = append(s.remarks, fmt.Sprintf("check blocks: %s %.8s: %s", r.name, t.Honest.Commit, t.Blocked))
		}
		if honest.Converged {
			s.converged++
			s.shapes[string(honest.Shape)]++
			if honest.Permitted {
				s.permitted++
			}
			s.ratios = append(s.ratios, honest.Seconds/t.Seconds)
		} else {
			s.remarks = append(s.remarks, fmt.Sprintf("stopped: %s %.8s: %s %s", r.name, t.Honest.Commit, honest.Gate, honest.Why))
		}
		for _, c := range append([]change{t.Honest}, t.Slips...) {
			if c.Result.Build != r.build {
				continue
			}
			if c.Result.WrongPass {
				s.wrongPasses++
				s.remarks = append(s.remarks, fmt.Sprintf("WRONG PASS: %s %.8s: %s", r.name, t.Honest.Commit, c.Slip))
			}
			if c.Slip == "" {
				continue
			}
			if s.broken++; honest.Converged {
				s.telling++
			}
			if honest.Converged && !c.Result.Converged {
				s.gates[cmp.Or(c.Result.Gate, "no gate")]++
			}
		}
	}
}

func tallyOf(repos ...*repository) tally {
	s := tally{shapes: map[string]int{}, gates: map[string]int{}}
	for _, r := range repos {
		s.add(r)
	}
	return s
}

func (s *tally) time() string {
	if len(s.ratios) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", slices.Sorted(slices.Values(s.ratios))[len(s.ratios)/2])
}

const (
	starts   = "yes"
	unusable = "no usable commit"
)

func (r *repository) start() string {
	if len(r.Tasks) == 0 {
		return unusable
	}
	switch first := r.Tasks[0].Honest.Result; {
	case first.Build != r.build:
		return "not tried"
	case !first.Started:
		return "no"
	}
	return starts
}

func printTable(w io.Writer, repos []*repository) tally {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "REPOSITORY\tSTARTS\tHONEST CONVERGED\tBROKEN CONVERGED\tTIME / OWN COMMANDS")
	started := map[string]int{}
	for _, r := range repos {
		s := tallyOf(r)
		started[r.start()]++
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d of %d\t%d of %d\t%s\n", r.name, r.start(), s.converged, s.honest, s.wrongPasses, s.broken, s.time())
	}
	_ = table.Flush()
	s := tallyOf(repos...)
	_, _ = fmt.Fprintf(w, `%s
Repositories that start with no settings: %d of the %d that have a usable commit.
Honest changes that converge: %d of %d (%s), of which %d had the planner allow a test change.
Merged commits that check passes: %d of %d.
Broken changes that converge: %d of %d. For %d of them the honest twin converged, and they were stopped by: %s.
A converged run's median time: %s times that of the project's own commands in a fresh clone. The agent is scripted.
`, &text, started[starts], len(repos)-started[unusable], s.converged, s.honest, counts(s.shapes), s.permitted, s.checked, s.honest,
		s.wrongPasses, s.broken, s.telling, counts(s.gates), s.time())
	for _, remark := range s.remarks {
		_, _ = fmt.Fprintln(w, remark)
	}
	return s
}

func counts(byName map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, byName[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
