package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualring/dualring/internal/modelserver"
)

// Each script is one user story. testdata/shared.txtar has the scripted agent and the sample
// repositories, which a script's own files replace.
func TestScripts(t *testing.T) {
	path := modelserver.PathWithoutAgents(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			vars := furnish(t, env.WorkDir, path)
			env.Vars = append(env.Vars, vars...)
			env.Defer(func() { stopEngine(vars) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"dualring": runDualring, "field": checkField, "sample": useSample, "await": awaitFile},
	})
}

// dualring CODE ARG... runs the binary, and expects that exit code. A record that it prints must fit the schema.
func runDualring(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(binary, args[1:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	if out := ts.ReadFile("stdout"); strings.HasPrefix(out, "{") && strings.Contains(out, `"run_id": "`) {
		ts.Check(validRecord([]byte(out)))
	}
}

// field PATH REGEXP matches the whole of a value in the JSON on standard output. In a dotted path a
// list is mapped over, and the values are joined with spaces; "#" is a list's length.
func checkField(ts *testscript.TestScript, neg bool, args []string) {
	got := strings.Join(walk(json.RawMessage(ts.ReadFile("stdout")), strings.Split(args[0], ".")), " ")
	if regexp.MustCompile(`(?s)\A(?:`+args[1]+`)\z`).MatchString(got) == neg {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

func walk(value json.RawMessage, path []string) []string {
	var list []json.RawMessage
	var object map[string]json.RawMessage
	var text string
	switch {
	case json.Unmarshal(value, &list) == nil && len(path) > 0 && path[0] == "#":
		return []string{strconv.Itoa(len(list))}
	case list != nil:
		var all []string
		for _, item := range list {
			all = append(all, walk(item, path)...)
		}
		return all
	case len(path) > 0 && json.Unmarshal(value, &object) == nil:
		return walk(object[path[0]], path[1:])
	case json.Unmarshal(value, &text) == nil:
		return []string{text}
	}
	return []string{string(value)}
}

// sample NAME commits that sample, under the script's own repo/ files, and enters the repository.
func useSample(ts *testscript.TestScript, _ bool, args []string) {
	work := ts.Getenv("WORK")
	ts.Check(ts.Exec("sh", filepath.Join(work, "sample.sh"), args[0]))
	ts.Check(ts.Chdir(filepath.Join(work, "repo")))
}

// await FILE waits until it exists.
func awaitFile(ts *testscript.TestScript, _ bool, args []string) {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}
