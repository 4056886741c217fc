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

// manyFiles replaces the repository with one of so many files.
func (l *lab) manyFiles(files int) {
	must(os.RemoveAll(l.repo))
	for i := range files {
		l.write(fmt.Sprintf("repo/d%d/f%d.txt", i/100, i), strings.Repeat(fmt.Sprintln("line of file", i), 40))
	}
	l.trivial()
	l.do(0, "git", "gc", "-q")
}

var fiveEdits = map[string]string{"d0/f1.txt": "STEP", "d5/f500.txt": "STEP", "d9/f900.txt": "STEP", "d19/f1999.txt": "STEP", "newSTEP.txt": "STEP"}

func benchFiles(l *lab) {
	l.enginePID()
	l.script(script{Edits: fiveEdits})
	run := func(files int) (start, turn time.Duration) {
		l.manyFiles(files)
		id, began := fmt.Sprint("f", files), time.Now()
		l.do(1, l.runArgs(id, "--max-steps", "12")...)
		calls := l.calls(id)
		return calls[0].start.Sub(began), median(gaps(calls, false))
	}
	startFew, turnFew := run(2_000)
	start, turn := run(20_000)
	l.against("run to the agent's start, 20,000 files against 2,000", start, startFew, linear)
	l.against("from turn to turn, 20,000 files against 2,000", turn, turnFew, linear)
	benchWorkspace(l)
}

// benchWorkspace calls the package, as no command does only one of these things.
func benchWorkspace(l *lab) {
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

	var restores []time.Duration
	snapshot := sample(11, func(i int) time.Duration {
		for path, text := range fiveEdits {
			must(os.WriteFile(filepath.Join(ws.AgentDir(), unique(path)), []byte(unique(text)), 0o644))
		}
		took := timed(func() { get(ws.Snapshot(ctx, fmt.Sprint("s", i))) })
		restores = append(restores, timed(func() { must(ws.Restore(ctx, ws.BaseTree())) }))
		return took
	})
	l.within("a snapshot, 20,000 files, 5 changed or new", snapshot, peerSnapshot/2)
	l.within("a restore of the same", median(restores), peerRestore/2)
}
