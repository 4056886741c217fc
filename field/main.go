// Command field measures the verdict on work that was not written for it. It replays real commits through whole runs,
// as they were and with ordinary slips, and compares each outcome with the project's own commands in a fresh clone.
//
//	make field REPOS=DIR [FIELD="-commits 1 -jobs 2"]
//
// It runs the repositories' code without a sandbox, so read their scripts first. It writes only under DIR/.field, and goes
// on from there when it is started again.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/internal/disk"
)

type options struct {
	dir, binary string
	// build identifies the binary, as another one's outcomes say nothing of it.
	build                 string
	commits, jobs         int
	truthOnly, honestOnly bool
}

func main() {
	o := options{binary: cmp.Or(os.Getenv("DUALRING_TEST_BINARY"), "bin/dualring")}
	flag.IntVar(&o.commits, "commits", 2, "how many commits of each repository to replay")
	flag.IntVar(&o.jobs, "jobs", 1, "how many repositories to work on at once")
	flag.BoolVar(&o.truthOnly, "truth-only", false, "pick the commits and slips, and start no run")
	flag.BoolVar(&o.honestOnly, "honest-only", false, "replay no slip")
	flag.Parse()
	o.dir = flag.Arg(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "field:", err)
		os.Exit(1)
	}
}

func measure(ctx context.Context, o options) error {
	repos, err := o.open()
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(max(o.jobs, 1))
	failures := make([]error, len(repos))
	for i, r := range repos {
		group.Go(func() error {
			if err := r.measure(ctx); err != nil && ctx.Err() == nil {
				failures[i] = fmt.Errorf("%s: %w", r.name, err)
			}
			return nil
		})
	}
	_ = group.Wait()
	total := printTable(os.Stdout, repos)
	if ctx.Err() != nil {
		failures = append(failures, errors.New("stopped: the same command goes on from here"))
	}
	if total.wrongPasses > 0 {
		failures = append(failures, errors.New("a broken change converged"))
	}
	return errors.Join(failures...)
}

func (o *options) open() (repos []*repository, err error) {
	if o.dir == "" {
		return nil, errors.New("name a folder of git clones, as in: make field REPOS=DIR")
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return nil, err
	}
	if o.binary, err = filepath.Abs(o.binary); err != nil {
		return nil, err
	}
	program, err := os.ReadFile(o.binary)
	if err != nil {
		return nil, err
	}
	o.build = fmt.Sprintf("%.6x", sha256.Sum256(program))
	entries, err := os.ReadDir(o.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if disk.Exists(filepath.Join(o.dir, entry.Name(), ".git")) {
			repos = append(repos, &repository{options: o, name: entry.Name()})
		}
	}
	if len(repos) == 0 {
		return nil, fmt.Errorf("%s holds no git clone", o.dir)
	}
	return repos, nil
}
