package trial

import (
	"fmt"
	"os"
	"strings"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/prompt"
)

// How much of each part of a trial a judge is shown.
const (
	shownAnswer     = 200 << 10
	shownDiff       = 100 << 10
	shownTranscript = 60 << 10
	shownOutput     = 2 << 10
)

// Blinded is all that a judge learns of a trial: not its arm, its subject, its title or the skill.
func Blinded(suite *eval.Suite, t eval.Trial, facts *eval.Facts) prompt.Judge {
	c := &suite.Cases[t.Case]
	blind := func(text string, limit int) string {
		for _, skill := range c.Skills {
			text = strings.ReplaceAll(text, skill.Text, "")
		}
		return agent.Shorten(text, limit)
	}
	var transcript strings.Builder
	for _, event := range facts.Events {
		fmt.Fprintln(&transcript, event.Action+":", strings.TrimSpace(strings.Join(event.Paths, " ")+" "+event.Command))
		if event.Failed {
			fmt.Fprintln(&transcript, "(it failed)")
		}
		if event.Output != "" {
			fmt.Fprintln(&transcript, blind(event.Output, shownOutput))
		}
	}
	return prompt.Judge{
		Request: suite.Request(t), Items: c.Items(),
		Answer: blind(facts.Answer, shownAnswer), Transcript: blind(transcript.String(), shownTranscript), Diff: blind(facts.Diff, shownDiff),
	}
}

// JudgeRequest gives a judge's call, in an empty folder. Its step is its place in the shuffled order.
func (c *Copy) JudgeRequest(judge eval.Subject, step int, question prompt.Judge) (agent.Request, error) {
	if err := os.MkdirAll(c.dir(), 0o700); err != nil {
		return agent.Request{}, err
	}
	room, err := c.room(false)
	if err != nil {
		return agent.Request{}, err
	}
	request := c.request(room, judge, step)
	request.Role = "judge"
	request.Phase = "judge"
	request.ReadOnly = true
	request.Clean = true
	request.Schema = prompt.JudgeSchema
	request.Prompt, err = question.Render()
	return request, err
}
