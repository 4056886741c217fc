package record

import "github.com/dualring/dualring/internal/loop"

// checkpointVersion is the checkpoint's own format version, as a state's meaning changes with the loop's rules.
const checkpointVersion = 2

// migrate makes a checkpoint of an older format mean the same under the present rules. The file stays
// as it is until the run goes on.
func (c *Checkpoint) migrate() {
	if s := &c.State; c.FormatVersion < 2 && s.Next == loop.Deliver && s.Stop != nil && s.Stop.Cause == loop.Converged {
		// It has not had the clean room, which the snapshot before a delivery demands.
		s.Stop, s.Next, s.Then = nil, loop.Snapshot, loop.Deliver
		s.Seq++
	}
	c.FormatVersion = checkpointVersion
}
