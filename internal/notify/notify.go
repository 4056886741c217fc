// Package notify tells a person, wherever they are, that a run has ended or needs them.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
)

const (
	patience = 20 * time.Second
	attempts = 3
)

type message struct {
	// Text is the field that Slack and its like show.
	Text string `json:"text"`
	record.Summary
	Diagnosis   string `json:"diagnosis"`
	PullRequest string `json:"pull_request,omitempty"`
}

// chat keeps a task or a finding from mentioning a channel or making a link.
var chat = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

// Send calls the webhook and runs the command, whichever are set.
func Send(ctx context.Context, to config.Notify, rec record.Record) error {
	text := fmt.Sprintf("dualring run %s is %s: %s\n%s\n%s", rec.RunID, rec.Status, rec.Title, finding.Clip(rec.Diagnosis, 1500), rec.PullRequest)
	body, err := json.Marshal(message{chat.Replace(strings.TrimSpace(text)), rec.Summary, rec.Diagnosis, rec.PullRequest})
	if err != nil {
		return err
	}
	return errors.Join(post(ctx, to.Webhook, body), command(ctx, to.Command, body, rec))
}

func post(ctx context.Context, address string, body []byte) error {
	if address == "" {
		return nil
	}
	for attempt := 1; ; attempt++ {
		mayPass, err := postOnce(ctx, address, body)
		if !mayPass || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Duration(attempt) * time.Second):
		}
	}
}

// postOnce also says whether it failed for a reason that may pass.
func postOnce(ctx context.Context, address string, body []byte) (mayPass bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("notify.webhook is not an address")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		// The address is the secret, and the outermost error repeats it.
		return true, fmt.Errorf("the webhook cannot be reached: %w", errors.Unwrap(err))
	}
	_ = response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return false, nil
	}
	return response.StatusCode >= http.StatusTooManyRequests, fmt.Errorf("the webhook answered %s", response.Status)
}

func command(ctx context.Context, script string, body []byte, rec record.Record) error {
	if script == "" {
		return nil
	}
	var output bytes.Buffer
	result, err := proc.Local{}.Run(ctx, proc.Spec{
		Argv: []string{"sh", "-c", script}, Stdin: bytes.NewReader(body), Stdout: &output, Stderr: &output, Timeout: patience,
		Env: append(secret.ForAgents(os.Environ()), "DUALRING_RUN="+rec.RunID, "DUALRING_STATUS="+rec.Status, "DUALRING_OUTCOME="+string(rec.Outcome), "DUALRING_BRANCH="+rec.Branch),
	})
	if err != nil || result.ExitCode == 0 {
		return err
	}
	return fmt.Errorf("the notify command failed: %s", cmp.Or(finding.Clip(strings.TrimSpace(output.String()), 500), fmt.Sprint("exit code ", result.ExitCode)))
}
