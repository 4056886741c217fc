package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/dualring/dualring/internal/board"
)

// continueBoard takes up the board of that id only if it measures what was asked for now.
func (a *app) continueBoard(ctx context.Context, d *boardDraft) error {
	b, err := board.Open(a.store, d.id)
	if err != nil {
		return err
	}
	if !d.same(ctx, b) {
		return fmt.Errorf("the board %s began with another suite, fixture, agent or flags: continue it as it was with \"dualring resume %[1]s\", or choose another --id", b.ID)
	}
	return a.driveBoard(ctx, b, d.evalOptions, false)
}

// resumeBoard continues a board as it began. Only its caps, its concurrency and its folder may change.
func (a *app) resumeBoard(ctx context.Context, id string, o evalOptions) error {
	b, err := board.Open(a.store, id)
	if o.caps.flags != nil {
		o.caps.flags.Visit(func(f *pflag.Flag) {
			if err == nil && !slices.Contains([]string{"id", "jobs", "out", "json", "repo", "all", "max-steps", "max-time", "max-cost", "max-tokens"}, f.Name) {
				err = fmt.Errorf("%s is an eval's board, which goes on as it began and takes no --%s", id, f.Name)
			}
		})
	}
	if err != nil {
		return err
	}
	return a.driveBoard(ctx, b, o, false)
}

// resumeBoards continues, one after another, each unfinished board that nobody works on, and counts them.
func (a app) resumeBoards(ctx context.Context, o resumeOptions) (resumed int, worst error) {
	if a.json {
		a.json, a.Out = false, a.Err // the one document is the runs'
	}
	for _, header := range board.List(a.store) {
		if header.Verdict != "" || ctx.Err() != nil || board.Unread(a.store, header.ID).Files().Live() {
			continue
		}
		resumed++
		if o.detach {
			a.say("Board %s cannot go on in the background: continue it with \"dualring resume %[1]s\".", header.ID)
		} else if err := a.resumeBoard(ctx, header.ID, evalOptions{caps: o.caps}); errors.Is(err, exitFailed) {
			worst = cmp.Or(worst, err)
		} else if err != nil {
			a.say("Board %s: %v", header.ID, err)
			worst = exitUsage
		}
	}
	return resumed, worst
}

// origin is where a command was run, which is how a bare resume finds its board.
func (a *app) origin(ctx context.Context) string {
	if root := a.repoRoot(ctx); root != "" {
		return root
	}
	dir, _ := os.Getwd()
	return dir
}

// boardToResume is the board that resume was given, or else this place's latest, if that is unfinished and no run is newer.
func (a *app) boardToResume(ctx context.Context, args []string) (id string, found bool) {
	if len(args) > 0 {
		return args[0], board.Exists(a.store, args[0])
	}
	boards := board.List(a.store)
	if len(boards) == 0 {
		return "", false
	}
	origin := a.origin(ctx)
	run, noRun := a.findStored(ctx, nil)
	i := slices.IndexFunc(boards, func(h board.Header) bool { return h.Origin == origin })
	if i < 0 && noRun != nil {
		i = slices.IndexFunc(boards, func(h board.Header) bool { return h.Verdict == "" })
	}
	if i < 0 {
		return "", false
	}
	return boards[i].ID, noRun != nil || boards[i].Verdict == "" && boards[i].Started.After(run.Spec.Started)
}
