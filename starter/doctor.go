package starter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

// health is how one part of the set-up fares.
type health string

const (
	healthy health = "ok"
	notable health = "note"
	// unhealthy parts keep a run from starting.
	unhealthy health = "problem"
)

type checkup struct {
	Name   string `json:"name"`
	Status health `json:"status"`
	Detail string `json:"detail"`
}

type doctorReport struct {
	// Ready says whether a run could start here. Outside a repository it speaks of the machine alone.
	Ready  bool          `json:"ready"`
	Checks []checkup     `json:"checks"`
	Agents []agentReport `json:"agents"`
	Roles  *config.Roles `json:"roles"`
	gates.Survey
}

// note records a finding, or the error in its place. It reports whether there was no error.
func (r *doctorReport) note(name string, status health, detail string, err error) bool {
	if err != nil {
		status, detail, r.Ready = unhealthy, err.Error(), false
	}
	r.Checks = append(r.Checks, checkup{name, status, redact(detail)})
	return err == nil
}

func (a *app) doctorCommand() *cobra.Command {
	var explicit string
	var live bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what works here and what is missing", Args: cobra.NoArgs,
		Long: `Doctor looks at git, the state directory, the engine, the sandbox, the agents and this repository's
gates. It runs no test, and without --live spends nothing. It exits with 0 if a run could start, and else 1.`,
		Example: "  dualring doctor\n  dualring doctor --live --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := a.doctor(cmd.Context(), explicit, live)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if err := a.print(report, func(w io.Writer) { showDoctor(w, report) }); err != nil || report.Ready {
				return err
			}
			return exitFailed
		},
	}
	cmd.Flags().StringVar(&explicit, "config", "", "a settings file that wins over the user's and the repository's")
	cmd.Flags().BoolVar(&live, "live", false, "make one tiny real call to each agent, which costs a little")
	return cmd
}

func (a *app) doctor(ctx context.Context, explicit string, live bool) doctorReport {
	r := doctorReport{Ready: true, Agents: []agentReport{}, Survey: gates.Survey{Projects: []gates.Project{}, Gates: []lang.Prospect{}}}
	version, err := gitVersion(ctx)
	usable := r.note("git", healthy, version, err)
	usable = r.note("state", healthy, a.store.Home, a.tryStateDirectory()) && usable
	engine, err := a.describeEngine(ctx)
	r.note("engine", healthy, engine, err)

	source := settingsSource{explicit: explicit, commit: "HEAD"}
	if source.repo, err = workspace.Discover(ctx, a.repo); err == nil {
		r.note("repository", healthy, source.repo.Root, nil)
	} else if _, missing := os.Stat(a.repo); missing != nil {
		r.note("repository", unhealthy, "", err)
	} else {
		r.note("repository", notable, "no gates were looked at: "+err.Error(), nil)
	}
	settings, notice, err := source.load(ctx)
	if !r.note("settings", map[bool]health{true: healthy, false: notable}[notice == ""], cmp.Or(notice, "they load"), err) {
		return r
	}
	if err := requireSandbox(settings); err != nil {
		usable = r.note("sandbox", unhealthy, "", err)
	}
	r.inspectAgents(ctx, settings)
	if !usable {
		return r
	}
	if err := a.inScratchRepository(ctx, settings, func(s *site.Site, origin string) { a.tryOut(ctx, &r, s, origin, settings, live) }); err != nil {
		r.note("workspace", unhealthy, "", err)
	}
	if source.repo != nil {
		a.surveyGates(ctx, &r, source.repo, settings)
	}
	return r
}

func gitVersion(ctx context.Context) (string, error) {
	const cure = "install git 2.38 or later"
	var out bytes.Buffer
	if _, err := (proc.Local{}).Run(ctx, proc.Spec{Argv: []string{"git", "version"}, Stdout: &out}); err != nil {
		return "", fmt.Errorf("%w; %s", err, cure)
	}
	said := strings.TrimSpace(out.String())
	var major, minor int
	if _, err := fmt.Sscanf(said, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 38 {
		return "", fmt.Errorf("found %q; %s", said, cure)
	}
	return strings.TrimPrefix(said, "git version "), nil
}

func (a *app) tryStateDirectory() error {
	probe := filepath.Join(a.store.Home, "probe-"+uuid.NewString())
	if err := record.MakeDir(probe); err != nil {
		return err
	}
	return os.Remove(probe)
}

func (a *app) describeEngine(ctx context.Context) (string, error) {
	address, err := cluster.Outside()
	if err != nil {
		return "", err
	}
	if address != "" {
		connection, err := cluster.Connect(ctx, a.engine(), zap.NewNop(), func(error) {})
		if err != nil {
			return "", err
		}
		defer connection.Close()
		return fmt.Sprintf("the cluster at %s answers, with the namespace %s", address, connection.Namespace), nil
	}
	endpoint, running, err := a.engine().Status()
	if running {
		return "embedded, running at " + endpoint.Address, err
	}
	return "embedded; it starts when a run needs it", err
}

// inScratchRepository opens a site on an empty repository, so that trials show an agent none of the user's code.
func (a *app) inScratchRepository(ctx context.Context, settings config.Settings, use func(s *site.Site, origin string)) error {
	dir, err := os.MkdirTemp(a.store.Home, "doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = record.RemoveTree(dir) }()
	if err := commitAll(ctx, dir, "Start"); err != nil {
		return err
	}
	repo, err := workspace.Discover(ctx, dir)
	if err != nil {
		return err
	}
	settings.Copy = nil
	return a.atHead(ctx, repo, settings, func(s *site.Site) error {
		if err := s.Workspace.EnsureAgentDir(ctx); err != nil {
			return err
		}
		use(s, repo.Root)
		return nil
	})
}

func (a *app) atHead(ctx context.Context, repo *workspace.Repo, settings config.Settings, use func(*site.Site) error) error {
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	return a.withSite(ctx, record.Spec{Repo: repo.Root, Subdir: repo.Subdir, Base: head.ID, Settings: settings}, use)
}

func (a *app) tryOut(ctx context.Context, r *doctorReport, s *site.Site, origin string, settings config.Settings, live bool) {
	if !settings.Sandbox.Enabled {
		r.note("sandbox", notable, "off: agents and gates can read and write all that you can", nil)
	} else if !r.note("sandbox", healthy, "tried: a child wrote its workspace, but could not write the checkout or read dualring's state",
		trySandbox(ctx, s, origin)) {
		return
	}
	if live {
		a.callAgents(ctx, r, s, settings)
	}
}

// trySandbox has a confined shell make three attempts on scratch files, of which only the first may succeed.
func trySandbox(ctx context.Context, s *site.Site, origin string) error {
	room, err := s.Room("doctor", s.Workspace.AgentDir(), true)
	if err != nil {
		return err
	}
	state := filepath.Join(filepath.Dir(room.Temp), "state-file")
	if err := os.WriteFile(state, []byte("state\n"), 0o600); err != nil {
		return err
	}
	const script = `(: >probe) && echo workspace; (: >"$1/probe") && echo checkout; (read -r line <"$2") && echo state`
	var allowed bytes.Buffer
	_, err = s.Proc().Run(ctx, proc.Spec{
		Argv: []string{"/bin/sh", "-c", script, "sh", origin, state}, Dir: s.Workspace.AgentDir(), Env: room.Env, Sandbox: room.Sandbox, Stdout: &allowed,
	})
	if got := strings.Fields(allowed.String()); err == nil && strings.Join(got, " ") != "workspace" {
		err = fmt.Errorf("a confined child should reach its workspace alone, and reached %q; check sandbox.read and sandbox.write in %s", got, config.UserFile())
	}
	return err
}

func (a *app) survey(ctx context.Context, repo *workspace.Repo, settings config.Settings) (survey gates.Survey, err error) {
	err = a.atHead(ctx, repo, settings, func(s *site.Site) error {
		survey, err = s.Gates.Survey(ctx)
		return err
	})
	return survey, err
}

func (a *app) surveyGates(ctx context.Context, r *doctorReport, repo *workspace.Repo, settings config.Settings) {
	survey, err := a.survey(ctx, repo, settings)
	if err == nil {
		r.Survey, err = survey, obstacles(survey)
	}
	r.note("gates", healthy, "every required gate has its tools", err)
}

// obstacles says why the gates could not turn green.
func obstacles(survey gates.Survey) error {
	var all []error
	if survey.Hopeless != "" {
		all = append(all, errors.New(survey.Hopeless))
	}
	for _, gate := range survey.Gates {
		if gate.Required && gate.Outlook == lang.Gap {
			all = append(all, fmt.Errorf("%s is required and cannot run: %s%s", gateTitle(gate), gate.Note, gates.SkipHint(gate.Gate)))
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

func showDoctor(w io.Writer, r doctorReport) {
	for _, c := range r.Checks {
		view.Printf(w, "%-8s %-11s %s\n", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n"+strings.Repeat(" ", 21)))
	}
	showAgents(w, r.Agents)
	showSurvey(w, r.Survey)
	view.Printf(w, "\n%s\n", map[bool]string{true: "Ready.", false: "Not ready: a run cannot start until each problem above is cured."}[r.Ready])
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
