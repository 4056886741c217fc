package gates

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// anyManifest names the files that set-up commands commonly read, also in languages without built-in gates.
var anyManifest = regexp.MustCompile(`^(package(-lock)?\.json|pnpm-.*\.yaml|.*\.lockb?|requirements.*\.txt|pyproject\.toml|` +
	`setup\.(py|cfg)|Pipfile|Gemfile|composer\.json|mix\.exs|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|.*\.csproj|pubspec\.yaml)$`)

// Setup prepares the agent's folder. It does nothing if no manifest there has changed since it last did.
func (r *Runner) Setup(ctx context.Context, dir string) error {
	s, err := r.site(ctx, r.opts.Base, nil)
	if err != nil {
		return err
	}
	s.label = "workspace"
	if err := s.moveTo(dir); err != nil {
		return err
	}
	return s.setUp(ctx)
}

// installers lists the projects that set themselves up.
func (s *site) installers() []project {
	if s.runner.opts.Settings.Setup != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.projects), func(p project) bool {
		_, installs := p.language.(lang.Installer)
		return !installs
	})
}

func (s *site) needsSetUp() bool { return len(s.runner.opts.Settings.Setup)+len(s.installers()) > 0 }

func (s *site) setUp(ctx context.Context) error {
	if !s.needsSetUp() {
		return nil
	}
	stampFile := filepath.Join(s.runner.opts.StateDir, "setup", digest(s.root))
	var done string
	stamp := s.manifestStamp()
	if load(stampFile, &done) && done == stamp {
		return nil
	}
	// What a failed or interrupted set-up leaves fits no manifest, not even the last good one.
	if err := store(stampFile, ""); err != nil {
		return err
	}
	if err := s.install(ctx); err != nil {
		return err
	}
	return store(stampFile, stamp)
}

func setUpFailure(reason string) finding.Finding {
	return blocker("setup-failed", "", reason, "Make the set-up work with the manifests as you changed them.")
}

func (s *site) install(ctx context.Context) error {
	for _, command := range s.runner.opts.Settings.Setup {
		if err := s.mustRun(ctx, "set-up", command); err != nil {
			return err
		}
	}
	for _, p := range s.installers() {
		if installer, ok := p.language.(lang.Installer); ok {
			if err := installer.Install(ctx, s.job(gateSetup, p.dir)); err != nil {
				return s.blame(p, err)
			}
		}
	}
	return nil
}

// mustRun runs one of the user's commands, whose failure is an *lang.Unavailable.
func (s *site) mustRun(ctx context.Context, kind, command string) error {
	out, err := s.shell(gateSetup).script(ctx, s.workdir(), command)
	if err == nil && out.ExitCode != 0 {
		return &lang.Unavailable{Reason: fmt.Sprintf("the %s command `%s` %s", kind, command, ending(out))}
	}
	return err
}

// manifestStamp sums the manifests as they are on disk, with new ones beside those that the tree knows.
func (s *site) manifestStamp() string {
	dirs := []string{s.runner.opts.Subdir}
	for _, file := range slices.Concat(s.runner.surveyed(s.diff.From).manifests, s.diff.Paths()) {
		if s.runner.isManifest(file) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	sums := map[string]string{}
	for _, dir := range slices.Compact(dirs) {
		entries, _ := os.ReadDir(filepath.Join(s.root, dir)) // a folder that has gone has no manifests
		for _, entry := range entries {
			if file := path.Join(dir, entry.Name()); entry.Type().IsRegular() && s.runner.isManifest(file) {
				content, _ := lang.Job{Root: s.root}.ReadFile(file)
				sums[file] = digest(content)
			}
		}
	}
	return digest(sums, s.runner.opts.Settings.Setup, s.runner.aside.names())
}

func (r *Runner) isManifest(file string) bool {
	role, _ := r.roles.Of(file)
	return role == lang.Manifest || role != lang.Fixture && anyManifest.MatchString(path.Base(file))
}
