package builtin_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/sandbox"
)

func TestBaselineRefusesWhatNoCoderCouldCure(t *testing.T) {
	t.Parallel()
	down := "func TestMain(*testing.M) {\n\tprintln(\"dial tcp: connection refused\")\n\tos.Exit(1)\n}\n"
	var each string
	for i := range 3 {
		each += fmt.Sprintf("func TestDB%d(t *testing.T) { t.Fatal(\"could not connect to server\") }\n", i)
	}
	for name, c := range map[string]struct {
		files    gatetest.Files
		settings gates.Settings
		want     string
	}{
		"no runner":         {prose, goSettings, "no test runner was found"},
		"no tests, TDD off": {gatetest.Files{"go.mod": goMod}, gates.Settings{Detect: true}, "no tests and no command gate"},
		"no tests, TDD on":  {gatetest.Files{"go.mod": goMod}, goSettings, ""},
		"set-up fails":      {prose, gates.Settings{Setup: []string{"echo no lockfile; exit 3"}}, "exited with 3:\nno lockfile"},
		"services fail":     {prose, gates.Settings{Services: gates.Services{Up: "echo port taken; exit 1"}}, "port taken"},
		"program missing":   {prose, commands("no-such-program-here"), "needs a program that is not installed"},
		"script to be made": {prose, commands("./later.sh"), ""},
		"TestMain fails":    {module(down), goSettings, "fail in set-up on the base (1 of 1)"},
		"most tests fail":   {module(each), goSettings, "fail in set-up on the base (3 of 4)"},
		"database down":     {prose, commands("echo Is the server running on that host; exit 2"), "cannot reach a service"},
		"own server down":   {prose, commands("echo port 8080: connection refused; exit 7"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken := newRig(t, c.files, c.settings).baseline().Broken
			assert.Contains(t, broken, c.want)
			assert.Equal(t, c.want == "", broken == "", broken)
		})
	}
}

func TestMissingGoIsBroken(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(""), goSettings, func(o *gates.Options) { o.Env = []string{"PATH=" + t.TempDir()} })
	assert.Contains(t, r.baseline().Broken, "go is not on PATH")
	report, text := r.judge(prose)
	assert.Contains(t, report.Broken, "go is not on PATH")
	assert.NotEqual(t, finding.TierGreen, report.Tier, text)
}

func TestBaselineProvesOldFailures(t *testing.T) {
	t.Parallel()
	baseline := newRig(t, module("func TestBug(t *testing.T) { t.Error(\"bug\") }\n"), goSettings).baseline()
	assert.Equal(t, []string{"go"}, baseline.Languages)
	exist, failing := baseline.Proves(map[string][]string{"AC-1": {"TestOne"}, "AC-2": {"TestBug"}})
	assert.True(t, exist)
	require.Len(t, failing, 1)
	assert.Equal(t, "m_test.go:15: TestBug: bug", failing[0].String())
	exist, failing = baseline.Proves(map[string][]string{"AC-1": {"TestOne", "TestLater"}})
	assert.False(t, exist)
	assert.Empty(t, failing)
}

func TestWorkIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRig(t, prose, commands(`printf x >> "$OUTSIDE/runs"`))
	var runs sync.WaitGroup
	for range 20 {
		opts := gatetest.NewRepo(t, prose).Options(t, r.opts.Settings)
		opts.CacheDir, opts.Env = r.opts.CacheDir, r.opts.Env
		runs.Go(func() {
			baseline, err := builtin.New(opts).Baseline(t.Context())
			assert.NoError(t, err)
			assert.Len(t, baseline.Results, 1)
		})
	}
	runs.Wait()
	assert.Equal(t, "x", r.read("runs"), "twenty runs share one baseline")
	change := gatetest.Files{"a": "b"}
	first, _ := r.judge(change)
	require.NoError(t, os.RemoveAll(r.opts.CacheDir))
	r.Runner = builtin.New(r.opts)
	r.baseline()
	again, _ := r.judge(change)
	assert.Equal(t, first, again)
	assert.Equal(t, "xx", r.read("runs"), "a resumed run reloads its baseline and its green reports")
}

func TestSetupRerunsWhenAManifestChanges(t *testing.T) {
	t.Parallel()
	settings := commands("true")
	settings.Setup = []string{`cat package.json >> "$OUTSIDE/setups"; grep -qv bad package.json`}
	r := newRig(t, gatetest.Files{"package.json": "1"}, settings)
	r.judge(prose)
	r.judge(gatetest.Files{"package.json": "2"})
	_, text := r.judge(gatetest.Files{"package.json": "bad"})
	assert.Contains(t, text, "blocker setup-failed")
	r.judge(gatetest.Files{"package.json": "2", "a": ""})
	assert.Equal(t, "12bad2", r.read("setups"))

	dir := t.TempDir()
	for _, manifest := range []string{"3", "3", "4"} {
		gatetest.Write(t, dir, gatetest.Files{"package.json": manifest})
		require.NoError(t, r.Setup(t.Context(), dir))
	}
	assert.Equal(t, "12bad234", r.read("setups"))
}

func TestServicesStayUpUntilClose(t *testing.T) {
	t.Parallel()
	settings := commands(`kill -0 "$(cat "$OUTSIDE/pid")" && echo gate >> "$OUTSIDE/log"`)
	settings.Services = gates.Services{
		Up:    `sleep 600 & echo $! > "$OUTSIDE/pid"; echo up >> "$OUTSIDE/log"`,
		Reset: `echo reset >> "$OUTSIDE/log"`, Down: `echo down >> "$OUTSIDE/log"`,
	}
	r := newRig(t, prose, settings)
	report, text := r.judge(gatetest.Files{"a": "b"})
	assert.Equal(t, finding.TierGreen, report.Tier, text)
	require.NoError(t, r.Close(t.Context()))
	assert.Equal(t, "up reset gate reset gate down", strings.Join(strings.Fields(r.read("log")), " "))
}

func TestExclusiveCommandsTakeTurns(t *testing.T) {
	t.Parallel()
	cache, outside := t.TempDir(), t.TempDir()
	settings := gates.Settings{Commands: []gates.Command{{Name: "e2e", Exclusive: true, Run: `mkdir "$PORT" && sleep 0.1 && rmdir "$PORT"`}}}
	var runs sync.WaitGroup
	for i := range 4 {
		r := newRig(t, gatetest.Files{"n": fmt.Sprint(i)}, settings, func(o *gates.Options) {
			o.CacheDir, o.Env = cache, append(o.Env, "PORT="+filepath.Join(outside, "port"))
		})
		runs.Go(func() { assert.Equal(t, finding.Passed, r.baseline().Results[0].Status) })
	}
	runs.Wait()
}

func TestFlakyOldTestIsLabelledAndCostsNoTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(`func TestEveryOther(t *testing.T) {
	if os.Mkdir(outside+"/flip", 0o755) != nil {
		os.Remove(outside + "/flip")
		t.Error("unlucky")
	}
}
`), goSettings)
	report, text := r.judge(prose)
	assert.Equal(t, finding.TierGreen, report.Tier, text)
	assert.Contains(t, text, "warning flaky: m_test.go:18: TestEveryOther: this old test failed, and passed when run again: unlucky")
}

func TestBrokenOldTestIsTriedAgainWithoutItsNeighbours(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(`func TestNeighbour(t *testing.T) {
	log, _ := os.OpenFile(outside+"/runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	log.WriteString("x")
}
`), goSettings)
	report, text := r.judge(gatetest.Files{"m.go": "package m\n\nfunc One() int { return 2 }\n"})
	assert.Equal(t, finding.TierTests, report.Tier, text)
	assert.Contains(t, text, "TestOne: not one")
	assert.Equal(t, "xx", r.read("runs"), "once on the base, and once on the tree")
}

func TestOldTestThatFailsAsOnTheLastTurnIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(`func TestCounted(t *testing.T) {
	log, _ := os.OpenFile(outside+"/runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	log.WriteString("x")
	if One() != 1 {
		t.Error(One())
	}
}
`), goSettings)
	r.baseline()
	for _, turn := range []struct {
		result string
		runs   int
	}{{"2", 3}, {"1 + 1", 1}, {"3", 3}} {
		before := len(r.read("runs"))
		report, text := r.judge(gatetest.Files{"m.go": "package m\n\nfunc One() int { return " + turn.result + " }\n"})
		assert.Equal(t, finding.TierTests, report.Tier, text)
		assert.Len(t, r.read("runs"), before+turn.runs, turn.result)
	}
}

func TestOldTestThatPassesOnlyAloneIsNotFlaky(t *testing.T) {
	t.Parallel()
	r := newRig(t, module("func TestOneAgain(t *testing.T) { TestOne(t) }\n"), goSettings)
	report, text := r.judge(gatetest.Files{"m.go": "package m\n\nvar calls int\n\nfunc One() int {\n\tcalls++\n\treturn calls\n}\n"})
	assert.Equal(t, finding.TierTests, report.Tier, text)
	assert.Contains(t, text, "TestOneAgain: not one")
	assert.NotContains(t, text, "flaky")
}

func TestOutageIsBrokenOnlyIfTheBaseFailsToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(`func TestDB(t *testing.T) {
	if _, err := os.Stat(outside + "/down"); err == nil || One() == 7 {
		t.Fatal("connection refused")
	}
}
`), goSettings)
	report, text := r.judge(gatetest.Files{"m.go": "package m\n\nfunc One() int { return 7 }\n"})
	assert.Empty(t, report.Broken, text)
	gatetest.Write(t, r.outside, gatetest.Files{"down": ""})
	report, text = r.judge(prose)
	assert.Contains(t, report.Broken, "now fails on the unchanged base too", text)
	assert.NotEqual(t, finding.TierGreen, report.Tier)
}

func TestHungCommandIsStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t, prose, commands("test ! -f hang || sleep 600"), func(o *gates.Options) { o.Grace = 200 * time.Millisecond })
	_, text := r.judge(gatetest.Files{"hang": ""})
	assert.Contains(t, text, "blocker timeout")
}

func TestHungTestIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, module(""), goSettings, func(o *gates.Options) { o.Grace = time.Second })
	_, text := r.judge(gatetest.Files{"m.go": "package m\n\nimport \"time\"\n\nfunc One() int {\n\ttime.Sleep(time.Hour)\n\treturn 1\n}\n"})
	assert.Contains(t, text, "blocker timeout: m.go:6: TestOne: panic: test timed out")
}

func TestCancelledJudgmentIsAnError(t *testing.T) {
	t.Parallel()
	r := newRig(t, prose, commands(`test ! -f hang || { touch "$OUTSIDE/started"; sleep 600; }`))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(r.outside + "/started"); err != nil && ctx.Err() == nil; _, err = os.Stat(r.outside + "/started") {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	_, err := r.Judge(ctx, gates.Request{Tree: r.tree(gatetest.Files{"hang": ""})})
	require.ErrorIs(t, err, context.Canceled)
}

// allText is every file under the folders.
func allText(t *testing.T, dirs ...string) string {
	t.Helper()
	var text strings.Builder
	for _, dir := range dirs {
		require.NoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(name)
				text.WriteString(name + "\n" + string(content))
			}
			return err
		}))
	}
	return text.String()
}

func TestHugeOutputIsCutAndSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	const key = "s3cr3t-value-0123456789"
	loud := `test ! -f loud || { echo "error: early $MY_API_KEY"; head -c 60000000 /dev/zero | tr '\0' x; echo; echo "the end $MY_API_KEY"; exit 1; }`
	r := newRig(t, prose, commands(loud), func(o *gates.Options) { o.Env = append(o.Env, "MY_API_KEY="+key) })
	report, text := r.judge(gatetest.Files{"loud": ""})
	assert.Contains(t, text, "the end [REDACTED]")
	assert.Less(t, len(finding.Blockers(gatetest.Findings(report))[0].Detail), 1000)
	logs := allText(t, r.LogDir())
	assert.Less(t, len(logs), 40<<20)
	assert.True(t, strings.Contains(logs, "error: early [REDACTED]") && strings.Contains(logs, "the end [REDACTED]") && !strings.Contains(logs, key))
}

func TestEnvironmentCannotChooseTestsOrCode(t *testing.T) {
	t.Parallel()
	settings := goSettings
	settings.Commands = []gates.Command{{Name: "env", Run: `test -z "$VIRTUAL_ENV"`}}
	r := newRig(t, module(""), settings, func(o *gates.Options) {
		o.Env = append(o.Env, "GOFLAGS=-run=Nothing", "VIRTUAL_ENV="+filepath.Join(o.Origin, ".venv"))
	})
	report, text := r.judge(prose)
	assert.Equal(t, finding.TierGreen, report.Tier, text)
	_, text = r.judge(gatetest.Files{"m.go": "package m\n\nfunc One() int { return 2 }\n"})
	assert.Contains(t, text, "TestOne: not one")
	escaping := gatetest.Files{"go.mod": goMod + fmt.Sprintf("replace example.com/x => %q\n", r.opts.Origin)}
	_, text = r.judge(escaping)
	assert.Contains(t, text, "blocker local-path")
	leave := &blueprint.Blueprint{Kind: blueprint.Refactor, TestChanges: []blueprint.TestChange{{Pattern: "go.mod"}}}
	report, err := r.Judge(t.Context(), gates.Request{Tree: r.repo.Tree(t, r.opts.Base, escaping), Blueprint: leave})
	require.NoError(t, err)
	assert.Contains(t, gatetest.Describe(report), "is taken from the user's checkout")
}

func TestSubfolderOfAMonorepo(t *testing.T) {
	t.Parallel()
	files := gatetest.Files{}
	for name, content := range module("") {
		files["my app é/"+name], files["other/"+name] = content, content
	}
	settings := goSettings
	settings.Commands = []gates.Command{{Name: "here", Run: "test -f go.mod"}}
	r := newRig(t, files, settings, func(o *gates.Options) { o.Subdir = "my app é" })
	report, text := r.judge(gatetest.Files{"my app é/more.go": "package m\n"})
	assert.Equal(t, finding.TierGreen, report.Tier, text)
	assert.Contains(t, text, "Tests and subtests: 1 passed.")
	_, text = r.judge(gatetest.Files{"other/m.go": "package m\n\nfunc One() int { return 2 }\n"})
	assert.Contains(t, text, "blocker test-failed: other/m_test.go:12")
	assert.Contains(t, text, "warning out-of-scope: other/m.go")
}

func TestHeldOutTestsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	files := module("")
	files[".gitignore"] = "hidden_test.go\n"
	r := newRig(t, files, goSettings, func(o *gates.Options) { o.Holdout = t.TempDir() })
	assert.Contains(t, r.baseline().Broken, "it is empty")
	const source = "package m\n\nimport (\n\t\"os\"\n\t\"testing\"\n\t\"time\"\n)\n\nfunc TestPlover(t *testing.T) {\n" +
		"\tif os.Remove(outside+\"/stall\") == nil {\n\t\ttime.Sleep(time.Hour)\n\t}\n\tt.Error(\"plover\")\n}\n"
	gatetest.Write(t, r.opts.Holdout, gatetest.Files{"hidden_test.go": source})
	places := []string{r.opts.StateDir, r.opts.CacheDir, r.opts.Scratch, r.repo.SlotsDir()}
	_, text := r.judge(prose)
	assert.Contains(t, text, "held-out checks fail: 1 of 1")
	assert.NotContains(t, strings.ToLower(text+allText(t, places...)), "plover")

	// What a crash leaves is what the disk holds while they run.
	gatetest.Write(t, r.outside, gatetest.Files{"stall": "x"})
	ctx, cancel := context.WithCancel(t.Context())
	var judging sync.WaitGroup
	judging.Go(func() { _, _ = r.Judge(ctx, gates.Request{Tree: r.tree(prose)}) })
	require.Eventually(t, func() bool { return r.read("stall") == "" }, 5*time.Minute, 10*time.Millisecond)
	require.Contains(t, allText(t, r.repo.SlotsDir()), "plover")
	_, err := builtin.New(r.opts).Baseline(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, allText(t, r.repo.SlotsDir()), "plover")
	cancel()
	judging.Wait()
}

func TestStyleAndTidyTrees(t *testing.T) {
	t.Parallel()
	const messy, tidy = "package m\nvar  A=1\n", "package m\n\nvar A = 1\n"
	r := newRig(t, gatetest.Files{"go.mod": goMod, "a.go": messy, "untouched.go": messy}, goSettings)
	final := r.tree(gatetest.Files{"a.go": messy + "var B=2\n"})
	style, err := r.StyleTree(t.Context(), r.opts.Base, final)
	require.NoError(t, err)
	assert.Equal(t, r.opts.Base, style, "a file that ends unformatted gets no style commit")
	final, err = r.TidyTree(t.Context(), final)
	require.NoError(t, err)
	assert.Equal(t, r.tree(gatetest.Files{"a.go": tidy + "var B = 2\n"}), final)
	style, err = r.StyleTree(t.Context(), r.opts.Base, final)
	require.NoError(t, err)
	assert.Equal(t, r.tree(gatetest.Files{"a.go": tidy}), style)
}

func TestHooks(t *testing.T) {
	t.Parallel()
	files := module("")
	files["check.sh"], files["testdata/a"] = "true\n", "a"
	settings := goSettings
	settings.Commands = commands("sh check.sh").Commands
	r := newRig(t, files, settings)
	red := r.tree(gatetest.Files{"red_test.go": "package m\n"})
	denied := func(req gates.Request) []string {
		return slices.DeleteFunc([]string{"m.go", "m_test.go", "red_test.go", "new_test.go", "check.sh", "testdata/a", "testdata/b", "TASK.md"},
			func(file string) bool { return r.EditDenial(t.Context(), req, file) == "" })
	}
	assert.Equal(t, []string{"m_test.go", "red_test.go", "check.sh", "testdata/a", "TASK.md"}, denied(gates.Request{Frozen: red, Pinned: []string{"TASK.md"}}))
	assert.Equal(t, []string{"m_test.go", "check.sh", "testdata/a"}, denied(gates.Request{Mode: gates.Red, Frozen: red, Reopened: true}))
	leave := &blueprint.Blueprint{TestChanges: []blueprint.TestChange{{Pattern: "TestOne"}, {Pattern: "testdata/"}}}
	assert.Equal(t, []string{"check.sh"}, denied(gates.Request{Blueprint: leave}))
	assert.Contains(t, r.EditDenial(t.Context(), gates.Request{}, "./m_test.go"), "Add tests in a new file")

	dir := t.TempDir()
	gatetest.Write(t, dir, gatetest.Files{"good.go": "package m\n", "bad.go": "package m\n\nfunc (\n"})
	gatetest.Write(t, r.outside, gatetest.Files{"private.go": "not go"})
	require.NoError(t, os.Symlink(filepath.Join(r.outside, "private.go"), filepath.Join(dir, "link.go")))
	assert.Empty(t, r.CheckEdit(t.Context(), dir, "good.go"))
	assert.Empty(t, r.CheckEdit(t.Context(), dir, "link.go"))
	found := r.CheckEdit(t.Context(), dir, "bad.go")
	require.Len(t, found, 1)
	assert.Equal(t, "bad.go:3", found[0].Place())
}

func TestHeldOutTestsStayOutOfTheSharedBuildCache(t *testing.T) {
	t.Parallel()
	started, secret, visible := time.Now().Add(-time.Second), rand.Text(), rand.Text()
	logging := func(name, text string) string {
		return fmt.Sprintf("func %s(t *testing.T) { t.Log(%q) }\n", name, text)
	}
	r := newRig(t, module(logging("TestVisible", visible)), goSettings, func(o *gates.Options) { o.Holdout = t.TempDir() })
	gatetest.Write(t, r.opts.Holdout, gatetest.Files{"held_test.go": "package m\n\nimport \"testing\"\n\n" + logging("TestHeld"+secret, secret)})
	report, text := r.judge(prose)
	require.True(t, report.HeldOut && report.Tier == finding.TierGreen, text)

	entries, err := filepath.Glob(filepath.Join(sandbox.GoCache(r.opts.Env), "*", "*-d"))
	require.NoError(t, err)
	sawVisible := false
	for _, entry := range entries {
		if info, err := os.Stat(entry); err == nil && info.ModTime().After(started) {
			content, _ := os.ReadFile(entry)
			assert.False(t, bytes.Contains(content, []byte(secret)), entry)
			sawVisible = sawVisible || bytes.Contains(content, []byte(visible))
		}
	}
	assert.True(t, sawVisible, "this is the cache that the gates use")
}

// The go command cannot know what a test's own child processes read.
func TestACommandGateTakesNoResultFromGosTestCache(t *testing.T) {
	t.Parallel()
	r := newRig(t, gatetest.Files{"go.mod": goMod, "answer": "right\n", "m_test.go": `package m

import (
	"os/exec"
	"testing"
)

func TestAnswer(t *testing.T) {
	if err := exec.Command("/bin/sh", "-c", "grep right answer").Run(); err != nil {
		t.Fatal("the answer is wrong")
	}
}
`}, commands("go test ./..."))
	_, text := r.judge(gatetest.Files{"answer": "wrong\n"})
	assert.Contains(t, text, "the answer is wrong")
}
