package gates

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/tree"
)

// WarmSlot is the one checkout in which every tree is first judged, so that set-up and build caches carry over.
const WarmSlot = "gates"

// project is a folder in which a language's tools run.
type project struct {
	language lang.Language
	dir      string
}

func (p project) testGate() string { return p.language.Name() + "-test" }

// site is a tree on which gates run. Tools may run only between its enter and that of another site.
type site struct {
	runner *Runner
	// diff leads from the base to the tree.
	diff     lang.Diff
	projects []project
	// samples are the projects that were left out as such.
	samples  []project
	standIns []standIn
	// base is nil while the baseline itself is measured.
	base *measurement
	// label starts the names of the logs. Without one nothing is logged.
	label string
	// root is the folder of its slot, and scratch and environ are for its tools.
	slot, root, scratch string
	environ             []string
	// isClean is set in a clean room, and isJudged for the tree that a request is about.
	isClean, isJudged bool
	// yields has its tools take only the processor time that others leave.
	yields bool
	// altered lists the tracked files that differed from the tree after its last command, or is nil if none has run.
	altered []string
	// alteredBy, if it is not nil, is told which tracked files each command gate changes.
	alteredBy map[string][]string
	// culprit is the project whose tools could not run.
	culprit *project
	// beside keeps the answer of atBase.
	beside struct {
		once sync.Once
		site *site
		err  error
	}
}

// anchor lists the base or a frozen tree, once.
func (r *Runner) anchor(ctx context.Context, id tree.ID) (*lang.Snapshot, error) {
	if kept, ok := r.snapshots.Load(id); ok {
		snapshot, _ := kept.(*lang.Snapshot)
		return snapshot, nil
	}
	snapshot, err := lang.Open(ctx, r.opts.Trees, id)
	if err != nil {
		return nil, fmt.Errorf("list tree %s: %w", id.Short(), err)
	}
	r.snapshots.Store(id, snapshot)
	return snapshot, nil
}

// survey is the base's files of some roles. With it, a turn costs what its change does, however large the tree.
type survey struct {
	once                          sync.Once
	fixtures, manifests, settings []string
}

func (r *Runner) surveyed(base *lang.Snapshot) *survey {
	r.survey.once.Do(func() {
		for _, file := range base.Files {
			if role, _ := r.roles.Of(file); role == lang.Fixture {
				r.survey.fixtures = append(r.survey.fixtures, file)
			} else if r.isManifest(file) {
				r.survey.manifests = append(r.survey.manifests, file)
			} else if role == lang.Settings {
				r.survey.settings = append(r.survey.settings, file)
			}
		}
	})
	return &r.survey
}

func (r *Runner) diff(ctx context.Context, from, to tree.ID) (lang.Diff, error) {
	snapshot, err := r.anchor(ctx, from)
	if err != nil {
		return lang.Diff{}, err
	}
	return snapshot.To(ctx, to)
}

func (r *Runner) site(ctx context.Context, id tree.ID, base *measurement) (*site, error) {
	diff, err := r.diff(ctx, r.opts.Base, id)
	if err != nil {
		return nil, err
	}
	s := r.warmSite(diff, id.Short())
	s.base = base
	return s, s.detect(ctx, diff.Paths())
}

func (r *Runner) warmSite(diff lang.Diff, label string) *site {
	return &site{runner: r, diff: diff, label: label, slot: WarmSlot, scratch: r.opts.Scratch, environ: r.env}
}

// baseWithProjects is the base, with the projects that the site's change touches.
func (s *site) baseWithProjects(ctx context.Context) (*site, error) {
	base := s.runner.warmSite(lang.Diff{From: s.diff.From, To: s.diff.From}, "base")
	return base, base.detect(ctx, s.diff.Paths())
}

// detect finds the projects that the run is about: those in or around its folder, and any with a changed file.
func (s *site) detect(ctx context.Context, changed []string) error {
	s.projects, s.samples = nil, nil
	defer s.findStandIns(ctx)
	if !s.runner.opts.Settings.Detect {
		return nil
	}
	subdir := s.runner.opts.Subdir
	for _, language := range s.runner.roles {
		dirs, err := language.Projects(ctx, s.diff.To)
		if err != nil {
			return fmt.Errorf("find %s projects: %w", language.Name(), err)
		}
		owners := map[string]bool{lang.Owner(dirs, subdir+"/file"): true}
		for _, file := range changed {
			if language.Role(file) != lang.Unclaimed {
				owners[lang.Owner(dirs, file)] = true
			}
		}
		onlySamples := !slices.ContainsFunc(dirs, s.isOwn)
		for _, dir := range dirs {
			p := project{language, dir}
			switch _, isAside := s.runner.aside.all()[p.String()]; {
			case isAside && !mayAffect(changed, p):
			case owners[dir] || lang.Within(subdir, dir) && !onlySamples:
				s.projects = append(s.projects, p)
			case lang.Within(subdir, dir):
				s.samples = append(s.samples, p)
			}
		}
	}
	if !slices.ContainsFunc(s.projects, func(p project) bool { return s.isOwn(p.dir) }) {
		s.projects, s.samples = append(s.projects, s.samples...), nil
	}
	return nil
}

// isOwn is false for the folder of a sample, a website or the like.
func (s *site) isOwn(dir string) bool {
	return !lang.Aside(strings.TrimPrefix(dir+"/", s.runner.opts.Subdir+"/"))
}

// owner is the project of a language that holds a file.
func (s *site) owner(language lang.Language, file string) (project, bool) {
	for dir := range lang.Ancestors(file) {
		for _, p := range s.projects {
			if p.dir == dir && language != nil && p.language.Name() == language.Name() {
				return p, true
			}
		}
	}
	return project{}, false
}

// enter checks the tree out and sets it up. A failed set-up is an *lang.Unavailable.
func (s *site) enter(ctx context.Context) error {
	s.runner.entered = s
	if err := s.checkout(ctx); err != nil {
		return err
	}
	return s.setUp(ctx)
}

func (s *site) checkout(ctx context.Context) error {
	s.altered = nil
	dir, err := s.runner.opts.Trees.CheckoutCommitted(ctx, s.slot, s.diff.To.ID)
	if err != nil {
		return fmt.Errorf("check out tree %s: %w", s.diff.To.ID.Short(), err)
	}
	return s.moveTo(dir)
}

func (s *site) moveTo(dir string) (err error) {
	if err := s.runner.makeHome(); err != nil {
		return err
	}
	s.root, err = filepath.EvalSymlinks(dir)
	return err
}

// workdir is where the user's commands run.
func (s *site) workdir() string {
	return filepath.Join(s.root, filepath.FromSlash(s.runner.opts.Subdir))
}

func (s *site) job(gate, dir string) lang.Job {
	return lang.Job{
		Root: s.root, Project: dir, Diff: s.diff, Baseline: s.base == nil, Clean: s.isClean,
		Scratch: s.scratch, Origin: s.runner.opts.Origin, Environ: s.environ, Shell: s.shell(gate),
		AtBase: func(ctx context.Context) (lang.Job, error) {
			base, err := s.atBase(ctx)
			if err != nil {
				return lang.Job{}, err
			}
			return base.job(gate, dir), nil
		},
	}
}

// atBase checks the base out beside the tree, once for all the checks that ask.
func (s *site) atBase(ctx context.Context) (*site, error) {
	s.beside.once.Do(func() {
		s.beside.site = s.runner.warmSite(lang.Diff{From: s.diff.From, To: s.diff.From}, "base")
		s.beside.site.slot = "base"
		s.beside.err = s.beside.site.checkout(ctx)
	})
	return s.beside.site, s.beside.err
}

const (
	defaultGrace = 3 * time.Minute
	// untimedGraces is the limit, in graces, of a gate whose time on the base is unknown or tells nothing.
	untimedGraces = 20
	slowdown      = 5
)

func (r *Runner) grace() time.Duration { return cmp.Or(r.opts.Grace, defaultGrace) }

// limit is the time after which a gate counts as hung.
func (s *site) limit(gate string) time.Duration {
	grace := s.runner.grace()
	if s.base == nil {
		return untimedGraces * defaultGrace
	}
	took, timed := s.base.took(gate)
	if !timed {
		grace *= untimedGraces
	}
	return grace + slowdown*took
}
