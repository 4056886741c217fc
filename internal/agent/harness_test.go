package agent

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/testenv"
)

// bench is one call, ready to be adjusted and made.
type bench struct {
	t      testing.TB
	spec   Spec
	req    Request
	runner proc.Runner
	events []Event
}

func newBench(t testing.TB, spec Spec) *bench {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	b := &bench{t: t, spec: spec, runner: proc.Local{}}
	b.req = Request{
		Run: "r1", Step: 3, Role: "coder", Phase: "green", Prompt: "Do the task.", Timeout: 5 * time.Minute,
		Dir: filepath.Join(root, "my tré"), Scratch: filepath.Join(root, "it's scratch"), Archive: filepath.Join(root, "archive"),
		Env:     []string{"PATH=/usr/bin:/bin"},
		OnEvent: func(e Event) { b.events = append(b.events, e) },
	}
	if !CanEdit(spec) {
		b.req.Role = "reviewer"
	}
	require.NoError(t, os.Mkdir(b.req.Dir, 0o700))
	require.NoError(t, os.Mkdir(b.req.Scratch, 0o700))
	return b
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func (b *bench) home() string { return variables(b.req.Env).get("HOME") }
func (b *bench) write(name, content string) {
	testenv.WriteFile(b.t, filepath.Join(b.req.Dir, name), content)
}
func (b *bench) read(name string) string { return readFile(b.t, filepath.Join(b.req.Dir, name)) }

func (b *bench) agent() Agent {
	a, err := New(b.spec, b.runner)
	require.NoError(b.t, err)
	return a
}

func (b *bench) call() Result {
	b.t.Helper()
	result, err := b.agent().Call(b.t.Context(), b.req)
	require.NoError(b.t, err)
	return result
}

func (b *bench) succeed() Result {
	b.t.Helper()
	result := b.call()
	require.Nil(b.t, result.Failure)
	return result
}

func (b *bench) fail(class spend.Class) Result {
	b.t.Helper()
	result := b.call()
	require.NotNil(b.t, result.Failure, result.Answer)
	require.Equal(b.t, class, result.Failure.Class, result.Failure.Message)
	return result
}

// interrupt cancels the call at the first event that matches.
func (b *bench) interrupt(at func(Event) bool) Result {
	b.t.Helper()
	ctx, cancel := context.WithCancel(b.t.Context())
	defer cancel()
	b.req.OnEvent = func(e Event) {
		if at(e) {
			cancel()
		}
	}
	result, err := b.agent().Call(ctx, b.req)
	require.ErrorIs(b.t, err, context.Canceled)
	return result
}

func (b *bench) assertEvent(matches func(Event) bool) {
	b.t.Helper()
	assert.True(b.t, slices.ContainsFunc(b.events, matches), "no such event in %+v", b.events)
}

func (b *bench) assertArchiveLacks(secret string) {
	b.t.Helper()
	files, err := os.ReadDir(b.req.Archive)
	require.NoError(b.t, err)
	for _, file := range files {
		assert.NotContains(b.t, readFile(b.t, filepath.Join(b.req.Archive, file.Name())), secret, file.Name())
	}
}

// assertRecovers checks the archive as it is, and then as it would be had we died before the agent did.
func (b *bench) assertRecovers(want Result) {
	b.t.Helper()
	var archived []Event
	for event, err := range Events(b.req.Archive) {
		require.NoError(b.t, err)
		archived = append(archived, event)
	}
	assert.Equal(b.t, b.events, archived)
	check := func() {
		got, finished := b.agent().Recover(b.req.Archive)
		assert.True(b.t, finished)
		assert.Equal(b.t, want, got)
	}
	if check(); CanEdit(b.spec) {
		require.NoError(b.t, os.Remove(filepath.Join(b.req.Archive, resultFile)))
		check()
	}
}
