package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// editorArgument makes this program a scripted stand-in for Codex, which times the hooks that it is given.
const editorArgument = "-editor"

// hookTimes is what one edit's hooks take, before and after it together.
type hookTimes struct{ HTTP, Command time.Duration }

func benchHooks(l *lab) {
	l.module(3)
	l.write("editor.yaml", fmt.Sprintf("agents: {editor: {kind: codex, command: [%q, %s, %q]}}\nroles: {coder: editor}\n",
		get(os.Executable()), editorArgument, l.timing))
	l.do(1, l.runArgs("hooks", "--config", filepath.Join(l.dir, "editor.yaml"), "--max-steps", "1")...)
	var times hookTimes
	must(json.Unmarshal(get(os.ReadFile(filepath.Join(l.timing, "hooks.json"))), &times))
	l.within("both hooks of an edit to a 300-line Go file, over HTTP", times.HTTP, 25*time.Millisecond)
	l.within("the same as commands", times.Command, 100*time.Millisecond)
}

var (
	hookSetting = regexp.MustCompile(`hooks\.PreToolUse=.*?command=("(?:[^"\\]|\\.)*")`)
	hookURLFile = regexp.MustCompile(`'([^']*)'$`)
)

func playEditor(dir string) {
	get(io.Copy(io.Discard, os.Stdin))
	var command string
	must(json.Unmarshal([]byte(hookSetting.FindStringSubmatch(strings.Join(os.Args, "\n"))[1]), &command))
	url := string(get(os.ReadFile(hookURLFile.FindStringSubmatch(command)[1])))

	const file = "p0/more.go"
	text := "package p0\n"
	for i := range 75 {
		text += fmt.Sprintf("\nfunc F%d(a, b int) int {\n\treturn a + b\n}\n", i)
	}
	must(os.WriteFile(file, []byte(text+"\nvar  unformatted = 1\n"), 0o644))

	edit := func(send func(event io.Reader) []byte) time.Duration {
		ask := func(event, file, want string) {
			const format = `{"hook_event_name": %q, "tool_name": "apply_patch", "tool_input": {"command": "*** Begin Patch\n*** Update File: %s\n*** End Patch"}}`
			if reply := string(send(strings.NewReader(fmt.Sprintf(format, event, file)))); !strings.Contains(reply, want) {
				panic(fmt.Sprintf("%s of %s: %q lacks %q", event, file, reply, want))
			}
		}
		ask("PreToolUse", "p0/add_test.go", "frozen")
		return sample(31, func(int) time.Duration {
			return timed(func() {
				ask("PreToolUse", file, "{}")
				ask("PostToolUse", file, "gofmt")
			})
		})
	}
	times := hookTimes{
		HTTP: edit(func(event io.Reader) []byte {
			response, err := http.Post(url, "application/json", event)
			must(err)
			defer response.Body.Close()
			return get(io.ReadAll(response.Body))
		}),
		Command: edit(func(event io.Reader) []byte {
			cmd := exec.Command("sh", "-c", command)
			cmd.Stdin = event
			return get(cmd.Output())
		}),
	}
	must(os.WriteFile(filepath.Join(dir, "hooks.json"), get(json.Marshal(times)), 0o644))
	fmt.Println(`{"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}` + "\n" + `{"type": "turn.completed"}`)
}
