package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// source is a small package whose function is right if sign is "+".
func source(name, imports, sign string) string {
	return fmt.Sprintf("package %s\n%s\nconst Version = STEP\n\nfunc Add(a, b int) int { return a %s b }\n", name, imports, sign)
}

func unique(text string) string {
	return strings.ReplaceAll(text, "STEP", fmt.Sprint(time.Now().UnixNano()))
}

// module replaces the repository with one of n packages, which all import the first.
func (l *lab) module(n int) {
	must(os.RemoveAll(l.repo))
	l.write("repo/go.mod", "module example.com/m\n\ngo 1.22\n")
	l.write("repo/dualring.yaml", "gates: {mutation: false}\n")
	for i := range n {
		name, imports := fmt.Sprint("p", i), "\nimport _ \"example.com/m/p0\"\n"
		if i == 0 {
			imports = ""
		}
		l.write(filepath.Join("repo", name, "add.go"), unique(source(name, imports, "+")))
		l.write(filepath.Join("repo", name, "add_test.go"), "package "+name+`

import "testing"

func TestAdd(t *testing.T) {
	if Add(1, 2) != 3 {
		t.Error("wrong sum", Version) // so that each turn's failure is a new one, and is tried again
	}
}
`)
	}
	l.commit()
}

// byHand times shell commands after the same edit, in the user's own checkout, whose build cache should be warm.
func (l *lab) byHand(n int, edits map[string]string, code int, commands string) time.Duration {
	defer l.do(0, "git", "checkout", "-q", ".")
	return sample(n, func(int) time.Duration {
		for path, text := range edits {
			l.write(filepath.Join("repo", path), unique(text))
		}
		return timed(func() { l.do(code, "sh", "-ec", commands) })
	})
}

const fiveCommands = "go build ./...; go vet ./...; go test -count=1 ./...; go test -list . ./...; go test -count=1 -cover ./..."

// greenTurns compares the gates with the same checks by hand, after a change to one package of so many.
func (l *lab) greenTurns(packages int, changed, what string, samples int) {
	l.module(packages)
	id, edits := fmt.Sprint("green", packages), map[string]string{changed + "/add.go": source(changed, "", "+")}
	l.script(script{Edits: edits, Verdict: "rewrite"})
	l.do(3, l.runArgs(id)...)
	l.byHand(1, edits, 0, fiveCommands)
	l.against(fmt.Sprintf("a green turn's Go gates, %s of %d packages, against five go commands", what, packages),
		median(gaps(l.calls(id), false)), l.byHand(samples, edits, 0, fiveCommands), 0.5)
}

func benchGates(l *lab) {
	l.enginePID()
	l.greenTurns(3, "p0", "the root", 5)
	l.greenTurns(30, "p0", "the root", 1)
	l.greenTurns(100, "p99", "a leaf", 1)

	l.module(100)
	edits := map[string]string{"p99/add.go": source("p99", "", "-")}
	l.script(script{Edits: edits})
	baseline := func(id, steps string) time.Duration {
		start := time.Now()
		l.do(1, l.runArgs(id, "--max-steps", steps)...)
		return l.calls(id)[0].start.Sub(start)
	}
	first := baseline("first", "6")
	l.against("a red turn's gates, 100 packages, against go vet and go test", median(gaps(l.calls("first"), false)),
		l.byHand(3, edits, 1, "go vet ./...; go test -count=1 ./..."), 0.2)
	l.against("a second run's start on the same commit, against the first", baseline("second", "1"), first, 0.1)
}
