package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/forge"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/workspace"
)

// draft is a run that is being checked, before anything is stored or spent.
type draft struct {
	runOptions
	spec  record.Spec
	repo  *workspace.Repo
	given *givenBlueprint
	cast  cast.Cast
	// redactor is for what the person wrote.
	redactor *secret.Redactor
	// tasks is set for a plan that was given.
	tasks *givenPlan
}

// create checks everything that can be checked for free, and then stores the run.
func (a *app) create(ctx context.Context, o runOptions) (run *record.Run, err error) {
	d := &draft{runOptions: o, spec: record.Spec{UID: uuid.NewString(), Started: time.Now().UTC(), Demand: o.demand}}
	if d.spec.Cluster, err = cluster.Outside(); err != nil {
		return nil, err
	}
	if err := d.readTask(ctx); err != nil {
		return nil, err
	}
	d.spec.ID = cmp.Or(o.id, slug(d.spec.Title())+"-"+d.spec.UID[:4])
	if _, err := a.store.Open(d.spec.ID); !errors.Is(err, record.ErrNoRun) {
		return nil, record.Taken(d.spec.ID)
	}
	defer func() {
		if err != nil {
			_ = disk.Remove(a.store.CloneDir(d.spec.UID))
		}
	}()
	for _, step := range []func(context.Context, *draft) error{a.findBase, a.weighDirt, a.settle, a.checkBranches, findForge} {
		if err := step(ctx, d); err != nil {
			return nil, err
		}
	}
	rules := d.cast.Rules(d.spec.Settings)
	rules.Quick, rules.Approve = o.quick, a.attended() && !o.yes && !o.detach && o.demand.Attended
	state := loop.Start(rules, "")
	if d.includeDirty {
		if state.Wip, err = a.commitDirt(ctx, d); err != nil {
			return nil, err
		}
	}
	checkpoint := record.Checkpoint{At: d.spec.Started, State: state}
	if d.isPlan() {
		if err := d.startPlan(ctx, &checkpoint); err != nil {
			return nil, err
		}
	}
	if run, err = a.store.Create(d.spec, func(run *record.Run) error { return d.fill(run, &checkpoint) }); err != nil {
		return nil, err
	}
	a.announce(d, &checkpoint)
	return run, nil
}

func (a *app) findBase(ctx context.Context, d *draft) (err error) {
	if isURL.MatchString(a.repo) {
		if d.repo, err = workspace.Clone(ctx, a.repo, a.store.CloneDir(d.spec.UID)); err == nil {
			d.notice("The repository is cloned to %s, where the branch will be.", d.repo.Root)
		}
	} else {
		d.repo, err = workspace.Discover(ctx, a.repo)
	}
	if err != nil {
		return err
	}
	base, err := d.repo.Resolve(ctx, d.base)
	if err != nil {
		return err
	}
	d.spec.Repo, d.spec.Subdir, d.spec.Base = d.repo.Root, d.repo.Subdir, base.ID
	d.spec.BaseBranch = d.repo.BranchOf(ctx, d.base)
	for _, given := range d.blueprints() {
		if rel, inside := within(d.repo.Root, given.path); inside {
			d.spec.Pinned = append(d.spec.Pinned, rel)
		}
		if err := given.findDesign(d.repo.Root); err != nil {
			return err
		}
	}
	return nil
}

// blueprints lists those that came with the task or the plan.
func (d *draft) blueprints() []*givenBlueprint {
	all := []*givenBlueprint{d.given}
	if d.tasks != nil {
		all = d.tasks.blueprints
	}
	return slices.DeleteFunc(slices.Clone(all), func(given *givenBlueprint) bool { return given == nil })
}

func (d *draft) notice(format string, args ...any) {
	d.spec.Notices = append(d.spec.Notices, fmt.Sprintf(format, args...))
}

// within gives a file's path from root, if it is under it.
func within(root, file string) (string, bool) {
	if file == "" {
		return "", false
	}
	abs, _ := filepath.Abs(file)
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		abs = resolved
	}
	return disk.Inside(root, abs)
}

// settle loads the settings, and finds the agents and the sandbox that they call for.
func (a *app) settle(ctx context.Context, d *draft) error {
	source := settingsSource{repo: d.repo, commit: d.spec.Base, explicit: d.config, horizon: d.demand.TargetHorizonSteps}
	if d.includeDirty {
		source.commit = ""
	}
	settings, notice, err := source.load(ctx)
	if notice != "" {
		d.notice("%s", notice)
	}
	if err == nil {
		// The flags cap the whole of a plan, whose tasks keep the settings' limits.
		if !d.isPlan() {
			d.caps.apply(&settings.Limits)
		}
		if d.adjust != nil {
			d.adjust(&settings)
		}
		err = errors.Join(settings.Validate(), requireSandbox(settings))
	}
	if err == nil {
		if d.quick {
			settings.Roles.Challengers = []string{}
		}
		d.cast, err = cast.Fill(settings, os.Environ())
	}
	if err != nil {
		return errors.Join(err, noticeError(notice))
	}
	settings.Roles = d.cast.Roles
	d.spec.Settings = settings
	if d.config != "" && settings.Notify != (config.Notify{}) {
		d.spec.NotifyFrom, _ = filepath.Abs(d.config)
	}
	d.spec.Holdout, err = checkHoldout(ctx, d.repo, source.commit, d.holdout)
	return err
}

func (a *app) checkBranches(ctx context.Context, d *draft) error {
	for _, branch := range []string{"dualring", record.Branch(d.spec.ID), record.WipBranch(d.spec.ID)} {
		if exists, err := d.repo.BranchExists(ctx, branch); err != nil {
			return err
		} else if exists && branch == "dualring" {
			return errors.New("a branch named dualring keeps git from making the branch dualring/ID: rename it")
		} else if exists {
			return fmt.Errorf("the branch %s already exists: choose another --id, or delete it", branch)
		}
	}
	return nil
}

func findForge(ctx context.Context, d *draft) (err error) {
	if d.pr {
		d.spec.PullRequest, err = forge.Find(ctx, d.repo.Root, d.base)
	}
	return err
}

func (d *draft) fill(run *record.Run, checkpoint *record.Checkpoint) (err error) {
	if d.given != nil {
		checkpoint.State.Draft, err = d.given.store(run)
	} else if d.tasks != nil {
		err = d.tasks.store(run, checkpoint)
	}
	if err != nil {
		return err
	}
	return cmp.Or(run.CopyHoldout(), run.SaveCheckpoint(*checkpoint))
}
