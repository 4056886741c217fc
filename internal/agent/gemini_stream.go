package agent

import (
	"cmp"
	"strings"

	"github.com/dualring/dualring/internal/proc"
)

// geminiEvent is a line of Gemini CLI's stream-json.
type geminiEvent struct {
	Type, Model, Role, Content, Status, Output, Message, Severity string

	Tool       string `json:"tool_name"`
	ToolID     string `json:"tool_id"`
	Parameters toolInput
	Error      struct{ Message string }
	Stats      struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64
	}
}

type geminiParser struct {
	*transcript
	// words gathers a message, which comes in pieces.
	words proc.Tail
	// lastError explains a failed result that has no message of its own.
	lastError string
	counted   map[string]bool
}

func parseGemini(t *transcript) parser {
	p := &geminiParser{transcript: t, words: proc.Tail{Limit: maxAnswer + 1}, counted: map[string]bool{}}
	t.journal = &jsonLines[geminiRecord]{handle: p.record}
	return &jsonLines[geminiEvent]{handle: p.handle}
}

// geminiRecord is a line of the session's file. A message is written again whenever it changes.
type geminiRecord struct {
	ID     string
	Tokens struct{ Input, Cached, Total int64 }
}

func (p *geminiParser) record(r geminiRecord) {
	if used := r.Tokens; used.Total > 0 && !p.counted[r.ID] && !p.ended {
		p.counted[r.ID] = true
		p.use(p.prices.priced(p.result.Usage.Plus(withoutCached(used.Input, used.Cached, used.Total-used.Input))))
	}
}

func (p *geminiParser) handle(e geminiEvent) {
	if e.Type == "message" {
		if e.Role == "assistant" {
			_, _ = p.words.Write([]byte(e.Content))
		}
		return
	}
	if words := p.words.String(); strings.TrimSpace(words) != "" {
		p.result.Answer, p.words = words, proc.Tail{Limit: p.words.Limit}
		p.say(words)
	}
	switch e.Type {
	case "init":
		p.result.Model, p.result.Usage.CostUnknown = e.Model, true
	case "tool_use":
		p.emit(toolCall(e.ToolID, e.Tool, e.Parameters))
	case "tool_result":
		p.emit(Event{Kind: ToolResult, ID: e.ToolID, Text: cmp.Or(e.Output, e.Error.Message), Failed: e.Status != "success"})
	case "error":
		p.lastError = e.Message
	case "result":
		// Its output_tokens leaves out reasoning, which is billed.
		p.use(p.prices.priced(withoutCached(e.Stats.Input, e.Stats.Cached, e.Stats.Total-e.Stats.Input)))
		if e.Status == "success" {
			p.end(nil)
		} else {
			p.end(p.classify(providerError{message: cmp.Or(e.Error.Message, p.lastError, "Gemini CLI failed and gave no reason")}))
		}
	}
}
