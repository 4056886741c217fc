package agent

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/spend"
)

func TestOpencodeCountsTheStepsThatARetryOvertook(t *testing.T) {
	said := &transcript{now: time.Now, emit: func(Event) {}}
	p := parseOpencode(said)
	const step = `{"type": "step_start"}` + "\n" + `{"type": "step_finish", "part": {"reason": "tool-calls", "tokens": {"input": 7}}}` + "\n"
	p.take(fmt.Appendf(nil, `{"type": "retry", "message": "Rate limit reached", "attempt": 1, "next": %d, "steps": 2}`+"\n", time.Now().Add(time.Hour).UnixMilli()))
	p.take([]byte(step))
	assert.Equal(t, lingerLimit, said.patience, "one step is still to come")
	p.take([]byte(step + `{"type": "step_start"}` + "\n"))
	assert.Equal(t, time.Nanosecond, said.patience)

	result := said.conclude(p, ending{impatient: true})
	require.NotNil(t, result.Failure)
	assert.Equal(t, spend.RateLimited, result.Failure.Class)
	assert.EqualValues(t, 14, result.Usage.InputTokens)
}
