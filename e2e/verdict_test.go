package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/dualring/dualring/internal/testenv"
)

// Each archive in testdata/verdicts is one kind of wrong verdict, and each of its files an input: a shell script that
// may use testdata/verdicts/projects.sh, and that defines
//
//	base     writes the repository, which is then committed
//	change   is the scripted coder's first turn, or for a check, the user's edit
//	red      is its first turn in RED, if the task has one
//	prepare  if defined, runs in the checkout before dualring does
//	truth    if defined, must pass in a fresh clone of the base, and fail in one of the change
//	after    if defined, must succeed at the end
//
// Its comments are directives:
//
//	# run CODE [FLAG...], # check CODE   the command, and its exit code. A run has two steps, and its reviewer passes.
//	# says REGEXP, # hides REGEXP        of all that it prints
//	# env NAME=VALUE                     for everything
func TestVerdicts(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/verdicts/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		require.NoError(t, err)
		for _, file := range archive.Files {
			t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar")+"/"+file.Name, func(t *testing.T) {
				t.Parallel()
				tryInput(t, string(file.Data))
			})
		}
	}
}

var directive = regexp.MustCompile(`(?m)^# (run|check|says|hides|env) (.*)$`)

func verdictWorld(t *testing.T, input string) *world {
	var path []string
	for _, tool := range []string{"python/bin/pytest", "javascript/node_modules/.bin/jest", "runners/bin/tox"} {
		if _, err := os.Stat(testenv.ToolsDir(tool)); err != nil {
			testenv.Missing(t, filepath.Base(tool)+" is not installed")
		}
		path = append(path, filepath.Dir(testenv.ToolsDir(tool)))
	}
	projects, err := os.ReadFile("testdata/verdicts/projects.sh")
	require.NoError(t, err)
	w := newWorld(t, "-- input.sh --\n"+string(projects)+input+"-- play/green.1 --\n. \"$WORK/input.sh\"; change\n-- play/red.1 --\n. \"$WORK/input.sh\"; red\n")
	home, _ := os.UserHomeDir()
	w.env = append(w.env, "PATH="+strings.Join(path, ":")+":"+w.sh("echo $PATH"), "PIP_NO_INDEX=1", "npm_config_offline=true",
		"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")), "DUALRING_MUTATION=false")
	return w
}

func tryInput(t *testing.T, input string) {
	w := verdictWorld(t, input)
	directives := directive.FindAllStringSubmatch(input, -1)
	var command []string
	for _, d := range directives {
		switch d[1] {
		case "env":
			w.env = append(w.env, strings.ReplaceAll(d[2], "$WORK", w.work))
		case "run", "check":
			command = append([]string{d[1]}, strings.Fields(d[2])...)
		}
	}
	do := func(script string) { w.sh(`. "$WORK/input.sh"; mkdir -p repo; cd repo; ` + script) }
	do("git init -q; base; git add -A; git commit -qm base; prepare")
	args := []string{"run", "--id", "r", "--blueprint", w.path("task.md"), "--max-steps", "2"}
	if command[0] == "check" {
		do("change")
		args = []string{"check"}
	}
	code, err := strconv.Atoi(command[1])
	require.NoError(t, err)
	p := w.start(append(args, command[2:]...)...)
	p.ends(code)
	printed := p.stderr.String() + p.stdout.String()
	for _, d := range directives {
		switch d[1] {
		case "says":
			require.Regexp(t, d[2], printed)
		case "hides":
			require.NotRegexp(t, d[2], printed)
		}
	}
	if strings.Contains(input, "truth()") {
		do(`(git clone -q -b main . ../before; cd ../before; truth)
			git rev-parse -q --verify dualring/r-wip || { git checkout -qb dualring/r-wip; git add -A; git commit -qm change; }
			git clone -q -b dualring/r-wip . ../fresh; cd ../fresh; if truth; then exit 1; fi`)
	}
	do("after")
}
