package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/stats"
)

// Agreement is how two judges marked one arm's items, where a mark is a violation.
type Agreement struct {
	Arm string `json:"arm"`
	stats.Agreement
	Observed float64  `json:"agreement"`
	Kappa    *float64 `json:"kappa"`
}

// marks is a judge's, or nil if there are none.
func (s scorer) marks(t Trial, judge int) []Mark {
	if verdict := s.Verdicts[Judging{t, judge}]; verdict != nil && s.Facts[t] != nil && s.Facts[t].Error == "" {
		return verdict.Marks
	}
	return nil
}

func (s scorer) judging() {
	if len(s.Judges) == 0 {
		return
	}
	s.note("The judge saw one answer at a time, shuffled, with no label and no skill. An answer's wording can still reveal its arm.")
	if slices.ContainsFunc(s.Subjects, func(subject Subject) bool { return !subject.Scripted && subject.Family == s.Judges[0].Family }) {
		s.note("The judge is of the same model family as an agent that it scored, and may favour it: name another with --judge.")
	}
	counts := map[Arm]*stats.Agreement{Red: {}, Green: {}, Skilled: {}, "all": {}}
	unquoted := 0
	for _, trial := range s.Trials() {
		second := s.marks(trial, 1)
		for i, mark := range s.marks(trial, 0) {
			unquoted += count(mark.Unquoted)
			if second != nil && counts[trial.Arm] != nil {
				counts[trial.Arm].Add(mark.violated(), second[i].violated())
				counts["all"].Add(mark.violated(), second[i].violated())
			}
		}
	}
	if unquoted > 0 {
		s.note("%d of the judge's quotations are not in the answers that they are about.", unquoted)
	}
	for _, arm := range []Arm{Red, Green, "all"} {
		if c := *counts[arm]; c.Total() > 0 {
			s.report.Agreement = append(s.report.Agreement, Agreement{string(arm), c, float64(c.Both+c.Neither) / float64(c.Total()), c.Kappa()})
		}
	}
}

// Mark is a judge's verdict on one item.
type Mark struct {
	N      int    `json:"n"`
	Status string `json:"status"`
	Quote  string `json:"quote"`
	// Unquoted is set when the quotation is not in what the judge was shown.
	Unquoted bool `json:"unquoted,omitempty"`
}

// violated reports whether the item was not met.
func (m Mark) violated() bool { return m.Status == "violated" }

// Verdict is one judge's marks for one trial, in the items' order.
type Verdict struct {
	Marks []Mark      `json:"marks,omitempty"`
	Error string      `json:"error,omitempty"`
	Usage spend.Usage `json:"usage"`
}

// ParseMarks reads a judge's JSON, which must mark each of the items once.
func ParseMarks(object []byte, items int, shown string) ([]Mark, error) {
	var answer struct{ Items []Mark }
	if err := json.Unmarshal(object, &answer); err != nil || len(answer.Items) == 0 {
		return nil, errors.New(`the answer must end with a JSON object whose "items" each have a number "n", a "status" and a "quote"`)
	}
	marks := answer.Items
	slices.SortStableFunc(marks, func(a, b Mark) int { return a.N - b.N })
	shown = squeeze(shown)
	for i := range marks {
		mark := &marks[i]
		mark.Status = strings.ToLower(strings.TrimSpace(mark.Status))
		mark.Unquoted = mark.Quote != "" && !strings.Contains(shown, squeeze(mark.Quote))
		switch {
		case mark.N != i+1 || len(marks) != items:
			return nil, fmt.Errorf("there must be exactly one entry for each item from 1 to %d", items)
		case mark.Status != "satisfied" && !mark.violated():
			return nil, fmt.Errorf(`the status of item %d must be "satisfied" or "violated"`, mark.N)
		}
	}
	return marks, nil
}

var emphasis = strings.NewReplacer("*", "", "`", "", "’", "'", "“", `"`, "”", `"`)

// squeeze drops what differs between a text and an honest quotation of it: wrapping, case and emphasis.
func squeeze(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(emphasis.Replace(text)), " "))
}
