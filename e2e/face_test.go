package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

func TestMarkupStaysTextInTheReport(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- play/plan --
cat "$WORK/text.blueprint.md"
-- play/green.2 --
echo right > answer.txt
echo '</div><b id=line>' > '<b id=file>.txt'
printf 'a\nb\nc\n' > calc.go
-- play/review --
verdict pass warning '<b id=finding>'
-- play/refactor --
`)
	w.sh("sh sample.sh text; echo 'gates: {detect: false}' > plain.yaml")
	w.start("run", "<b id=task><script>document.title='ran'</script>", "--id", "r", "--config", w.path("plain.yaml")).ends(0)
	w.start("report", "--out", w.path("report.html")).ends(0)
	page := render(t, "file://"+w.path("report.html"))
	for _, where := range []string{"task", "file", "line", "finding"} {
		require.Contains(t, page, "&lt;b id="+where+"&gt;")
	}
	require.NotRegexp(t, "<b id=|<script|(src|href)=", page)
	require.Regexp(t, `<i>3</i>\+c</div><p class="found warning">`, page, "a finding stands on its line")
	require.Equal(t, 2, strings.Count(page, "<svg"))
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	w := newWorld(t, "-- play/green --\necho right $n > answer.txt\n-- play/review.1 --\nverdict blueprint-defect blocker '<!channel>'\n")
	testenv.WriteFile(t, w.path("notify.yaml"), "notify: {webhook: "+hook.URL+"/hidden-path, command: 'echo $DUALRING_STATUS >> $WORK/told'}")
	w.sh("sh sample.sh text")
	w.runText("r", "--config", w.path("notify.yaml")).ends(3)
	w.start("resume", "--note", "go on").ends(0)
	w.start("resume").ends(0)
	require.Equal(t, "suspended\nconverged\n", w.read("told"))
	require.Len(t, posts, 2)
	require.Regexp(t, `^\{"text":"dualring run r is suspended[^"]*\\u0026lt;!channel`, <-posts)
	w.sh("! grep -r hidden-path state")
}

// screen is a real terminal, on a tmux server of the test's own.
type screen struct {
	*world
	tmux string
}

func (w *world) terminal(columns, command string) screen {
	testenv.Need(w.t, "tmux")
	socket, err := os.MkdirTemp("", "tmux")
	require.NoError(w.t, err)
	s := screen{w, "tmux -u -S " + socket + "/s "}
	testenv.WriteFile(w.t, w.path("session.sh"), "cd repo; "+command+"; echo exit $?; sleep 600")
	w.sh(s.tmux + "new-session -d -y 50 -x " + columns + " sh session.sh")
	w.t.Cleanup(func() { w.sh(s.tmux + "kill-server; rm -r " + socket) })
	return s
}

func (s screen) shows(text string) (shown string) {
	s.t.Helper()
	for start := time.Now(); !strings.Contains(shown, text); time.Sleep(50 * time.Millisecond) {
		require.Less(s.t, time.Since(start), patience, "the screen never showed %q:\n%s", text, shown)
		shown = s.sh(s.tmux + "capture-pane -p -S -100")
	}
	return shown
}

func TestLiveViewAndApproval(t *testing.T) {
	for columns, width := range map[string]int{"80": 80, "160": 160} {
		t.Run(columns, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `
-- editor --
#!/bin/sh
echo '- AC-2: It was edited.' >> "$1"
-- play/plan --
cat "$WORK/text.blueprint.md"
-- play/green.2 --
touch "$calls/working"
until [ -e "$calls/go" ]; do sleep 0.02; done
echo right > answer.txt
`)
			w.sh("sh sample.sh text")
			s := w.terminal(columns, "EDITOR=$WORK/editor dualring run 'correct it' --id r")
			s.shows("Freeze this blueprint")
			w.sh(s.tmux + "send-keys e Enter")
			s.shows("AC-2 -> ")
			w.sh(s.tmux + "send-keys Enter")
			s.shows("step 2: green turn")
			panel := s.shows("tokens ░")
			require.Regexp(t, `(?s)r · green · step 2.*· AC-2 It was edited.*✗ answer.*steps +░+ 1 of 200`, panel)
			require.Equal(t, 1, strings.Count(panel, "r · green"), "the panel is redrawn in place")
			for line := range strings.Lines(panel) {
				require.LessOrEqual(t, utf8.RuneCountInString(strings.TrimSuffix(line, "\n")), width)
			}
			w.sh("touch calls/r/go")
			ended := s.shows("exit 0")
			require.NotContains(t, ended, "░", "the panel is gone at the end")
			require.Regexp(t, `Run r: converged\n(  .*\n){4,9}exit 0`, ended, "the ending is short, and wraps under its labels")
		})
	}
}

var (
	shellBlock  = regexp.MustCompile("(?s)```sh( needs [^\n]*)?\n(.*?)```")
	dualringRun = regexp.MustCompile(`(?m)^(?:[A-Z_]+=\S+ )*(dualring [^#\n]*)`)
)

// Each dualring command in a page's sh blocks is run, in a repository that has the files and the run
// that the docs name. A block that says what more it needs has only its flags checked.
func TestTheCommandsInTheDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		if !dualringRun.Match(text) {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `
-- play/plan --
case $DUALRING_RUN in *.split) cat "$WORK/repo/night.md" ;; *) cat "$WORK/text.blueprint.md" ;; esac
-- play/green --
echo right > answer.txt; echo $n > $DUALRING_RUN.txt
-- repo/night.md --
### Task 1: One
`)
			w.sh(`mkdir -p repo; cp text.blueprint.md repo/task.blueprint.md; ln -s "` + filepath.Join(must(filepath.Abs("..")), "examples") + `" repo/examples
				sh sample.sh text; cd repo; dualring run --quick one --id csv-export-1a2b; git merge -q dualring/csv-export-1a2b`)
			for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
				for _, command := range dualringRun.FindAllStringSubmatch(block[2], -1) {
					if block[1] != "" {
						command[0] = command[1] + " --help"
					}
					w.sh("cd repo; " + command[0])
				}
			}
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
