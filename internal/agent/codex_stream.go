package agent

import (
	"cmp"
	"strings"

	"github.com/dualring/dualring/internal/spend"
)

// codexEvent is a line of `codex exec --json`.
type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		ID, Type, Text, Command, Status, Tool string
		Output                                string `json:"aggregated_output"`
		Changes                               []struct{ Path string }
	}
	Usage codexUsage
}

// codexRecord is a line of the session's file.
type codexRecord struct {
	Payload struct {
		Info struct {
			Total codexUsage `json:"total_token_usage"`
		}
	}
}

type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

// codexRetryWait is how much silence after a rate limit means that Codex is waiting it out. It says neither how
// long it will wait nor that a retry has worked.
const codexRetryWait = 2 * longestRetry

type codexParser struct {
	*transcript
	// begun holds the tool calls that have started and not completed.
	begun     map[string]bool
	completed bool
}

func parseCodex(t *transcript) parser {
	p := &codexParser{transcript: t, begun: map[string]bool{}}
	t.journal = &jsonLines[codexRecord]{handle: func(r codexRecord) {
		if total := r.Payload.Info.Total; total.Input > 0 && !p.completed {
			p.count(total)
		}
	}}
	return &jsonLines[codexEvent]{handle: p.handle}
}

func (p *codexParser) count(total codexUsage) {
	p.use(p.prices.priced(withoutCached(total.Input, total.Cached, total.Output)))
}

func (p *codexParser) handle(e codexEvent) {
	switch e.Type {
	case "turn.started":
		// The stream has usage only for a turn that completes.
		p.result.Usage.CostUnknown = true
	case "item.started", "item.completed":
		p.item(e)
	case "error":
		// These are mostly retries, which may yet work.
		switch failure := p.classify(providerError{message: e.Message}); {
		case failure.Class != spend.RateLimited:
		case failure.ResetAt.After(p.now().Add(longestRetry)):
			p.abandon(failure)
		default:
			p.result.Failure, p.patience = failure, codexRetryWait
		}
	case "turn.failed":
		p.end(p.classify(providerError{message: e.Error.Message}))
	case "turn.completed":
		p.completed = true
		p.count(e.Usage)
		p.end(nil)
	}
}

// withoutCached converts the counts of a provider whose input includes cache reads.
func withoutCached(input, cached, output int64) spend.Usage {
	return spend.Usage{InputTokens: max(input-cached, 0), CacheReadTokens: cached, OutputTokens: max(output, 0)}
}

func (p *codexParser) item(e codexEvent) {
	item, completed := e.Item, strings.HasSuffix(e.Type, "completed")
	if item.Type != "error" {
		p.proceed()
	}
	var call Event
	switch item.Type {
	case "agent_message":
		if completed {
			p.result.Answer = item.Text
			p.say(item.Text)
		}
		return
	case "command_execution":
		call = toolCall(item.ID, "exec_command", toolInput{Command: item.Command})
	case "file_change":
		call = toolCall(item.ID, "apply_patch", toolInput{})
		for _, change := range item.Changes {
			call.Paths = append(call.Paths, change.Path)
		}
	case "mcp_tool_call", "web_search":
		call = toolCall(item.ID, cmp.Or(item.Tool, item.Type), toolInput{})
	default:
		return
	}
	if !p.begun[item.ID] {
		p.emit(call)
	}
	p.begun[item.ID] = true
	if completed {
		delete(p.begun, item.ID)
		p.emit(Event{Kind: ToolResult, ID: item.ID, Text: item.Output, Failed: item.Status == "failed" || item.Status == "declined"})
	}
}
