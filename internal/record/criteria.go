package record

import (
	"slices"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
)

// Criterion is a use case or acceptance criterion, with the evidence for it on the record's tree.
type Criterion struct {
	blueprint.Item
	Tests []string `json:"tests"`
	// TestsPassed is nil where no test is mapped or none ran.
	TestsPassed *bool `json:"tests_passed,omitempty"`
	// Status is the reviewer's rating, or "not-reviewed".
	Status   loop.Standing `json:"status"`
	Evidence string        `json:"evidence"`
}

// rates reports whether a verdict is the one whose ratings count: the primary reviewer's, on a green tree.
func rates(ruling *loop.Ruling) bool {
	return ruling != nil && (ruling.Purpose == loop.PurposeReview || ruling.Purpose == loop.PurposeReconcile)
}

func (r *Run) criteria(s *loop.State, judgment Judgment, ratings []loop.Rating) ([]Criterion, error) {
	criteria := []Criterion{}
	if s.Contract.Hash == "" {
		return criteria, nil
	}
	frozen, _, err := r.Frozen(s.Contract.Hash, s.Mapping)
	if err != nil {
		return criteria, err
	}
	for _, item := range slices.Concat(frozen.UseCases, frozen.Criteria) {
		criterion := Criterion{Item: item, Tests: orEmpty(frozen.Tests[item.ID]), Status: "not-reviewed"}
		if passed, ran := judgment.Criteria[item.ID]; ran {
			criterion.TestsPassed = &passed
		}
		if i := slices.IndexFunc(ratings, func(rating loop.Rating) bool { return rating.ID == item.ID }); i >= 0 {
			criterion.Status, criterion.Evidence = ratings[i].Status, ratings[i].Evidence
		}
		criteria = append(criteria, criterion)
	}
	return criteria, nil
}

// Progress follows a run's criteria and gates. Unlike a Record, it costs no more at the last step than at the first.
type Progress struct {
	Run      *Run
	Criteria []Criterion
	Gates    []finding.GateResult

	offset int64
	review loop.Note
}

// Update brings it to the given state, from what has been added to the journal since.
func (p *Progress) Update(s *loop.State) error {
	entries, offset, err := p.Run.JournalFrom(p.offset)
	if err != nil {
		return err
	}
	p.offset = offset
	for _, entry := range entries {
		for _, note := range entry.Notes {
			if rates(note.Verdict) {
				p.review = note
			}
		}
	}
	shown := ShownTree(s)
	var ratings []loop.Rating
	if p.review.Verdict != nil && p.review.Tree == shown {
		ratings = p.review.Verdict.Criteria
	}
	judgment, err := p.Run.Judgment(shown)
	if err != nil {
		return err
	}
	p.Gates = judgment.Gates
	p.Criteria, err = p.Run.criteria(s, judgment, ratings)
	return err
}
