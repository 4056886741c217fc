package starter

import (
	"context"
	"time"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

// follower shows a run from its files, whichever process works on it.
type follower struct {
	run   *record.Run
	show  view.Display
	woken chan struct{}
	// abandoned, if set, ends the wait for a run that nobody works on.
	abandoned func() bool
	// pull, if set, fetches the files of a run that is elsewhere.
	pull func(context.Context) error

	offset int64
	told   int
	seq    int
	// events follows each attempt of the pending action.
	events map[string]*agent.Tail
}

func newFollower(run *record.Run, show view.Display, fromStart bool) (*follower, error) {
	f := &follower{run: run, show: show, woken: make(chan struct{}, 1)}
	if fromStart {
		return f, nil
	}
	checkpoint, err := run.Checkpoint()
	f.told = checkpoint.State.Told
	return f, err
}

// wake saves the wait for the next look.
func (f *follower) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

const (
	lookEvery = 250 * time.Millisecond
	pullEvery = 2 * time.Second
)

// untilRest follows the run until it is at rest with a Seq of at least the one given.
func (f *follower) untilRest(ctx context.Context, seq int) (record.Checkpoint, error) {
	tick := time.NewTicker(lookEvery)
	if f.pull != nil {
		tick.Reset(pullEvery)
	}
	defer tick.Stop()
	defer f.show.Clear()
	for {
		if f.pull != nil {
			if err := f.pull(ctx); err != nil {
				return record.Checkpoint{}, err
			}
		}
		abandoned := f.abandoned != nil && f.abandoned()
		checkpoint, err := f.look()
		if err != nil || abandoned || checkpoint.State.AtRest() && checkpoint.State.Seq >= seq {
			return checkpoint, err
		}
		f.show.Refresh()
		select {
		case <-ctx.Done():
			return checkpoint, ctx.Err()
		case <-f.woken:
		case <-tick.C:
		}
	}
}

func (f *follower) look() (record.Checkpoint, error) {
	// The journal is written first, so reading it second shows all that led to the checkpoint.
	checkpoint, err := f.run.Checkpoint()
	if err != nil {
		return checkpoint, err
	}
	f.showEvents()
	var entries []record.Entry
	if entries, f.offset, err = f.run.JournalFrom(f.offset); err != nil {
		return checkpoint, err
	}
	for _, entry := range entries {
		if entry.Before >= f.told {
			f.told = entry.Before + len(entry.Notes)
			f.show.Entry(entry)
		}
	}
	if checkpoint.State.Seq != f.seq && checkpoint.State.Told >= f.told {
		f.seq, f.events = checkpoint.State.Seq, map[string]*agent.Tail{}
		f.show.State(checkpoint)
	}
	return checkpoint, nil
}

func (f *follower) showEvents() {
	for _, call := range f.run.Calls(f.seq) {
		for _, attempt := range call.Attempts() {
			if f.events[attempt] == nil {
				f.events[attempt] = &agent.Tail{Archive: attempt}
			}
			for event, err := range f.events[attempt].Events() {
				if err == nil {
					f.show.Event(event)
				}
			}
		}
	}
}
