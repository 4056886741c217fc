package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/dualring/dualring/internal/disk"
)

// lab is a scratch state directory, with a repository and the scripted agent's settings.
type lab struct {
	table        io.Writer
	dir, binary  string
	repo, timing string
	env          []string
}

func newLab(table io.Writer) *lab {
	dir := get(filepath.EvalSymlinks(get(os.MkdirTemp("", "dualring-bench-"))))
	l := &lab{
		table: table, dir: dir, repo: filepath.Join(dir, "repo"), timing: filepath.Join(dir, "timing"),
		binary: get(filepath.Abs(cmp.Or(os.Getenv("DUALRING_TEST_BINARY"), "bin/dualring"))),
	}
	l.env = append(os.Environ(), "DUALRING_HOME="+filepath.Join(dir, "state"), "XDG_CONFIG_HOME="+filepath.Join(dir, "config"),
		"GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"))
	must(os.MkdirAll(l.timing, 0o755))
	must(os.MkdirAll(l.repo, 0o755))
	l.write("gitconfig", "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
	l.write("task.md", "## Acceptance Criteria\n- AC-1: It is done.\n")
	l.write("config/dualring/config.yaml", fmt.Sprintf(`agents: {scripted: {kind: command, command: [%q, %s, %q]}}
roles: {coder: scripted}
sandbox: {write: [%[3]q]}
limits: {steps: 100000, inner: 100000, same_failure: 100000}
tdd: false
`, get(os.Executable()), agentArgument, l.timing))
	return l
}

func (l *lab) close() {
	_ = l.command(l.binary, "engine", "stop").Run()
	must(disk.Remove(l.dir))
}

func (l *lab) write(name, text string) {
	path := filepath.Join(l.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o644))
}

func (l *lab) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = l.repo, l.env
	return cmd
}

// do runs a command that must end with the given exit code.
func (l *lab) do(code int, argv ...string) string {
	cmd := l.command(argv...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		panic(fmt.Sprintf("%v: %v\n%s\n%s", argv, cmd.ProcessState, stderr.Bytes()[max(stderr.Len()-3000, 0):], output))
	}
	return string(output)
}

func (l *lab) commit() { l.do(0, "sh", "-ec", "git init -q; git add -A; git commit -qm base") }

// trivial makes a repository whose one gate only looks for a file.
func (l *lab) trivial() {
	l.write("repo/dualring.yaml", "gates: {commands: [{name: done, run: test -e done}]}\n")
	l.commit()
}

func (l *lab) runArgs(id string, flags ...string) []string {
	return append([]string{l.binary, "run", "--blueprint", filepath.Join(l.dir, "task.md"), "--id", id}, flags...)
}
