package agent

import (
	"bytes"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/relay"
	"github.com/dualring/dualring/internal/testenv"
)

// hookFile serves a guard's hooks, and returns the file that relay.Main is given.
func hookFile(t testing.TB) (*bench, string) {
	b := newBench(t, Spec{Kind: "codex"})
	b.req.Guard, b.req.Archive = &frozenGuard{}, t.TempDir()
	l := newLaunch(b.spec, b.req)
	require.NoError(t, l.open())
	_, err := l.hookCommand()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.tidy()) })
	return b, filepath.Join(l.dir, "hook-url")
}

const renameOntoFrozen = `{"hook_event_name": "PreToolUse", "tool_name": "apply_patch",
	"tool_input": {"command": "*** Begin Patch\n*** Add File: new.txt\n+x\n*** Update File: a.txt\n*** Move to: frozen.txt\n*** End Patch"}}`

func TestHookAsksAboutEveryFileOfAPatch(t *testing.T) {
	_, file := hookFile(t)
	var reply bytes.Buffer
	require.Zero(t, relay.Main([]string{file}, strings.NewReader(renameOntoFrozen), &reply))
	assert.JSONEq(t, `{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny",
		"permissionDecisionReason": "THAT-IS-FROZEN"}}`, reply.String())
}

func TestHookNeedsTheCallsToken(t *testing.T) {
	b, file := hookFile(t)
	address, err := url.Parse(readFile(t, file))
	require.NoError(t, err)
	address.Path = "/wrong"
	testenv.WriteFile(t, file, address.String())
	assert.Equal(t, 1, relay.Main([]string{file}, strings.NewReader(renameOntoFrozen), io.Discard))
	assert.NoFileExists(t, filepath.Join(b.req.Archive, hooksFile))
}

// BenchmarkHookOverHTTP is one hook's round trip, with a guard that does no work.
func BenchmarkHookOverHTTP(b *testing.B) {
	_, file := hookFile(b)
	for b.Loop() {
		require.Zero(b, relay.Main([]string{file}, strings.NewReader(renameOntoFrozen), io.Discard))
	}
}
