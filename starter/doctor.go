package starter

import (
	"bytes"
	"cmp"
	"context"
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

func healthyIf(allIsWell bool) health {
	if allIsWell {
		return healthy
	}
	return notable
}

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
	if !r.note("settings", healthyIf(notice == ""), cmp.Or(notice, "they load"), err) {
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

func (a *app) surveyGates(ctx context.Context, r *doctorReport, repo *workspace.Repo, settings config.Settings) {
	survey, err := a.survey(ctx, repo, settings)
	if err == nil {
		r.Survey, err = survey, obstacles(survey)
	}
	r.note("gates", healthy, "every required gate has its tools", err)
}

func showDoctor(w io.Writer, r doctorReport) {
	for _, c := range r.Checks {
		view.Printf(w, "%-8s %-11s %s\n", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n"+strings.Repeat(" ", 21)))
	}
	showAgents(w, r.Agents)
	showSurvey(w, r.Survey)
	if r.Ready {
		view.Printf(w, "\nReady.\n")
	} else {
		view.Printf(w, "\nNot ready: a run cannot start until each problem above is cured.\n")
	}
}
