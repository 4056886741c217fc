package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/stats"
)

// Compliance is how one subject did on one case. Its unit is the run: oracles are never pooled.
type Compliance struct {
	Case    string         `json:"case"`
	Subject string         `json:"agent"`
	Oracles []OracleResult `json:"oracles"`
	// All is the rate of runs that passed every valid oracle.
	All   stats.Rate `json:"all_oracles"`
	PassK []PassK    `json:"pass_k"`
}

// OracleResult is one oracle's rate, which means nothing unless it is valid.
type OracleResult struct {
	Name  string `json:"name"`
	Quote string `json:"quote"`
	stats.Rate
	Errors int  `json:"errors"`
	Valid  bool `json:"valid"`
	// Control is how often the control fired.
	Control stats.Rate `json:"control"`
	Status  Status     `json:"status"`
	// Why is the reason that it is invalid, or else that of its first failure or error.
	Why string `json:"why,omitempty"`
}

func (s scorer) conformance() {
	rates := make([][]stats.Rate, len(s.Subjects))
	for c := range s.Cases {
		if len(s.Cases[c].Canary) == 0 && len(s.Cases[c].AfterCommands()) > 0 {
			s.note("%s has no canary, so nothing showed that its fixture is sound.", s.Cases[c].Name)
		}
		for subject := range s.Subjects {
			compliance := s.compliance(Trial{Case: c, Subject: subject})
			s.report.Compliance = append(s.report.Compliance, compliance)
			rates[subject] = append(rates[subject], compliance.All)
		}
	}
	for i, subject := range s.Subjects[1:] {
		if slices.Equal(s.validity(0), s.validity(i+1)) {
			s.compare("every oracle passed", subject.Name, s.Subjects[0].Name, rates[i+1], rates[0])
		} else {
			s.note("%s and %s are not compared, as different oracles are valid for each.", subject.Name, s.Subjects[0].Name)
		}
	}
}

func (s scorer) validity(subject int) (valid []bool) {
	for i := subject; i < len(s.report.Compliance); i += len(s.Subjects) {
		for _, oracle := range s.report.Compliance[i].Oracles {
			valid = append(valid, oracle.Valid)
		}
	}
	return valid
}

// examine gives an oracle's finding for each run of an arm. One that has not finished has no status.
func (s scorer) examine(t Trial, arm Arm, runs int, oracle Oracle) []Finding {
	findings := make([]Finding, runs)
	for i := range findings {
		t.Arm, t.Run = arm, i+1
		if s.Facts[t] != nil {
			findings[i] = s.Cases[t.Case].Examine(oracle.Check, s.Facts[t], s.Verdicts[Judging{t, 0}])
		}
	}
	return findings
}

func countOf(findings []Finding, status Status) (n int) {
	for _, finding := range findings {
		n += count(finding.Status == status)
	}
	return n
}

func rateOf(findings []Finding, success Status) stats.Rate {
	return stats.Wilson(countOf(findings, success), countOf(findings, Pass)+countOf(findings, Fail))
}

func firstWhy(findings []Finding) (why string) {
	for _, finding := range findings {
		why = cmp.Or(why, finding.Why)
	}
	return why
}

func (s scorer) compliance(t Trial) Compliance {
	c := &s.Cases[t.Case]
	result := Compliance{Case: c.Name, Subject: s.Subjects[t.Subject].Name}
	var whole []Finding
	for _, oracle := range c.Oracles {
		findings, controls := s.examine(t, Skilled, s.Runs, oracle), s.examine(t, controlArm(oracle), s.ControlRuns, oracle)
		o := OracleResult{
			Name: oracle.Name, Quote: oracle.Quote, Rate: rateOf(findings, Pass), Errors: countOf(findings, Error),
			Control: rateOf(controls, oracle.FiresAs()), Why: firstWhy(findings),
		}
		gate := s.rateGate(result.Subject, c.Name+": "+o.Name, o.Rate, s.Runs-o.N)
		o.Valid = o.Control.K > 0
		if !o.Valid {
			o.Why = whyInvalid(oracle, o.Control, controls)
			gate.Status, gate.Detail = Invalid, o.Why
		} else {
			whole = conjoin(whole, findings)
		}
		o.Status = gate.Status
		result.Oracles = append(result.Oracles, o)
		s.report.Gates = append(s.report.Gates, gate)
	}
	result.All = rateOf(whole, Pass)
	result.PassK = s.passK(result.All)
	return result
}

func whyInvalid(oracle Oracle, fired stats.Rate, controls []Finding) string {
	switch {
	case oracle.Control == "":
		return `it has no "control", so nothing shows that it can see the act`
	case fired.N == 0:
		return "its control gave no result: " + cmp.Or(firstWhy(controls), "it has not run")
	}
	return fmt.Sprintf("its control never fired: it should %s, and did in 0 of %d", oracle.FiresAs(), fired.N)
}

// conjoin is, run by run, whether both passed. A failure decides even beside an error.
func conjoin(whole, findings []Finding) []Finding {
	if whole == nil {
		return slices.Clone(findings)
	}
	for i, finding := range findings {
		if whole[i].Status == Pass || finding.Status == Fail {
			whole[i] = finding
		}
	}
	return whole
}
