package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

func (a *app) survey(ctx context.Context, repo *workspace.Repo, settings config.Settings) (survey gates.Survey, err error) {
	err = a.atHead(ctx, repo, settings, func(s *site.Site) error {
		survey, err = s.Gates.Survey(ctx)
		return err
	})
	return survey, err
}

// obstacles says why the gates could not turn green.
func obstacles(survey gates.Survey) error {
	var all []error
	if survey.Hopeless != "" {
		all = append(all, errors.New(survey.Hopeless))
	}
	for _, gate := range survey.Gates {
		if gate.Required && gate.Outlook == lang.Gap {
			all = append(all, fmt.Errorf("%s is required and cannot run: %s%s", gateTitle(gate), gate.Note, finding.SkipHint(gate.Gate)))
		}
	}
	return errors.Join(all...)
}

func gateTitle(gate lang.Prospect) string {
	if gate.Project == "." {
		return gate.Gate
	}
	return gate.Gate + " in " + gate.Project
}

func showSurvey(w io.Writer, survey gates.Survey) {
	if len(survey.Gates) == 0 {
		return
	}
	view.Printf(w, "\nGates, at the last commit\n")
	width := 0
	for _, gate := range survey.Gates {
		width = max(width, len(gateTitle(gate)))
	}
	words := map[lang.Outlook]string{lang.WillRun: "will run", lang.Gap: "gap", lang.Idle: "idle"}
	for _, gate := range survey.Gates {
		line := fmt.Sprintf("  %-8s %-*s  %s", words[gate.Outlook], width, gateTitle(gate), view.OneLine(gate.Note, 300))
		view.Printf(w, "%s\n", strings.TrimRight(line, " "))
	}
	if commands := installCommands(survey); len(commands) > 0 {
		view.Printf(w, "\nTo install what is missing\n  %s\n", strings.Join(commands, "\n  "))
	}
}

func installCommands(survey gates.Survey) []string {
	commands := []string{}
	for _, gate := range survey.Gates {
		if gate.Install != "" && !slices.Contains(commands, gate.Install) {
			commands = append(commands, gate.Install)
		}
	}
	return commands
}

func (a *app) atHead(ctx context.Context, repo *workspace.Repo, settings config.Settings, use func(*site.Site) error) error {
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	return a.withSite(ctx, record.Spec{Repo: repo.Root, Subdir: repo.Subdir, Base: head.ID, Settings: settings}, use)
}
