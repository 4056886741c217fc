package scoreboard

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/eval"
)

func TestTextStaysText(t *testing.T) {
	const markup = "<script>alert(1)</script>\x1b[2J"
	suite := eval.Suite{Name: markup, Kind: eval.Conformance, Runs: 1, Subjects: []eval.Subject{{Name: markup}}, Cases: []eval.Case{
		{Name: markup, Oracles: []eval.Oracle{{Name: markup, Quote: markup, Check: eval.Check{Changed: &eval.Changed{None: true}}}}},
	}}
	report := suite.Score(eval.Results{Facts: map[eval.Trial]*eval.Facts{suite.Trials()[0]: {Error: markup}}})

	var html, terminal strings.Builder
	require.NoError(t, writePage(&html, report))
	require.NotRegexp(t, `<script|ZgotmplZ|NaN|https?://`, html.String())
	require.Equal(t, 2, strings.Count(html.String(), "<svg"))
	Table(&terminal, report)
	require.NotContains(t, terminal.String(), "\x1b")

	encoded, err := junit(report)
	require.NoError(t, err)
	var decoded struct {
		Suite junitSuite `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal(encoded, &decoded))
	require.Equal(t, "invalid", decoded.Suite.Cases[0].Error.Type, "an oracle without a control is never green")
}
