package starter

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// minFree is the room below which the engine's writes begin to fail, which its client would retry for ever.
const minFree = 4 << 20

// watchDisk pauses the run when the state directory's disk fills.
func watchDisk(ctx context.Context, dir string, halt func(error)) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		var disk unix.Statfs_t
		if unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFree {
			halt(fmt.Errorf("the disk that holds %s is full: free some space", dir))
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
