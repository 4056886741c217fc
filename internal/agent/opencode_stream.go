package agent

import (
	"time"

	"github.com/dualring/dualring/internal/spend"
)

// opencodeEvent is a line of `opencode run --format json`, or a retry that our plugin reports.
type opencodeEvent struct {
	Type string
	Part struct {
		Text, Tool, CallID, Reason string
		Synthetic                  bool
		State                      struct {
			Status, Output, Error string
			Input                 toolInput
			Metadata              struct{ Exit int }
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders map[string]string
		}
	}

	Message string
	Attempt int
	// Next is when the retry is due, in Unix milliseconds.
	Next int64
	// Steps is how many had finished before the retry.
	Steps int
}

// maxOverflows ends a turn that overflows again after each compaction, which opencode would repeat for ever.
const maxOverflows = 3

type opencodeParser struct {
	*transcript
	lines jsonLines[opencodeEvent]
	// answered is set while the last step is one that ended with an answer.
	answered  bool
	overflows int
	steps     int
	// owed is a retry that ended the turn, and overtook steps whose usage is still to be counted.
	owed *opencodeEvent
}

func parseOpencode(t *transcript) parser {
	p := &opencodeParser{transcript: t}
	p.lines.handle = p.handle
	return p
}

func (p *opencodeParser) take(output []byte) { p.lines.take(output) }

// finish stands in for the end marker that the stream lacks. The exit code is no guide: it is 1 after an
// overflow from which opencode recovered.
func (p *opencodeParser) finish(how ending) {
	p.lines.flush()
	if p.answered && !p.ended && (how.exited || how.impatient || how.watchdog != nil) {
		p.end(nil)
	}
}

func (p *opencodeParser) handle(e opencodeEvent) {
	if p.overflows > maxOverflows {
		return
	}
	if p.owed != nil && e.Type != "step_finish" {
		return
	}
	switch part := e.Part; e.Type {
	case "step_start":
		p.answered = false
		p.proceed()
	case "text":
		if part.Synthetic { // It prompts itself to go on after a compaction.
			p.answered = false
			p.proceed()
		} else {
			p.result.Answer = part.Text
			p.say(part.Text)
		}
	case "tool_use":
		state := part.State
		p.emit(toolCall(part.CallID, part.Tool, state.Input))
		p.emit(Event{Kind: ToolResult, ID: part.CallID, Text: state.Output + state.Error, Failed: state.Status == "error" || state.Metadata.Exit != 0})
	case "step_finish":
		if p.step(e); p.owed != nil {
			p.retry(*p.owed)
		}
	case "retry":
		p.retry(e)
	case "error":
		data := e.Error.Data
		failure := p.classify(providerError{
			message: data.Message, status: data.StatusCode, code: e.Error.Name, resetAt: retryAfter(data.ResponseHeaders["retry-after"], p.now()),
		})
		p.answered = false
		if e.Error.Name != "ContextOverflowError" {
			p.end(failure)
		} else if p.overflows++; p.overflows > maxOverflows {
			p.abandon(failure)
		} else {
			p.result.Failure = failure // It will compact and try again.
		}
	}
}

func (p *opencodeParser) step(e opencodeEvent) {
	p.steps++
	tokens := e.Part.Tokens
	usage := spend.Usage{InputTokens: tokens.Input + tokens.Cache.Write, OutputTokens: tokens.Output + tokens.Reasoning, CacheReadTokens: tokens.Cache.Read}
	// It reports zero for a model whose prices it does not know.
	if p.prices != nil || e.Part.Cost <= 0 {
		usage = p.prices.priced(usage)
	} else {
		usage.CostUSD = e.Part.Cost
	}
	p.use(p.result.Usage.Plus(usage))
	// A compaction's summary ends the same way, and the next step may be slow to start.
	p.answered = e.Part.Reason == "stop"
	if p.answered {
		p.patience = 6 * lingerLimit
	}
}

func (p *opencodeParser) retry(e opencodeEvent) {
	due := time.UnixMilli(e.Next)
	failure := p.classify(providerError{message: e.Message})
	if failure.Class == spend.Crashed { // It retries only what may pass.
		failure.Class = spend.Transient
	}
	if failure.Class == spend.RateLimited && failure.ResetAt.Before(due) {
		failure.ResetAt = due
	}
	p.answered, p.patience = false, 0
	if failure.Class == spend.Fatal || e.Attempt > retries || due.After(p.now().Add(longestRetry)) {
		if p.abandon(failure); p.steps < e.Steps {
			p.owed, p.patience = &e, lingerLimit
		}
	}
}
