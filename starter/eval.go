package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/suite"
	"github.com/dualring/dualring/internal/view"
)

type evalOptions struct {
	suite.Options
	path, config, id, out, rescore string
	agents, models, judges, cases  []string
	runs, jobs                     int
	threshold                      float64
	strict, dryRun, list           bool
	caps                           capFlags
}

func (o *evalOptions) given(flag string) bool {
	return o.caps.flags != nil && o.caps.flags.Changed(flag)
}

const maxJobs = 64

func (a *app) evalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use: "eval SUITE", Short: "Measure agents, skills or the loop itself", Args: cobra.MaximumNArgs(1),
		Long: `Eval runs a suite as a board of trials, each in a fresh sandboxed copy, and reports every rate with
its interval. SUITE is a suite.yaml, a lift fixture or a folder of them, an evals.json, or a file of
SWE-bench instances.

An interrupted board goes on with "dualring resume", and repeats no finished trial.

Exit codes: 0 passed, 1 failed or inconclusive, 2 bad suite or set-up, 130 interrupted.`,
		Example: `  dualring eval examples/evals/standard
  dualring eval examples/evals/standard --agent claude@opus --agent codex
  dualring eval fixtures --skills skills --runs 5 --out report`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				o.path = args[0]
			}
			return a.eval(cmd.Context(), o)
		},
	}
	f := cmd.Flags()
	f.IntVar(&o.runs, "runs", 0, "how often to try each case in each arm (default: the suite's)")
	f.StringVar(&o.config, "config", "", "a settings file that wins over the user's")
	f.StringVar(&o.Skills, "skills", "", "a folder with NAME/SKILL.md for each fixture or skill")
	f.StringVar(&o.Repos, "repos", "", "the folder or address under which SWE-bench's repositories are")
	f.StringSliceVar(&o.agents, "agent", nil, "an agent to measure, as NAME or NAME@MODEL; may be repeated")
	f.StringSliceVar(&o.models, "model", nil, "a model to try every agent with; may be repeated")
	f.StringSliceVar(&o.judges, "judge", nil, "the judge; a second one gives their agreement")
	f.StringSliceVar(&o.cases, "case", nil, "run only the cases whose names match this glob; may be repeated")
	f.Float64Var(&o.threshold, "threshold", 0, "the rate or bundle mean that passes (default: the suite's)")
	f.BoolVar(&o.strict, "strict", false, "pass only what the intervals show, and no broken skill")
	f.IntVar(&o.jobs, "jobs", 4, "how many trials run at once")
	f.StringVar(&o.id, "id", "", "the board's name; with that of an earlier board, continue or show it")
	f.StringVar(&o.out, "out", "", "a folder for the JSON, JUnit, HTML, predictions and raw answers")
	f.StringVar(&o.rescore, "rescore", "", "run no trial, and score the answers of this board or folder again")
	f.BoolVar(&o.dryRun, "dry-run", false, "only check the suite, and show what it would run")
	f.BoolVar(&o.list, "list", false, "list the boards, newest first")
	o.caps.register(f)
	return cmd
}

func (a *app) eval(ctx context.Context, o evalOptions) error {
	switch {
	case o.list:
		return a.listBoards()
	case o.given("runs") && (o.runs < 1 || o.runs > suite.MaxRuns):
		return fmt.Errorf("--runs must be from 1 to %d", suite.MaxRuns)
	case o.jobs < 1 || o.jobs > maxJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	case !(o.threshold >= 0 && o.threshold <= 1):
		return errors.New("--threshold must be from 0 to 1, such as 0.8")
	case o.path+o.id+o.rescore == "":
		return errors.New(`there is no suite: give one, as in "dualring eval examples/evals/standard"`)
	case o.path+o.rescore == "":
		return a.resumeBoard(ctx, o.id, o)
	case o.id != "":
		if err := record.CheckID(o.id); err != nil {
			return err
		}
	}
	d, err := a.draftBoard(o)
	switch {
	case err != nil:
		return err
	case o.dryRun:
		return a.print(d.Suite, func(w io.Writer) { d.describe(w) })
	case board.Exists(a.store, o.id):
		return a.continueBoard(ctx, d)
	}
	b, err := a.createBoard(ctx, d)
	if err != nil {
		return err
	}
	return a.driveBoard(ctx, b, o, true)
}

func (a *app) listBoards() error {
	boards := board.List(a.store)
	return a.print(boards, func(w io.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		view.Printf(table, "BOARD\tSTARTED\tVERDICT\tFROM\n")
		for _, h := range boards {
			if h.Verdict == "" {
				h.Verdict = "unfinished"
			}
			view.Printf(table, "%s\t%s\t%s\t%s\n", h.ID, h.Started.Local().Format("2006-01-02 15:04"), h.Verdict, h.Origin)
		}
		_ = table.Flush()
	})
}
