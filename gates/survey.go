package gates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dualring/dualring/gates/lang"
)

// Survey is what the gates would do on a tree.
type Survey struct {
	Projects []Project       `json:"projects"`
	Gates    []lang.Prospect `json:"gates"`
	// Hopeless says, with the cure, why no change could turn the gates green.
	Hopeless string `json:"-"`
}

// Project is a folder in which a language was found.
type Project struct {
	Language string `json:"language"`
	Dir      string `json:"dir"`
}

// Survey says which gates would run on the base, and what goes unchecked. It asks tools for their
// versions, but runs no set-up, build or test.
func (r *Runner) Survey(ctx context.Context) (Survey, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := r.site(ctx, r.opts.Base, nil)
	if err != nil {
		return Survey{}, err
	}
	s.label, r.entered = "", nil
	if err := s.checkout(ctx); err != nil {
		return Survey{}, err
	}
	found := Survey{Projects: []Project{}, Gates: []lang.Prospect{{
		Gate: gateIntegrity, Project: ".", Outlook: lang.WillRun, Required: true, Note: "tests, their data and tool settings are frozen",
	}}}
	add := func(dir string, prospects ...lang.Prospect) {
		for _, prospect := range prospects {
			if prospect.Outlook == "" {
				continue
			}
			prospect.Project, prospect.Note = dir, s.clean(prospect.Note)
			if prospect.Gate == gateMutation && !r.opts.Settings.Mutation {
				prospect = lang.Prospect{Gate: gateMutation, Project: dir, Outlook: lang.Idle, Note: "gates.mutation is off"}
			}
			if r.skips(prospect.Gate) {
				prospect = lang.Prospect{Gate: prospect.Gate, Project: dir, Outlook: lang.Gap, Note: skipped}
			}
			found.Gates = append(found.Gates, prospect)
		}
	}
	for _, p := range s.projects {
		prospects, err := s.surveyProject(ctx, p)
		if err != nil {
			return Survey{}, fmt.Errorf("survey %s in %s: %w", p.language.Name(), p.dir, err)
		}
		found.Projects = append(found.Projects, Project{p.language.Name(), p.dir})
		add(p.dir, prospects...)
	}
	s.foreseeAside(found.Gates)
	for _, in := range s.standIns {
		add(in.Dir, lang.Prospect{Gate: gateStandIn, Outlook: lang.WillRun, Required: true, Note: in.Run + ", by its exit code: its tests cannot be named"})
	}
	for _, command := range r.opts.Settings.Commands {
		add(r.opts.Subdir, lang.Prospect{Gate: command.Name, Outlook: lang.WillRun, Required: true, Note: "your command, not tried: " + command.Run})
	}
	own := s.ownSteps(ctx)
	for _, st := range own {
		prospect := lang.Prospect{Gate: gateCleanRoom, Outlook: lang.WillRun, Note: st.Run}
		if st.Withheld != "" {
			prospect.Outlook, prospect.Note = lang.Gap, st.Run+" is not run: "+st.Withheld
		}
		add(st.Dir, prospect)
	}
	if r.opts.Settings.Detect {
		for _, check := range r.checks {
			add(".", s.surveyCheck(ctx, check, "."))
		}
	}
	// Only running them counts the tests, so a project is taken to have some.
	found.Hopeless = cmp.Or(s.lacksProgram(), r.hopeless(&measurement{own: own, hasRunner: len(s.sources()) > 0, Tests: make([]lang.Test, len(s.projects))}))
	return found, nil
}

// foreseeAside lets a run start without the tools of a project that it would set aside.
func (s *site) foreseeAside(gates []lang.Prospect) {
	lacksTools := func(p project) int {
		return slices.IndexFunc(gates, func(g lang.Prospect) bool {
			return g.Gate == p.testGate() && g.Project == p.dir && g.Outlook == lang.Gap
		})
	}
	working := slices.DeleteFunc(slices.Clone(s.projects), func(p project) bool { return lacksTools(p) >= 0 })
	for _, p := range s.projects {
		if i := lacksTools(p); i >= 0 && s.canDoWithout(p, working) {
			gates[i].Required = false
		}
	}
}

func (s *site) surveyCheck(ctx context.Context, check lang.Check, dir string) lang.Prospect {
	prospect := lang.Prospect{Outlook: lang.WillRun}
	if check.Survey != nil {
		prospect = check.Survey(ctx, s.job(check.Name, dir))
	} else if !check.Required {
		// A check that gives up before it starts any tool stands for a gap.
		job := s.job(check.Name, dir)
		job.Shell = noShell{}
		_, err := check.Run(ctx, job)
		if reason, ok := unavailable(err); ok {
			prospect.Outlook, prospect.Note = lang.Gap, reason
		}
	}
	prospect.Gate, prospect.Required = check.Name, check.Required
	return prospect
}

type noShell struct{}

func (noShell) Run(context.Context, lang.Command) (lang.Output, error) {
	return lang.Output{}, errors.New("a survey starts no gate")
}

func (s *site) surveyProject(ctx context.Context, p project) ([]lang.Prospect, error) {
	job := s.job(p.language.Name(), p.dir)
	var prospects []lang.Prospect
	for _, check := range p.language.Checks(job) {
		prospects = append(prospects, s.surveyCheck(ctx, check, p.dir))
	}
	tests := lang.Prospect{Gate: p.testGate(), Outlook: lang.WillRun, Required: true}
	_, installs := p.language.(lang.Installer)
	// Set-up may bring the tools, so before it their absence proves nothing.
	if installs || s.runner.opts.Settings.Setup != nil {
		tests.Note = "after set-up, which was not tried"
	} else if _, err := p.language.Version(ctx, job); err != nil {
		reason, ok := unavailable(err)
		if !ok {
			return nil, err
		}
		tests.Outlook, tests.Note = lang.Gap, reason
	}
	mutation := lang.Prospect{Gate: gateMutation, Outlook: lang.WillRun, Note: "on changed lines"}
	if _, mutates := p.language.(lang.Mutator); !mutates {
		mutation.Outlook, mutation.Note = lang.Gap, "there is no mutation testing for "+p.language.Name()
	}
	if prospects = append(prospects, tests, mutation); !s.namesTests(p) {
		prospects = prospects[:len(prospects)-2]
	}
	if surveyor, ok := p.language.(lang.Surveyor); ok {
		for _, own := range surveyor.Survey(ctx, job) {
			if i := slices.IndexFunc(prospects, func(derived lang.Prospect) bool { return derived.Gate == own.Gate }); i >= 0 {
				prospects[i] = own
			} else {
				prospects = append(prospects, own)
			}
		}
	}
	if tests.Outlook == lang.Gap {
		return withoutToolchain(prospects, tests), nil
	}
	return prospects, nil
}

// withoutToolchain marks all of a project's gates as gaps, as its language's own tools do not work.
func withoutToolchain(prospects []lang.Prospect, tests lang.Prospect) []lang.Prospect {
	for i := range prospects {
		switch p := &prospects[i]; {
		case p.Gate == tests.Gate:
			p.Outlook, p.Note = lang.Gap, tests.Note
		case p.Outlook == lang.WillRun:
			p.Outlook, p.Required, p.Note = lang.Gap, false, "waits for the tools of "+tests.Gate
		}
	}
	return prospects
}
