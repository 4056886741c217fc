package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/spend"
)

// launchCommand has nothing to add: a command gets its arguments as written, and the prompt on standard input.
func launchCommand(*launch) error { return nil }

// answerKeys names, for each phase, the field that makes a JSON object that phase's answer.
var answerKeys = map[string]string{
	"red": "tests", "green": "blocked", "refactor": "blocked", "review": "verdict", "escalation": "verdict", "judge": "items",
	"permit": "reason", "revise": "reason",
}

// commandParser takes all of standard output as the answer.
type commandParser struct {
	*transcript
	output proc.Tail
	// unsaid is a line that has not ended. Secrets are redacted by the line.
	unsaid []byte
}

func parseCommand(t *transcript) parser {
	t.patience = lingerLimit
	return &commandParser{transcript: t, output: proc.Tail{Limit: maxAnswer + 1 + len(t.prompt)}}
}

func (p *commandParser) take(output []byte) {
	_, _ = p.output.Write(output)
	p.unsaid = append(p.unsaid, output...)
	end := bytes.LastIndexByte(output, '\n')
	if end >= 0 {
		end += len(p.unsaid) - len(output)
	} else if len(p.unsaid) > maxAnswer {
		end = len(p.unsaid) - 1
	}
	if end >= 0 {
		p.say(strings.TrimSuffix(string(p.unsaid[:end+1]), "\n"))
		p.unsaid = append(p.unsaid[:0], p.unsaid[end+1:]...)
	}
}

// answer is the output without any echo of the prompt, whose examples would pass for answers.
func (p *commandParser) answer() string {
	if _, hasExample := LastJSON(p.prompt); hasExample || strings.Contains(p.prompt, "\n#") {
		return strings.ReplaceAll(p.output.String(), strings.TrimSpace(p.prompt), "")
	}
	return p.output.String()
}

// complete reports whether the output ends with this phase's answer.
func (p *commandParser) complete() bool {
	object, after := lastObject(p.answer())
	fields, _ := decode[map[string]json.RawMessage](object)
	_, isAnswer := fields[answerKeys[p.Phase]]
	return isAnswer && strings.Trim(after, "` \t\r\n") == ""
}

func (p *commandParser) finish(how ending) {
	p.say(string(p.unsaid))
	p.result.Answer = p.answer()
	p.use(p.reportedUsage())
	switch {
	case how.exited && how.code != 0:
		p.end(p.exitFailure(how))
	case how.exited, how.impatient, how.watchdog != nil && p.complete():
		p.end(nil)
	}
}

func (p *commandParser) reportedUsage() spend.Usage {
	object, _ := LastJSON(p.result.Answer)
	var answer struct {
		Usage *struct {
			Input  float64  `json:"input_tokens"`
			Output float64  `json:"output_tokens"`
			Cost   *float64 `json:"cost_usd"`
		} `json:"usage"`
	}
	malformed := json.Unmarshal(object, &answer) != nil
	reported := answer.Usage
	if reported == nil {
		return spend.Usage{CostUnknown: true}
	}
	// No report may wind a budget back, by being negative or by overflowing it.
	const most = 1e15
	usage := spend.Usage{InputTokens: int64(min(max(reported.Input, 0), most)), OutputTokens: int64(min(max(reported.Output, 0), most))}
	if malformed || reported.Cost == nil || *reported.Cost < 0 {
		return p.prices.priced(usage)
	}
	usage.CostUSD = min(*reported.Cost, most)
	return usage
}

// exitFailure is a failed attempt, unless the program's last line names a limit and when it resets.
func (p *commandParser) exitFailure(how ending) *spend.Failure {
	printed := lastBytes(strings.TrimSpace(p.result.Answer), maxMessage)
	for _, text := range []string{how.stderr, printed} {
		if failure := p.classify(providerError{message: text[strings.LastIndexByte(text, '\n')+1:]}); !failure.ResetAt.IsZero() {
			return failure
		}
	}
	return &spend.Failure{Class: spend.Crashed, Message: exitMessage(fmt.Sprintf("exited with status %d", how.code), cmp.Or(how.stderr, printed))}
}
