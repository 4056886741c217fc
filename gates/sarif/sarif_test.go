package sarif_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/internal/finding"
)

var job = lang.Job{Root: "/checkout", Project: "."}

func TestRead(t *testing.T) {
	found, err := sarif.Read(job, strings.NewReader("\ufeff"+`{"runs": [{
	  "tool": {"driver": {"name": "tool", "rules": [{"id": "R1", "help": {"text": "Quote it."}, "defaultConfiguration": {"level": "error"}}]}},
	  "results": [
	    {"ruleIndex": 0, "message": {"text": "unquoted"},
	     "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///checkout/a%20b.sh"}, "region": {"startLine": 4}}}]},
	    {"ruleId": "R2", "message": {"text": "elsewhere"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "../x"}}}]},
	    {"ruleId": "R1", "suppressions": [{"kind": "inSource"}]},
	    {"ruleId": "R1", "kind": "pass"}]}]}`))
	require.NoError(t, err)
	assert.Equal(t, []finding.Finding{
		{Severity: finding.Blocker, Rule: "R1", File: "a b.sh", Line: 4, Detail: "unquoted", Suggestion: "Quote it."},
		{Severity: finding.Warning, Rule: "R2", Detail: "elsewhere", Suggestion: "Fix what the tool reports."},
	}, found)
	for _, bad := range []string{"", "{}", "[]", `{"runs": [`} {
		_, err := sarif.Read(job, strings.NewReader(bad))
		require.ErrorContains(t, err, "not SARIF")
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := finding.Finding{
			Severity: rapid.SampledFrom([]finding.Severity{finding.Blocker, finding.Warning}).Draw(t, "severity"),
			File:     rapid.StringMatching(`[a-zé#%?: ]{1,6}(/[a-z%]{1,4})?`).Draw(t, "file"),
			Line:     rapid.IntRange(0, 99).Draw(t, "line"), Rule: "rule", Detail: "detail",
		}
		var out bytes.Buffer
		require.NoError(t, sarif.Write(&out, []finding.GateResult{
			{Gate: "gate", Findings: []finding.Finding{want}}, {Gate: "audit", Status: finding.NotRun, Reason: "offline"},
		}))
		assert.Contains(t, out.String(), "audit did not run: offline")
		got, err := sarif.Read(job, &out)
		require.NoError(t, err)
		want.Rule, want.Suggestion = "gate/rule", "Fix what the tool reports."
		assert.Equal(t, []finding.Finding{want}, got)
	})
}
