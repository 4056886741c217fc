// Package review reads what reviewers answer, and cuts a diff into parts that fit their prompts.
package review

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
)

// Schema describes an answer, for agents that can enforce it.
//
//go:embed schema.json
var Schema []byte

// Parse reads a reviewer's JSON object, and bounds its size. Whether a pass is earned is for the loop to say.
func Parse(object []byte, rated []string) (loop.Review, error) {
	var answer loop.Review
	if err := json.Unmarshal(object, &answer); err != nil {
		return loop.Review{}, fmt.Errorf("the JSON does not have the form that was asked for: %w", err)
	}
	review := loop.Review{Verdict: word(answer.Verdict), ReopenRed: answer.ReopenRed}
	if !slices.Contains(loop.Verdicts, review.Verdict) {
		return loop.Review{}, fmt.Errorf("the verdict is %.40q, and must be one of %v", answer.Verdict, loop.Verdicts)
	}
	var problems []error
	review.Criteria, problems = ratings(answer.Criteria, rated)
	for i, f := range answer.Findings {
		f.Gate, f.Severity, f.Test = "review", word(f.Severity), ""
		if f.Severity != finding.Blocker && f.Severity != finding.Warning {
			problems = append(problems, fmt.Errorf("finding %d has the severity %.40q, which must be blocker or warning", i+1, f.Severity))
		}
		answer.Findings[i] = f
	}
	if len(problems) > 0 {
		return loop.Review{}, errors.Join(problems[:min(len(problems), 5)]...)
	}
	review.Findings = finding.Capped(slices.Concat(finding.Blockers(answer.Findings), finding.Warnings(answer.Findings)), 2*loop.MaxFindings)
	return review, nil
}

// ratings keeps one rating for each id that was asked about: the worst, if there are several.
func ratings(given []loop.Rating, rated []string) (kept []loop.Rating, problems []error) {
	for _, rating := range given {
		rating = loop.Rating{ID: blueprint.NormalID(rating.ID), Status: word(rating.Status), Evidence: finding.Clip(strings.TrimSpace(rating.Evidence), 240)}
		switch {
		case !slices.Contains(rated, rating.ID):
		case !slices.Contains(loop.Standings, rating.Status):
			problems = append(problems, fmt.Errorf("%s has the status %.40q, which must be one of %v", rating.ID, rating.Status, loop.Standings))
		default:
			kept = loop.WithRating(kept, rating)
		}
	}
	return kept, problems
}

var dashes = strings.NewReplacer("_", "-", " ", "-")

func word[T ~string](written T) T {
	return T(dashes.Replace(strings.ToLower(strings.TrimSpace(string(written)))))
}
