package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/secret"
)

// The files in a call's archive, all with secrets redacted.
const (
	promptFile = "prompt.md"
	// factsFile is what a parser must know besides the output.
	factsFile  = "call.json"
	spoolFile  = "output"
	eventsFile = "events.jsonl"
	// hooksFile exists once a hook has been heard from.
	hooksFile = "hooks-live"
	// resultFile exists once Call has seen the agent finish.
	resultFile = "result.json"
)

// maxAnswer is the most of an answer that is kept, in bytes.
const maxAnswer = 2 << 20

const (
	maxEventText = 32 << 10
	// maxEvents is the size at which the events file takes nothing more but usage.
	maxEvents = 64 << 20
)

// archive writes down one call as it happens.
type archive struct {
	dir      string
	redactor *secret.Redactor
	onEvent  func(Event)
	events   *os.File
	size     int
	err      error
}

// openArchive starts the record of a call, in place of any earlier one.
func openArchive(req Request, redactor *secret.Redactor) (*archive, error) {
	if req.Archive == "" {
		return nil, errors.New("the call has no archive folder")
	}
	a := &archive{dir: req.Archive, redactor: redactor, onEvent: req.OnEvent}
	err := errors.Join(os.MkdirAll(a.dir, 0o700), os.RemoveAll(a.path(resultFile)), os.RemoveAll(a.path(hooksFile)))
	if err == nil {
		err = os.WriteFile(a.path(promptFile), []byte(redactor.String(req.Prompt)), 0o600)
	}
	if err == nil {
		a.events, err = os.OpenFile(a.path(eventsFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return a, err
}

func (a *archive) path(name string) string { return filepath.Join(a.dir, name) }

func (a *archive) emit(event Event) {
	if a.size >= maxEvents && event.Kind != UsageSoFar {
		return
	}
	event.Text = Shorten(a.redactor.String(event.Text), maxEventText)
	for i, path := range event.Paths {
		event.Paths[i] = a.redactor.String(path)
	}
	before := a.size
	a.write(event)
	if before < maxEvents && a.size >= maxEvents {
		a.write(Event{Kind: Text, Text: fmt.Sprintf("[events after the first %d MB are left out]", maxEvents>>20)})
	}
}

func (a *archive) write(event Event) {
	line, err := json.Marshal(event)
	if err == nil {
		_, err = a.events.Write(append(line, '\n'))
	}
	a.size += len(line)
	if a.err == nil {
		a.err = err
	}
	if a.onEvent != nil {
		a.onEvent(event)
	}
}

// Shorten keeps both ends of a long text.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", strings.ToValidUTF8(text[:limit/2], ""), len(text)-limit, lastBytes(text, limit/2))
}

// close redacts the result, and keeps it unless the call was interrupted.
func (a *archive) close(result Result, interrupted error) (Result, error) {
	result.Answer = boundAnswer(a.redactor.String(result.Answer))
	if result.Failure != nil {
		result.Failure.Message = a.redactor.String(result.Failure.Message)
	}
	result.HooksLive = disk.Exists(a.path(hooksFile))
	err := errors.Join(a.err, a.events.Close())
	if interrupted != nil {
		return Result{Usage: result.Usage}, errors.Join(interrupted, err)
	}
	data, encodeErr := json.Marshal(result)
	if encodeErr != nil {
		return result, encodeErr
	}
	return result, errors.Join(err, renameio.WriteFile(a.path(resultFile), data, 0o600, renameio.WithTempDir(a.dir)))
}

func boundAnswer(answer string) string {
	const note = "[the start of this answer is left out]\n"
	if len(answer) <= maxAnswer {
		return answer
	}
	return note + lastBytes(answer, maxAnswer-len(note))
}
