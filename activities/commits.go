package activities

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/tree"
	"github.com/dualring/dualring/internal/workspace"
)

// finished is the commits of a tree that passed: dualring's formatting if there is any, and then the coder's work.
func (s *session) finished(ctx context.Context, in DeliverInput) ([]workspace.NewCommit, error) {
	if in.Trees.Passed == in.Trees.Base && in.Trees.Shipped == "" {
		return nil, nil // the review of a whole plan asked for no change
	}
	baseline, err := s.run.Judgment(record.BaselineKey)
	if err != nil {
		return nil, err
	}
	subjects, parent := workspace.Subjects(baseline.Project.Subjects), cmp.Or(in.Trees.Shipped, in.Trees.Base)
	styled, err := s.site.Gates.StyleTree(ctx, parent, in.Trees.Passed)
	if err != nil {
		return nil, err
	}
	var commits []workspace.NewCommit
	if styled != parent && styled != in.Trees.Passed {
		commits = append(commits, s.commit(styled, subjects.Imitate("style", "Format the files that the next commit changes")))
	}
	message := in.Message
	if message == "" {
		files, err := s.changed(ctx, parent, in.Trees.Passed)
		if err != nil {
			return nil, err
		}
		if message, err = s.ownMessage(in, subjects, files); err != nil {
			return nil, err
		}
	}
	return append(commits, s.commit(in.Trees.Passed, message)), nil
}

var commitTypes = map[blueprint.Kind]string{
	blueprint.Feature: "feat", blueprint.Fix: "fix", blueprint.Refactor: "refactor",
	blueprint.Upgrade: "build", blueprint.Docs: "docs", blueprint.Tests: "test",
}

// ownMessage stands in for a message that the coder did not give.
func (s *session) ownMessage(in DeliverInput, subjects workspace.Subjects, files []string) (string, error) {
	parsed, _, err := s.goal(in.Goal)
	if err != nil {
		return "", err
	}
	if in.Refactor {
		parsed.Kind = blueprint.Refactor
	}
	kind, request := commitTypes[parsed.Kind], cmp.Or(parsed.Subject(), s.run.Spec.Title())
	var body string
	for _, item := range parsed.Criteria {
		body += "- " + item.Text + "\n"
	}
	switch role := s.run.Spec.Role(); {
	case in.Trees.Shipped != "" && len(in.Guidance) > 0:
		request, body, _ = strings.Cut(in.Guidance[len(in.Guidance)-1], "\n")
	case in.Trees.Shipped != "":
		request = "Follow blueprint " + in.Goal.Version
	case role == loop.PartWhole:
		kind, request = "fix", "Meet the review of the whole plan"
	case role != "":
		request = s.run.Spec.Title()
	case in.FromTask:
		request, body, _ = strings.Cut(s.run.Spec.Task, "\n")
		request = strings.TrimLeft(request, "# ")
	}
	subject := subjects.Imitate(kind, request)
	if utf8.RuneCountInString(subject) > maxSubject {
		// Half of a sentence says less than the names of the files.
		subject, body = subjects.Imitate(kind, "Change "+nameFiles(files)), request+"\n\n"+strings.TrimSpace(body)
	}
	return cmp.Or(workspace.CleanMessage(subject+"\n\n"+body), subject), nil
}

const maxSubject = 72

func nameFiles(files []string) string {
	var names []string
	for _, file := range files {
		names = append(names, path.Base(file))
	}
	if named := strings.Join(names, ", "); named != "" && len(named) <= 50 {
		return named
	}
	return plural.Count(len(files), "file")
}

func (s *session) unfinished(in DeliverInput) []workspace.NewCommit {
	best, unjudged := in.Trees.Unfinished()
	subject := "wip: " + oneLine(s.run.Spec.Title())
	if utf8.RuneCountInString(subject) > maxSubject {
		subject = "wip: the unfinished work of " + s.run.Spec.ID
	}
	commits := []workspace.NewCommit{s.commit(best, subject+"\n\nThis work did not converge. "+finding.Unmarked(in.Stop.Diagnosis))}
	if unjudged != "" {
		commits = append(commits, s.commit(unjudged, "wip: edits that no gate has judged"))
	}
	return commits
}

func (s *session) commit(id tree.ID, message string) workspace.NewCommit {
	message = strings.TrimSpace(message) + "\n\n" + workspace.RunTrailer + s.run.Spec.ID
	if part := s.run.Spec.Part; part != nil && part.Number > 0 {
		message += fmt.Sprintf("\nDualring-Task: %d", part.Number)
	}
	return workspace.NewCommit{Tree: id, Message: s.site.Redactor.String(strings.ReplaceAll(message, "\x00", ""))}
}
