package record

// checkpointVersion is the checkpoint's own format version, as a state's meaning changes with the loop's rules.
const checkpointVersion = 2

// migrate makes a checkpoint of an older format mean the same under the present rules. The file stays
// as it is until the run goes on.
func (c *Checkpoint) migrate() {
	c.State.Migrate()
	c.FormatVersion = checkpointVersion
}
