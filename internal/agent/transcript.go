package agent

import (
	"fmt"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/spend"
)

// lingerLimit is how long a program that has given its result may stay silent before it is stopped.
const lingerLimit = 5 * time.Second

// facts are what a parser must know besides the output. They are archived for Recover.
type facts struct {
	Phase string `json:"phase"`
	// Metered is set when the credential is known to be billed per token.
	Metered bool `json:"metered"`
}

// transcript is what a program's output has said so far.
type transcript struct {
	facts
	prompt    string
	prices    *Prices
	loginCure string
	now       func() time.Time
	emit      func(Event)

	// journal, if the parser sets it, reads the file in which the CLI notes what each request used.
	journal parser

	result Result
	// ended is set once the output has said how the turn ended, whatever the process does next.
	ended bool
	// patience, if set, is how much silence it takes to stop the program and settle for the result so far.
	patience time.Duration
}

// parser turns a program's output into a transcript.
type parser interface {
	take(output []byte)
	// finish is called once, when there is no more output.
	finish(how ending)
}

// ending is how a program's process ended.
type ending struct {
	// exited is set if it ended without being stopped by us.
	exited bool
	code   int
	stderr string
	// impatient is set if we stopped it for outstaying the transcript's patience.
	impatient bool
	// watchdog is set if a limit on time or silence stopped it.
	watchdog *spend.Failure
}

func (t *transcript) say(text string) {
	if strings.TrimSpace(text) != "" {
		t.emit(Event{Kind: Text, Text: text})
	}
}

func (t *transcript) use(total spend.Usage) {
	if total != t.result.Usage {
		t.result.Usage = total
		t.emit(Event{Kind: UsageSoFar, Usage: total})
	}
}

// end records the turn's own last word. A nil failure is success.
func (t *transcript) end(failure *spend.Failure) {
	t.result.Failure, t.ended, t.patience = failure, true, lingerLimit
}

// abandon ends the turn at once, for a CLI that would wait or loop for longer than it should.
func (t *transcript) abandon(failure *spend.Failure) {
	t.end(failure)
	t.patience = time.Nanosecond
}

// proceed notes that the agent is working, after what may have looked like the end.
func (t *transcript) proceed() { t.result.Failure, t.ended, t.patience = nil, false, 0 }

func (t *transcript) classify(e providerError) *spend.Failure {
	return classify(e, t.now(), t.loginCure)
}

// conclude gives the result of a program that is gone.
func (t *transcript) conclude(p parser, how ending) Result {
	p.finish(how)
	switch {
	case t.ended || t.result.Failure != nil:
	case how.watchdog != nil:
		t.result.Failure = how.watchdog
	default:
		t.result.Failure = t.classify(providerError{message: how.stderr})
		t.result.Failure.Message = exitMessage(fmt.Sprintf("exited with status %d and no result", how.code), t.result.Failure.Message)
	}
	// What an unfinished turn spent on its last request was never reported.
	if !t.ended && (t.result.Usage.Tokens() > 0 || !how.exited) {
		t.result.Usage.CostUnknown = true
	}
	return t.result
}

func exitMessage(what, lastWords string) string {
	return strings.TrimSuffix("the agent "+what+": "+lastWords, ": ")
}
