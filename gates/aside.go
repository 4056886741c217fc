package gates

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// aside has the projects that cannot be set up or tested on the base, with the reasons. The run goes on without them,
// for as long as its change cannot affect them.
type aside struct {
	mu      sync.Mutex
	reasons map[string]string
}

func (p project) String() string {
	return fmt.Sprintf("the %s project in %s", p.language.Name(), p.dir)
}

func (a *aside) all() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reasons
}

func (a *aside) set(reasons map[string]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reasons = reasons
}

func (a *aside) names() []string { return slices.Sorted(maps.Keys(a.all())) }

func (a *aside) gaps() (gaps []string) {
	reasons := a.all()
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		gaps = append(gaps, fmt.Sprintf("%s is left out, as it does not work on the base: %s", name, finding.Clip(reasons[name], 300)))
	}
	return gaps
}

// blame notes the project whose tools gave an error.
func (s *site) blame(p project, err error) error {
	if _, ok := unavailable(err); ok {
		s.culprit = &p
	}
	return err
}

// canDoWithout reports whether a run has work to do without a project. Those of its language may be what it imports, so
// they do not count.
func (s *site) canDoWithout(p project, others []project) bool {
	return !lang.Within(p.dir, s.runner.opts.Subdir) && slices.ContainsFunc(others, func(other project) bool {
		return other.language.Name() != p.language.Name() && s.isOwn(other.dir)
	})
}

// mayAffect reports whether a change has a file in a project's folder, or of its language.
func mayAffect(changed []string, p project) bool {
	return slices.ContainsFunc(changed, func(file string) bool { return lang.Within(p.dir, file) || p.language.Role(file) != lang.Unclaimed })
}

// setCulpritAside reports whether the base is worth measuring again, without the project that broke it.
func (s *site) setCulpritAside(reason string) bool {
	if s.culprit == nil || !s.canDoWithout(*s.culprit, s.projects) {
		return false
	}
	reasons := map[string]string{s.culprit.String(): reason}
	maps.Copy(reasons, s.runner.aside.all())
	s.runner.aside.set(reasons)
	return true
}

// refuseAside says why a change that may affect a project that was set aside cannot be judged, or returns "". The next judgment
// tries that project again, as a person may have cured it.
func (s *site) refuseAside() string {
	r := s.runner
	for _, p := range s.projects {
		if reason, isAside := r.aside.all()[p.String()]; isAside {
			r.aside.set(nil)
			r.measured, r.room = nil, roomMemory{}
			return fmt.Sprintf("the change may affect %s, which does not work on the base: %s", p, reason)
		}
	}
	return ""
}
