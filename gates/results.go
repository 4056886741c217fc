package gates

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// ledger gathers the gates' results, merging what one gate says of several projects.
type ledger struct {
	mu      sync.Mutex
	entries map[string]*entry
	// gaps are what was not verified, and built the changed files that were seen to compile.
	gaps, built []string
	linters     map[string]string
}

type entry struct {
	finding.GateResult
	tier finding.Tier
	// red is the first tier at which the gate has a blocker, or zero.
	red finding.Tier
}

// note is one thing that a gate has to say.
type note struct {
	gate     string
	tier     finding.Tier
	required bool
	findings []finding.Finding
	coverage []string
	built    []string
	passed   []string
	// linter is an entry for measurement.Linters.
	linter map[string]string
	// notRun is the reason why the gate could not run.
	notRun string
	took   time.Duration
}

func (l *ledger) add(n note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[n.gate]
	if e == nil {
		e = &entry{tier: n.tier, GateResult: finding.GateResult{
			Gate: n.gate, Status: finding.Passed, Findings: []finding.Finding{}, Coverage: []string{},
		}}
		if l.entries == nil {
			l.entries, l.linters = map[string]*entry{}, map[string]string{}
		}
		l.entries[n.gate] = e
	}
	e.Required = e.Required || n.required
	e.Commands = append(e.Commands, n.passed...)
	l.built = append(l.built, n.built...)
	maps.Copy(l.linters, n.linter)
	e.Seconds += n.took.Seconds()
	for _, line := range n.coverage {
		if !slices.Contains(e.Coverage, line) {
			e.Coverage = append(e.Coverage, line)
		}
	}
	if len(finding.Blockers(n.findings)) > 0 {
		e.Status = finding.Failed
	}
	if n.notRun != "" {
		e.Reason = n.notRun
		if e.Status != finding.Failed {
			e.Status = finding.NotRun
		}
		if n.required {
			n.findings = append(n.findings, blocker(ruleNotRun, "", n.gate+" could not run: "+n.notRun, "Remove the cause, so that the gate can run."))
		}
	}
	for _, f := range n.findings {
		f.Gate = n.gate
		e.Findings = append(e.Findings, f)
		if f.Severity == finding.Blocker {
			tier := n.tier
			if f.Rule == lang.RuleCompile {
				tier = min(tier, finding.TierBuild)
			}
			e.red = min(cmp.Or(e.red, tier), tier)
		}
	}
}

// tier is the first with a blocker.
func (l *ledger) tier() finding.Tier {
	l.mu.Lock()
	defer l.mu.Unlock()
	tier := finding.TierGreen
	for _, e := range l.entries {
		tier = min(tier, cmp.Or(e.red, tier))
	}
	return tier
}

func (l *ledger) blocked() bool { return l.tier() != finding.TierGreen }

// skip records a gate as not run, unless it has run.
func (l *ledger) skip(gate string, tier finding.Tier, required bool, reason string) {
	if l.entries[gate] == nil {
		l.add(note{gate: gate, tier: tier, notRun: reason})
		l.entries[gate].Required = required
	}
}

// results lists the gates and their findings in an order that depends on nothing but their content.
// A compile error that several tools met is told once.
func (l *ledger) results(clean func(string) string) []finding.GateResult {
	var entries []*entry
	for _, e := range l.entries {
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.Gate, b.Gate)) })
	told := map[string]bool{}
	results := make([]finding.GateResult, len(entries))
	for i, e := range entries {
		result := e.GateResult
		result.Reason = clean(result.Reason)
		result.Findings, result.Commands = []finding.Finding{}, nil
		for _, command := range e.Commands {
			result.Commands = append(result.Commands, clean(command))
		}
		for _, f := range slices.SortedFunc(slices.Values(e.Findings), compareFindings) {
			f.Detail, f.Test = finding.Clip(clean(f.Detail), 2000), clean(f.Test)
			key := f.Place() + f.Test + f.Detail
			if f.Rule != lang.RuleCompile {
				key = e.Gate + f.Rule + key
			}
			if !told[key] {
				told[key] = true
				result.Findings = append(result.Findings, f)
			}
		}
		if result.Status == finding.Failed && len(finding.Blockers(result.Findings)) == 0 {
			result.Status, result.Reason = finding.NotRun, "the code does not compile"
		}
		results[i] = result
	}
	return results
}

func compareFindings(a, b finding.Finding) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Test, b.Test), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Detail, b.Detail))
}

func blocker(rule, file, detail, suggestion string) finding.Finding {
	return finding.Finding{Severity: finding.Blocker, Rule: rule, File: file, Detail: detail, Suggestion: suggestion}
}

func warning(rule, file, detail, suggestion string) finding.Finding {
	return finding.Finding{Severity: finding.Warning, Rule: rule, File: file, Detail: detail, Suggestion: suggestion}
}
