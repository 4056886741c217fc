package main

import (
	"fmt"
	"os"
	"time"
)

// slowTest waits, or works on so many cores, for about eight seconds.
const slowTest = `package p0

import (
	"crypto/sha256"
	"sync"
	"testing"
	"time"
)

func TestSlow(t *testing.T) {
	const cores = %d
	var group sync.WaitGroup
	for range cores {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 10_000 {
				sha256.Sum256(make([]byte, 1<<20))
			}
		}()
	}
	if group.Wait(); cores == 0 {
		time.Sleep(8 * time.Second)
	}
}
`

// benchCleanRoom times the shortest run there is, a first one with one instant turn, whose review takes as long as the suite.
func benchCleanRoom(l *lab) {
	released, given := l.peer("RELEASED")
	if !given {
		return
	}
	edits := map[string]string{"p0/add.go": source("p0", "", "+")}
	for i, suite := range []struct {
		what     string
		cores    int
		makefile bool
	}{{"waits", 0, true}, {"keeps one core busy", 1, true}, {"keeps two cores busy", 2, false}, {"does so under `make test`", 2, true}} {
		l.module(3)
		l.write("repo/p0/slow_test.go", fmt.Sprintf(slowTest, suite.cores))
		if suite.makefile {
			l.write("repo/Makefile", "test:\n\tgo test ./...\n")
		}
		l.commit()
		l.script(script{Edits: edits, Verdict: "pass", Review: l.byHand(1, edits, 0, "go test -count=1 ./...")})
		whole := func(binary, name string) time.Duration {
			home := "DUALRING_HOME=" + l.dir + "/" + name
			defer func() { must(os.RemoveAll(l.dir + "/" + name)) }()
			defer l.do(0, "env", home, binary, "engine", "stop")
			return timed(func() { l.do(0, append([]string{"env", home, binary}, l.runArgs(fmt.Sprint(name, i))[1:]...)...) })
		}
		l.against("a whole run whose suite "+suite.what+", against one with no clean room", whole(l.binary, "with"), whole(released, "without"), 1.1)
	}
}
