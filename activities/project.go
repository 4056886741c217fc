package activities

import (
	"context"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/prompt"
)

// describeProject gathers what every prompt of a run says of the repository.
func (s *session) describeProject(ctx context.Context, baseline gates.Baseline) prompt.Project {
	project := prompt.Project{Languages: baseline.Languages, Unnamed: baseline.Unnamed}
	for _, command := range firstNames(baseline.Commands, 20) {
		project.Commands = append(project.Commands, s.clip(command))
	}
	// A history that cannot be read only leaves the convention unknown.
	subjects, _ := s.site.Workspace.Subjects(ctx)
	for _, subject := range subjects {
		project.Subjects = append(project.Subjects, finding.Clip(s.clip(subject), 200))
	}
	return project
}
