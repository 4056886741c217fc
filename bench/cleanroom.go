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

// slowNodeTest works on one core for about as long. With a new buffer each time, its time would vary by a quarter.
const slowNodeTest = `const { test } = require("node:test"), { createHash } = require("node:crypto");
test("slow", () => {
  const data = Buffer.alloc(1 << 20);
  for (let i = 0; i < 10000; i++) createHash("sha256").update(data).digest();
});
`

// benchCleanRoom times the shortest run there is, a first one with one instant turn, whose review takes as long as the suite.
func benchCleanRoom(l *lab) {
	released, given := l.peer("RELEASED")
	if !given {
		return
	}
	goSuite := func(cores int, makefile bool) func() {
		return func() {
			l.module(3)
			l.write("repo/p0/slow_test.go", fmt.Sprintf(slowTest, cores))
			if makefile {
				l.write("repo/Makefile", "test:\n\tgo test ./...\n")
			}
		}
	}
	nodeSuite := func() {
		must(os.RemoveAll(l.repo))
		l.write("repo/package.json", `{"name": "m", "scripts": {"test": "node --test"}}`)
		l.write("repo/dualring.yaml", "gates: {mutation: false}\n")
		l.write("repo/add.js", "exports.add = (a, b) => a + b;\n")
		l.write("repo/add.test.js", `require("node:test").test("adds", () => require("node:assert").equal(require("./add").add(1, 2), 3));`)
		l.write("repo/slow.test.js", slowNodeTest)
	}
	goEdit, goTest := map[string]string{"p0/add.go": source("p0", "", "+")}, "go test -count=1 ./..."
	for i, suite := range []struct {
		what    string
		write   func()
		edits   map[string]string
		command string
	}{
		{"waits", goSuite(0, true), goEdit, goTest},
		{"keeps one core busy", goSuite(1, true), goEdit, goTest},
		{"keeps two cores busy", goSuite(2, false), goEdit, goTest},
		{"does so under `make test`", goSuite(2, true), goEdit, goTest},
		{"keeps one core busy under `npm test`", nodeSuite, map[string]string{"add.js": "exports.add = (a, b) => b + a;\n"}, "npm test"},
	} {
		suite.write()
		l.commit()
		l.script(script{Edits: suite.edits, Verdict: "pass", Review: l.byHand(1, suite.edits, 0, suite.command)})
		whole := func(binary, name string) time.Duration {
			home := "DUALRING_HOME=" + l.dir + "/" + name
			defer func() { must(os.RemoveAll(l.dir + "/" + name)) }()
			defer l.do(0, "env", home, binary, "engine", "stop")
			return timed(func() { l.do(0, append([]string{"env", home, binary}, l.runArgs(fmt.Sprint(name, i))[1:]...)...) })
		}
		l.against("a whole run whose suite "+suite.what+", against one with no clean room", whole(l.binary, "with"), whole(released, "without"), 1.1)
	}
}
