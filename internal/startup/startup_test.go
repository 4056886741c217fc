package startup

import (
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCollectionResumesInAProgramThatNeverCallsDone(t *testing.T) {
	require.Eventually(t, func() bool {
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(percent)
		return int(percent[0].Value.Uint64()) == usual
	}, time.Minute, 10*time.Millisecond)
}
