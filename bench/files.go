package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/workspace"
)

// The figures of a script-based peer that is not run here, which leave out new files.
const peerSnapshot, peerRestore = 288 * time.Millisecond, 172 * time.Millisecond

// benchFiles calls the workspace directly where no command does that one thing alone.
func benchFiles(l *lab) {
	const files = 20_000
	for i := range files {
		l.write(fmt.Sprintf("repo/d%d/f%d.txt", i/100, i), strings.Repeat(fmt.Sprintln("line of file", i), 40))
	}
	l.trivial()
	l.do(0, "git", "gc", "-q")
	ctx, base := context.Background(), strings.TrimSpace(l.do(0, "git", "rev-parse", "HEAD"))
	var ws *workspace.Workspace
	var ours, theirs []time.Duration
	for i := range 5 {
		theirs = append(theirs, timed(func() { l.do(0, "git", "worktree", "add", "-q", "--detach", fmt.Sprint("../tree", i)) }))
		ours = append(ours, timed(func() {
			ws = get(workspace.Open(ctx, workspace.Options{RepoRoot: l.repo, Base: base, Dir: filepath.Join(l.dir, fmt.Sprint("ws", i))}))
			must(ws.EnsureAgentDir(ctx))
		}))
		defer ws.Close()
	}
	l.against("a new workspace, 20,000 files, against git worktree add", median(ours), median(theirs), 1.2)

	edits := map[string]string{"d0/f1.txt": "STEP", "d9/f900.txt": "STEP", "d50/f5000.txt": "STEP", "d199/f19999.txt": "STEP", "newSTEP.txt": "STEP"}
	var restores []time.Duration
	snapshot := sample(11, func(i int) time.Duration {
		for path, text := range edits {
			must(os.WriteFile(filepath.Join(ws.AgentDir(), unique(path)), []byte(unique(text)), 0o644))
		}
		took := timed(func() { get(ws.Snapshot(ctx, fmt.Sprint("s", i))) })
		restores = append(restores, timed(func() { must(ws.Restore(ctx, ws.BaseTree())) }))
		return took
	})
	l.within("a snapshot, 20,000 files, 5 changed or new", snapshot, peerSnapshot/2)
	l.within("a restore of the same", median(restores), peerRestore/2)

	l.script(script{Edits: edits})
	l.do(1, l.runArgs("big", "--max-steps", "12")...)
	l.row("one turn's end to the next one's start, 20,000 files", ms(median(gaps(l.calls("big"), false))), "", "", "", true)
}
