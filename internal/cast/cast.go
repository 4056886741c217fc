// Package cast decides which agent plays each role, from the settings and the machine.
package cast

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
)

// maxChallengers keeps a review's payloads small, and is more families than there are.
const maxChallengers = 4

// Spec returns the agent of that name: one that the settings define, or a known one.
func Spec(settings config.Settings, name string) (agent.Spec, error) {
	known, isKnown := agent.Known(name)
	defined, isDefined := settings.Agents[name]
	switch {
	case isKnown && !isDefined:
		return known, nil
	case !isDefined:
		names := append([]string{"claude", "codex", "gemini", "opencode"}, slices.Sorted(maps.Keys(settings.Agents))...)
		return known, fmt.Errorf("no agent is named %q: use one of %s, or define it under \"agents\" in %s", name, strings.Join(names, ", "), config.UserFile())
	}
	return agent.Spec{
		Name: name, Kind: cmp.Or(defined.Kind, known.Kind), Family: defined.Family, Model: defined.Model, Command: defined.Command,
		BaseURL: defined.BaseURL, KeyEnv: defined.KeyEnv, Prices: (*agent.Prices)(defined.Prices),
	}, nil
}

// Agent builds the agent of that name.
func Agent(settings config.Settings, name string, runner proc.Runner) (agent.Agent, error) {
	spec, err := Spec(settings, name)
	if err != nil {
		return nil, err
	}
	return agent.New(spec, runner)
}

// Voice returns the name with its model's family.
func Voice(settings config.Settings, name string) (loop.Voice, error) {
	built, err := Agent(settings, name, proc.Local{})
	if err != nil {
		return loop.Voice{}, err
	}
	return loop.Voice{Name: name, Family: built.Family()}, nil
}

// Check says why the agent of that name cannot be called here. It spends nothing.
func Check(settings config.Settings, name string, env []string) error {
	spec, err := Spec(settings, name)
	if err != nil {
		return err
	}
	return agent.Check(spec, env)
}

// Cast is who takes part in a run.
type Cast struct {
	// Roles has every role filled.
	Roles           config.Roles
	Coder, Reviewer loop.Voice
	Challengers     []loop.Voice
	// Found is set when the challenger was found on the machine, not asked for.
	Found bool
}

// Rules are the loop's rules for this cast under the settings.
func (c Cast) Rules(settings config.Settings) loop.Rules {
	return loop.Rules{
		Limits: settings.Limits.ForLoop(), TDD: settings.TDD, Refactor: settings.Refactor,
		Coder: c.Coder, Reviewer: c.Reviewer, Challengers: c.Challengers,
	}
}

var errNoAgent = errors.New("no coding agent was found on PATH: install claude, codex, gemini or opencode, or name your own program under \"agents\" and \"roles\" in " + config.UserFile())

// Fill gives every role an agent, and checks that they can be called. A challenger need not be
// callable: one that cannot run is recorded as degraded.
func Fill(settings config.Settings, env []string) (Cast, error) {
	c := Cast{Roles: settings.Roles}
	var found []agent.Spec
	if c.Roles.Coder == "" {
		found = agent.Detect(env)
		i := slices.IndexFunc(found, agent.CanEdit)
		if i < 0 {
			return c, errNoAgent
		}
		c.Roles.Coder = found[i].Name
	}
	for _, role := range []*string{&c.Roles.Planner, &c.Roles.Reviewer, &c.Roles.Judge} {
		*role = cmp.Or(*role, c.Roles.Coder)
	}
	for _, name := range []string{c.Roles.Coder, c.Roles.Reviewer, c.Roles.Planner} {
		if err := Check(settings, name, env); err != nil {
			return c, err
		}
	}
	if spec, _ := Spec(settings, c.Roles.Coder); !agent.CanEdit(spec) {
		return c, fmt.Errorf("%s cannot be the coder, as an API agent only reads files: set roles.coder to a CLI", spec.Name)
	}
	var err error
	if c.Coder, err = Voice(settings, c.Roles.Coder); err != nil {
		return c, err
	}
	if c.Reviewer, err = Voice(settings, c.Roles.Reviewer); err != nil {
		return c, err
	}
	if c.Roles.Challengers == nil {
		c.findChallenger(settings, found)
	}
	return c, c.seatChallengers(settings)
}

func (c *Cast) findChallenger(settings config.Settings, found []agent.Spec) {
	for _, spec := range found {
		voice, err := Voice(settings, spec.Name)
		if err == nil && voice.Family != loop.UnknownFamily && voice.Name != c.Reviewer.Name && voice.Family != c.Coder.Family {
			c.Roles.Challengers, c.Found = []string{spec.Name}, true
			return
		}
	}
}

func (c *Cast) seatChallengers(settings config.Settings) error {
	if len(c.Roles.Challengers) > maxChallengers {
		return fmt.Errorf("roles.challengers has %d agents, and the limit is %d", len(c.Roles.Challengers), maxChallengers)
	}
	for _, name := range c.Roles.Challengers {
		voice, err := Voice(settings, name)
		switch {
		case err != nil:
			return err
		case voice.Family == c.Coder.Family:
			return fmt.Errorf("the challenger %s is of the coder's own model family, %s, and would share its blind spots: choose another under roles.challengers", name, voice.Family)
		case !slices.Contains(c.Challengers, voice):
			c.Challengers = append(c.Challengers, voice)
		}
	}
	return nil
}
