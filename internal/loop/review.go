package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/finding"
)

// Verdict is a reviewer's conclusion.
type Verdict string

// The verdicts. No reviewer gives Stalemate: the loop records it.
const (
	Pass            Verdict = "pass"
	Rewrite         Verdict = "rewrite"
	VisualDrift     Verdict = "visual-drift"
	IntentDrift     Verdict = "intent-drift"
	BlueprintDefect Verdict = "blueprint-defect"
	Stalemate       Verdict = "adversarial-stalemate"
)

// Verdicts lists what a reviewer may answer, mildest first.
var Verdicts = []Verdict{Pass, Rewrite, VisualDrift, IntentDrift, BlueprintDefect}

// Standing is how far a use case or criterion is met.
type Standing string

// The standings.
const (
	Satisfied Standing = "satisfied"
	Partial   Standing = "partially-satisfied"
	Missing   Standing = "missing"
)

// Standings lists them, best first.
var Standings = []Standing{Satisfied, Partial, Missing}

// Rating is a reviewer's view of one use case or criterion.
type Rating struct {
	ID       string   `json:"id"`
	Status   Standing `json:"status"`
	Evidence string   `json:"evidence"`
}

// Review is a reviewer's answer.
type Review struct {
	Verdict  Verdict           `json:"verdict"`
	Criteria []Rating          `json:"criteria"`
	Findings []finding.Finding `json:"findings"`
	// ReopenRed says that a test frozen in RED is wrong.
	ReopenRed bool `json:"reopen_red,omitempty"`
}

// flaw says why a review cannot stand as it is, or returns "".
func (r Review) flaw(rated []string, purpose Purpose) string {
	if !slices.Contains(Verdicts, r.Verdict) {
		return fmt.Sprintf("the verdict must be one of %v", Verdicts)
	}
	if r.Verdict != Pass || purpose == PurposeEscalation {
		return ""
	}
	var unmet []string
	for _, id := range rated {
		met := slices.ContainsFunc(r.Criteria, func(c Rating) bool { return c.ID == id && c.Evidence != "" })
		if !met || slices.ContainsFunc(r.Criteria, func(c Rating) bool { return c.ID == id && c.Status != Satisfied }) {
			unmet = append(unmet, id)
		}
	}
	switch {
	case len(unmet) > 0:
		return "a pass needs every use case and criterion rated satisfied, with evidence, and these are not: " + strings.Join(unmet, ", ")
	case len(finding.Blockers(r.Findings)) > 0:
		return "a pass cannot have a blocker among its findings: " + firstOf(r.Findings)
	case r.ReopenRed:
		return "a pass cannot also say that the tests are wrong"
	}
	return ""
}

// with combines reviews of two parts of one diff. The worse view wins.
func (r Review) with(other Review) Review {
	r.Verdict = Verdicts[max(slices.Index(Verdicts, r.Verdict), slices.Index(Verdicts, other.Verdict))]
	r.ReopenRed = r.ReopenRed || other.ReopenRed
	r.Findings = adopt(r.Findings, other.Findings)
	r.Criteria = slices.Clone(r.Criteria)
	for _, rating := range other.Criteria {
		r.Criteria = WithRating(r.Criteria, rating)
	}
	return r
}

// WithRating adds a rating, and of two for one id keeps the worse.
func WithRating(ratings []Rating, rating Rating) []Rating {
	i := slices.IndexFunc(ratings, func(r Rating) bool { return r.ID == rating.ID })
	if i < 0 {
		return append(ratings, rating)
	}
	if slices.Index(Standings, rating.Status) > slices.Index(Standings, ratings[i].Status) {
		ratings[i] = rating
	}
	return ratings
}

// objections is what a review asks of the coder: its findings, and each criterion that it found unmet.
func (r Review) objections() []finding.Finding {
	var unmet []finding.Finding
	for _, rating := range r.Criteria {
		if rating.Status != Satisfied {
			unmet = append(unmet, finding.Finding{
				Gate: "review", Severity: finding.Blocker, Rule: rating.ID,
				Detail: strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", rating.ID, rating.Status, rating.Evidence), ": "),
			})
		}
	}
	return adopt(r.Findings, unmet)
}

// adopt joins two lists of findings, blockers first, without repeats and within the bound.
func adopt(first, second []finding.Finding) []finding.Finding {
	all := slices.Concat(first, second)
	var kept []finding.Finding
	for _, f := range slices.Concat(finding.Blockers(all), finding.Warnings(all)) {
		repeat := slices.ContainsFunc(kept, func(k finding.Finding) bool {
			return k.Rule == f.Rule && k.Place() == f.Place() && k.Detail == f.Detail
		})
		if !repeat && len(kept) < 2*MaxFindings {
			kept = append(kept, f)
		}
	}
	return kept
}
