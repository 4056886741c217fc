package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/testenv"
)

// goEnv shares the Go caches, which a fresh HOME would otherwise fill again for every test.
var goEnv = sync.OnceValue(func() []string {
	env := []string{"CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off"}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		value, _ := exec.Command("go", "env", name).Output()
		env = append(env, name+"="+strings.TrimSpace(string(value)))
	}
	return env
})

// furnish lays the shared files under work, where there are none of that name, and returns a
// cleared environment with a fresh HOME and no agent CLI on PATH.
func furnish(t testing.TB, work, path string) []string {
	t.Helper()
	shared, err := txtar.ParseFile("testdata/shared.txtar")
	require.NoError(t, err)
	for _, file := range shared.Files {
		name := filepath.Join(work, file.Name)
		if _, err := os.Stat(name); err != nil {
			testenv.WriteFile(t, name, strings.ReplaceAll(string(file.Data), "@WORK@", work))
		}
	}
	return append([]string{
		"WORK=" + work, "HOME=" + filepath.Join(work, "home"), "DUALRING_HOME=" + filepath.Join(work, "state"),
		"XDG_CONFIG_HOME=" + filepath.Join(work, "home", ".config"), "PATH=" + filepath.Dir(binary) + ":" + path,
		"LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1", "DUALRING_ENGINE_IDLE=30s",
	}, goEnv()...)
}

func stopEngine(env []string) {
	stop := exec.Command(binary, "engine", "stop")
	stop.Env = env
	_ = stop.Run()
}

// world is a user's machine, for tests that need more than a script can say.
type world struct {
	t    *testing.T
	work string
	env  []string
}

// newWorld lays out the files of a txtar archive beside the shared ones.
func newWorld(t *testing.T, archive string) *world {
	t.Helper()
	work, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		testenv.WriteFile(t, filepath.Join(work, file.Name), string(file.Data))
	}
	w := &world{t, work, furnish(t, work, modelserver.PathWithoutAgents(t))}
	t.Cleanup(func() { stopEngine(w.env) })
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.work, name) }

func (w *world) read(name string) string {
	text, _ := os.ReadFile(w.path(name))
	return string(text)
}

// sh runs a script in the work folder, and returns its output.
func (w *world) sh(script string) string {
	w.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.work, w.env
	output, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// process is a dualring command in the world's repository.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
	done           chan struct{}
}

func (w *world) start(args ...string) *process {
	w.t.Helper()
	return w.startProgram(binary, args...)
}

func (w *world) startProgram(path string, args ...string) *process {
	w.t.Helper()
	p := &process{Cmd: exec.Command(path, args...), t: w.t, done: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = w.path("repo"), w.env, &p.stdout, &p.stderr, time.Second
	require.NoError(w.t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.done)
	}()
	w.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.done
}

// patience is far more than anything needs: it only turns a hang into a failure.
const patience = 5 * time.Minute

// ends waits for the exit code, and returns the record if --json printed one.
func (p *process) ends(code int) record.Record {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.kill()
	}
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args, &p.stderr, &p.stdout)
	var rec record.Record
	if bytes.Contains(p.stdout.Bytes(), []byte(`"l4_assessment"`)) {
		require.NoError(p.t, errors.Join(validRecord(p.stdout.Bytes()), json.Unmarshal(p.stdout.Bytes(), &rec)))
	}
	return rec
}

func (w *world) await(name string) {
	w.t.Helper()
	require.Eventually(w.t, func() bool { _, err := os.Stat(w.path(name)); return err == nil }, patience, 5*time.Millisecond, name)
}

var recordSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile("../internal/record/record.schema.json")
})

func validRecord(text []byte) error {
	schema, err := recordSchema()
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}
