// Package modelserver is a scripted stand-in for the model providers' APIs, against which tests run the
// real agent CLIs and SDKs. It speaks Anthropic's, Gemini's and both of OpenAI's wire formats.
package modelserver

import "time"

// Turn is one request for the model's next step.
type Turn struct {
	Model string
	// Prompt is all the text that is not the model's or a tool's: instructions, the prompt, reminders.
	Prompt string
	// Results are the outputs of the tools called so far, so that their count is the step to play.
	Results []string
	Tools   []string
	// Key is the credential that came with the request.
	Key string
}

// Script decides the next step. It may be called from several goroutines.
type Script func(Turn) Step

// Steps plays the steps in order, one per tool result, and then repeats the last.
func Steps(steps ...Step) Script {
	return func(turn Turn) Step { return steps[min(len(turn.Results), len(steps)-1)] }
}

type action int

const (
	say action = iota
	answer
	read
	write
	edit
	shell
	fail
	stall
)

// Step is one reply, which the server puts in the terms of whichever agent asked.
// Paths may be relative to the agent's folder.
type Step struct {
	action          action
	path, old, text string
	status          int
	retryAfter      time.Duration
}

// Say ends the turn with text.
func Say(text string) Step { return Step{action: say, text: text} }

// Answer ends the turn with a JSON object, through the agent's tool for structured output if it has one.
func Answer(object string) Step { return Step{action: answer, text: object} }

// Read reads a file. Claude Code and opencode change only files that they have read.
func Read(path string) Step { return Step{action: read, path: path} }

// Write writes a whole file.
func Write(path, content string) Step { return Step{action: write, path: path, text: content} }

// Edit replaces text in a file. For Codex, old must be whole lines.
func Edit(path, old, replacement string) Step {
	return Step{action: edit, path: path, old: old, text: replacement}
}

// Shell runs a command.
func Shell(command string) Step { return Step{action: shell, text: command} }

// Fail answers with an HTTP error in the provider's style. A zero retryAfter sends no such header.
func Fail(status int, message string, retryAfter time.Duration) Step {
	return Step{action: fail, status: status, text: message, retryAfter: retryAfter}
}

// Stall starts a reply and never continues it.
func Stall() Step { return Step{action: stall} }

// What each reply says that it used.
const (
	// InputTokens excludes cache reads.
	InputTokens     = 400
	CacheReadTokens = 600
	// OutputTokens includes reasoning.
	OutputTokens    = 50
	reasoningTokens = 10
)
