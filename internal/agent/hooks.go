package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/relay"
)

const (
	hookTimeout  = relay.Timeout
	maxHookInput = 32 << 20
)

// hookInput is what Claude Code, Codex and Gemini CLI send a hook, and what our opencode plugin imitates.
type hookInput struct {
	Event string    `json:"hook_event_name"`
	Dir   string    `json:"cwd"`
	Tool  string    `json:"tool_name"`
	Input toolInput `json:"tool_input"`
}

type hookOutput struct {
	Decision string       `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Specific hookSpecific `json:"hookSpecificOutput,omitzero"`
}

type hookSpecific struct {
	Event      string `json:"hookEventName"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
	Context    string `json:"additionalContext,omitempty"`
}

// hookGroup and hook are settings, in the shape that Claude Code and Gemini CLI share.
type hookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []hook `json:"hooks"`
}

type hook struct {
	Type    string `json:"type"`
	URL     string `json:"url,omitempty"`
	Command string `json:"command,omitempty"`
	Timeout int64  `json:"timeout"`
}

// serveHooks puts the guard on loopback for the length of the call, at a URL that is its own token.
func (l *launch) serveHooks() (url string, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	path := "/" + rand.Text()
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxHookInput))
		input, ok := decode[hookInput](body)
		if err != nil || !ok {
			http.Error(w, "not a hook's input", http.StatusBadRequest)
			return
		}
		_ = os.WriteFile(filepath.Join(l.req.Archive, hooksFile), nil, 0o600) // If not, the record errs towards "not live".
		input.Dir = cmp.Or(input.Dir, l.req.Dir)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(consult(r.Context(), l.req.Guard, input)) // The CLI may have gone.
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: hookTimeout}
	go func() { _ = server.Serve(listener) }()
	l.undo = append(l.undo, server.Close)
	return "http://" + listener.Addr().String() + path, nil
}

// consult asks the guard about each file of an edit. Any other event only shows that hooks are live.
func consult(ctx context.Context, guard Guard, input hookInput) hookOutput {
	call := toolCall("", input.Tool, input.Input)
	if call.Action != Edit {
		return hookOutput{}
	}
	ask := guard.BeforeEdit
	after := input.Event == "PostToolUse" || input.Event == "AfterTool"
	if after {
		ask = guard.AfterEdit
	}
	var replies []string
	for _, path := range call.Paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(input.Dir, path)
		}
		if reply := ask(ctx, filepath.Clean(path)); reply != "" {
			replies = append(replies, reply)
		}
	}
	switch reply := strings.Join(replies, "\n"); {
	case reply == "":
		return hookOutput{}
	case after:
		// Blocking would replace the tool's result in some CLIs, and the agent would think that its edit had failed.
		return hookOutput{Specific: hookSpecific{Event: input.Event, Context: reply}}
	case input.Event == "BeforeTool":
		return hookOutput{Decision: "deny", Reason: reply}
	default:
		return hookOutput{Specific: hookSpecific{Event: input.Event, Permission: "deny", Reason: reply}}
	}
}

// hookCommand serves hooks for a CLI that can only run them as shell commands. The URL goes in a file,
// because other users can see a command's arguments.
func (l *launch) hookCommand() (string, error) {
	url, err := l.serveHooks()
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	l.allowRead(self)
	file, err := l.write("hook-url", []byte(url))
	return proc.Quote(self) + " hook " + proc.Quote(file), err
}
