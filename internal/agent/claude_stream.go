package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/spend"
)

// claudeEvent is a line of Claude Code's stream-json.
type claudeEvent struct {
	Type, Subtype, Model, APIKeySource string
	Message                            claudeMessage
	// Error names an API failure, in a retry or in the message that reports it.
	Error string
	// Event is the API's own, for a message in progress.
	Event struct {
		Type    string
		Message claudeMessage
		Usage   claudeUsage
	}
	RateLimit struct {
		Status         string
		ResetsAt       int64
		IsUsingOverage bool
	} `json:"rate_limit_info"`
	RetryDelayMS float64 `json:"retry_delay_ms"`
	RetryStatus  int     `json:"error_status"`

	Result     string
	Errors     []string
	IsError    bool            `json:"is_error"`
	Status     int             `json:"api_error_status"`
	Structured json.RawMessage `json:"structured_output"`
	Cost       *float64        `json:"total_cost_usd"`
	Usage      claudeUsage
	ModelUsage map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
		CostBasis                                                                 string
	}
}

type claudeMessage struct {
	ID, Model string
	Usage     claudeUsage
	Content   []struct {
		Type, Text, ID, Name string
		Input                toolInput
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
		Content              json.RawMessage
	}
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) usage() spend.Usage {
	return spend.Usage{InputTokens: u.Input + u.CacheWrite, OutputTokens: u.Output, CacheReadTokens: u.CacheRead}
}

type claudeParser struct {
	*transcript
	subscription bool
	errorName    string
	resetAt      time.Time
	// earlier is the usage of the messages before the current one.
	earlier spend.Usage
	current claudeMessage
}

func parseClaude(t *transcript) parser {
	return &jsonLines[claudeEvent]{handle: (&claudeParser{transcript: t}).handle}
}

func (p *claudeParser) handle(e claudeEvent) {
	switch e.Type {
	case "system":
		p.system(e)
	case "rate_limit_event":
		p.resetAt = (time.Time{})
		if e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0 {
			p.resetAt = time.Unix(e.RateLimit.ResetsAt, 0)
		}
		// Overage is billed.
		p.subscription = p.subscription && !e.RateLimit.IsUsingOverage
	case "stream_event":
		p.proceed()
		if e.Event.Type == "message_delta" {
			e.Event.Message = claudeMessage{ID: p.current.ID, Usage: e.Event.Usage}
		}
		p.count(e.Event.Message)
	case "assistant", "user":
		p.errorName = e.Error
		p.message(e.Type, e.Message)
	case "result":
		p.conclusion(e)
	}
}

func (p *claudeParser) system(e claudeEvent) {
	switch delay := time.Duration(e.RetryDelayMS) * time.Millisecond; {
	case e.Subtype == "init":
		p.result.Model, p.subscription = e.Model, e.APIKeySource == "none" && !p.Metered
	case e.Subtype == "api_retry" && delay > longestRetry:
		p.abandon(p.classify(providerError{
			message: fmt.Sprintf("API error %d (%s)", e.RetryStatus, e.Error), status: e.RetryStatus, resetAt: p.now().Add(delay),
		}))
	}
}

func (p *claudeParser) message(role string, m claudeMessage) {
	for _, block := range m.Content {
		switch {
		case block.Type == "text" && role == "assistant":
			p.say(block.Text)
		case block.Type == "tool_use":
			p.emit(toolCall(block.ID, block.Name, block.Input))
		case block.Type == "tool_result":
			text, _ := decode[string](block.Content)
			parts, _ := decode[[]struct{ Text string }](block.Content)
			for _, part := range parts {
				text += part.Text
			}
			p.emit(Event{Kind: ToolResult, ID: block.ToolUseID, Text: text, Failed: block.IsError})
		}
	}
	p.count(m)
}

// count takes a report on one message. Each is reported several times, with its usage so far.
func (p *claudeParser) count(m claudeMessage) {
	if m.Usage == (claudeUsage{}) {
		return
	}
	if m.ID != p.current.ID {
		p.earlier, p.current = p.earlier.Plus(p.estimate()), claudeMessage{ID: m.ID, Model: m.Model}
	}
	u := &p.current.Usage
	u.Input, u.Output = max(u.Input, m.Usage.Input), max(u.Output, m.Usage.Output)
	u.CacheRead, u.CacheWrite = max(u.CacheRead, m.Usage.CacheRead), max(u.CacheWrite, m.Usage.CacheWrite)
	p.spent(p.earlier.Plus(p.estimate()))
}

func (p *claudeParser) estimate() spend.Usage {
	usage := p.prices.priced(p.current.Usage.usage())
	if usage.CostUnknown {
		usage.CostUSD = claudeCostAtLeast(p.current.Model, usage)
	}
	return usage
}

func (p *claudeParser) spent(total spend.Usage) {
	if p.subscription {
		total.NotionalUSD = total.CostUSD
	}
	p.use(total)
}

func (p *claudeParser) conclusion(e claudeEvent) {
	total, guessed := e.Usage.usage(), false
	if len(e.ModelUsage) > 0 {
		total = spend.Usage{} // These also count compaction and other models' work.
	}
	for _, m := range e.ModelUsage {
		total = total.Plus(claudeUsage{m.InputTokens, m.OutputTokens, m.CacheReadInputTokens, m.CacheCreationInputTokens}.usage())
		guessed = guessed || m.CostBasis == "unknown"
	}
	if p.prices != nil || guessed || e.Cost == nil {
		total = p.prices.priced(total)
	} else {
		total.CostUSD = *e.Cost
	}
	// After a crash of its own it reports zeros.
	if total.Tokens() > 0 || total.CostUSD > 0 || p.result.Usage.Tokens() == 0 {
		p.spent(total)
	}

	message := cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)
	switch {
	case e.Subtype == "error_max_budget_usd":
		p.end(&spend.Failure{Class: spend.Capped, Message: message, Cure: "Resume with a higher --max-cost."})
	// A failure of the API has the subtype "success".
	case e.IsError || strings.HasPrefix(e.Subtype, "error"):
		p.end(p.classify(providerError{message: message, status: e.Status, code: p.errorName, resetAt: p.resetAt}))
	default:
		p.result.Answer = e.Result
		if len(e.Structured) > 0 && e.Structured[0] == '{' {
			p.result.Answer = string(e.Structured)
		}
		p.end(nil)
	}
}
