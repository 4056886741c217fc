package prompt

import (
	_ "embed"
	"fmt"
	"strings"
)

// JudgeSchema describes a judge's answer.
//
//go:embed judge.schema.json
var JudgeSchema []byte

// Judge asks for one answer to be marked against a rubric.
type Judge struct {
	Request                  string
	Items                    []string
	Answer, Transcript, Diff string
	// Complaint is what was wrong with the judge's last try.
	Complaint string
}

// Rubric numbers the items.
func (j Judge) Rubric() string {
	var text strings.Builder
	for i, item := range j.Items {
		fmt.Fprintf(&text, "%d. %s\n\n", i+1, item)
	}
	return text.String()
}

// Render returns the prompt.
func (j Judge) Render() (string, error) { return render("judge.md", j) }
