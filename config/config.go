// Package config reads dualring's settings from their layers, and validates them.
package config

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/loop"
)

// FileName is the settings file that a repository may hold.
const FileName = "dualring.yaml"

// Settings is every setting. A run keeps those that it began with.
type Settings struct {
	Agents   map[string]Agent `yaml:"agents" json:"agents,omitempty"`
	Roles    Roles            `yaml:"roles" json:"roles"`
	Limits   Limits           `yaml:"limits" json:"limits"`
	TDD      bool             `yaml:"tdd" json:"tdd" env:"TDD"`
	Refactor bool             `yaml:"refactor" json:"refactor" env:"REFACTOR"`
	// Setup is detected when nil, and is nothing when empty.
	Setup    []string `yaml:"setup" json:"setup"`
	Services Services `yaml:"services" json:"services"`
	Copy     []string `yaml:"copy" json:"copy,omitempty"`
	Gates    Gates    `yaml:"gates" json:"gates"`
	Fleet    Fleet    `yaml:"fleet" json:"-" envPrefix:"FLEET_"`
	Notify   Notify   `yaml:"notify" json:"-" envPrefix:"NOTIFY_"`
	Sandbox  Sandbox  `yaml:"sandbox" json:"sandbox"`
}

// Agent defines an agent, or changes one of the known CLIs.
type Agent struct {
	Kind    string   `yaml:"kind" json:"kind"`
	Family  string   `yaml:"family" json:"family,omitempty"`
	Model   string   `yaml:"model" json:"model,omitempty"`
	Command []string `yaml:"command" json:"command,omitempty"`
	BaseURL string   `yaml:"base_url" json:"base_url,omitempty"`
	KeyEnv  string   `yaml:"key_env" json:"key_env,omitempty"`
	Prices  *Prices  `yaml:"prices" json:"prices,omitempty"`
}

// Prices are US dollars per million tokens.
type Prices struct {
	Input     float64 `yaml:"input" json:"input"`
	Output    float64 `yaml:"output" json:"output"`
	CacheRead float64 `yaml:"cache_read" json:"cache_read"`
}

// Roles names the agent for each job.
type Roles struct {
	Planner  string `yaml:"planner" json:"planner" env:"PLANNER"`
	Coder    string `yaml:"coder" json:"coder" env:"CODER"`
	Reviewer string `yaml:"reviewer" json:"reviewer" env:"REVIEWER"`
	// Challengers is found on the machine when nil and no coder is set, and is nobody when empty.
	Challengers []string `yaml:"challengers" json:"challengers" env:"CHALLENGERS"`
	Judge       string   `yaml:"judge" json:"judge" env:"JUDGE"`
}

// Limits are the breakers' thresholds and the caps.
type Limits struct {
	SameFailure int           `yaml:"same_failure" json:"same_failure" env:"SAME_FAILURE"`
	Inner       int           `yaml:"inner" json:"inner" env:"INNER"`
	Steps       int           `yaml:"steps" json:"steps" env:"MAX_STEPS"`
	Time        time.Duration `yaml:"time" json:"time" env:"MAX_TIME"`
	// Cost is nil until a person chooses it. Only then does a subscription's notional cost count.
	Cost   *float64      `yaml:"cost" json:"cost" env:"MAX_COST"`
	Tokens int64         `yaml:"tokens" json:"tokens" env:"MAX_TOKENS"`
	Turn   time.Duration `yaml:"turn" json:"turn" env:"TURN"`
	Idle   time.Duration `yaml:"idle" json:"idle" env:"IDLE"`

	defaultCost float64
}

// Services are shell commands that manage what tests need.
type Services struct {
	Up    string `yaml:"up" json:"up,omitempty"`
	Reset string `yaml:"reset" json:"reset,omitempty"`
	Down  string `yaml:"down" json:"down,omitempty"`
}

// Gates chooses the checks.
type Gates struct {
	Detect   bool `yaml:"detect" json:"detect" env:"DETECT"`
	Mutation bool `yaml:"mutation" json:"mutation" env:"MUTATION"`
	// Skip names built-in gates that do not run.
	Skip     []string  `yaml:"skip" json:"skip,omitempty" env:"SKIP"`
	Commands []Command `yaml:"commands" json:"commands,omitempty" env:"-"`
	// CleanRoom lists the project's own commands, which must pass in a fresh clone. They are detected when nil.
	CleanRoom []string `yaml:"clean_room" json:"clean_room" env:"-"`
}

// Command is a gate that the shell runs.
type Command struct {
	Name      string `yaml:"name" json:"name"`
	Run       string `yaml:"run" json:"run"`
	JUnit     string `yaml:"junit" json:"junit,omitempty"`
	SARIF     string `yaml:"sarif" json:"sarif,omitempty"`
	Exclusive bool   `yaml:"exclusive" json:"exclusive,omitempty"`
}

// Sandbox confines agents, set-up and gates. Read and Write allow more paths, and Hide fewer.
type Sandbox struct {
	Enabled bool     `yaml:"enabled" json:"enabled" env:"SANDBOX"`
	Read    []string `yaml:"read" json:"read,omitempty"`
	Write   []string `yaml:"write" json:"write,omitempty"`
	Hide    []string `yaml:"hide" json:"hide,omitempty"`
}

// Notify says whom to tell when a run ends or needs a person.
type Notify struct {
	// Webhook is sent a POST with JSON.
	Webhook string `yaml:"webhook" env:"WEBHOOK"`
	// Command is run by the shell, with the same JSON on standard input.
	Command string `yaml:"command" env:"COMMAND"`
}

// Fleet is what a worker will take on.
type Fleet struct {
	// Repositories are the URLs that it may clone and push to. A * matches within one part of a path.
	Repositories []string `yaml:"repositories" env:"REPOSITORIES"`
	// Holdouts is a folder whose subfolders runs may name as their held-out tests.
	Holdouts string `yaml:"holdouts" env:"HOLDOUTS"`
}

// Allows reports whether a worker may take a run on that repository.
func (f Fleet) Allows(url string) bool {
	// A server may resolve dots or escapes to a path that the pattern does not cover.
	return !strings.Contains(url, "..") && !strings.ContainsAny(url, "%?#\\") && slices.ContainsFunc(f.Repositories, func(pattern string) bool {
		matched, _ := path.Match(pattern, url)
		return matched
	})
}

// horizonPerDefaultCaps is how many steps of declared horizon the default caps are sized for.
const horizonPerDefaultCaps = 20

// Defaults returns the settings before any layer. A declared horizon, in steps, scales the caps.
func Defaults(horizon int) Settings {
	d := loop.DefaultLimits()
	scale := max((horizon+horizonPerDefaultCaps-1)/horizonPerDefaultCaps, 1)
	return Settings{
		Limits: Limits{
			SameFailure: d.SameFailure, Inner: d.Inner, Turn: d.Turn, Idle: d.Idle,
			Steps: d.Steps * scale, Time: d.Time * time.Duration(scale), Tokens: d.Tokens * int64(scale),
			defaultCost: d.Cost * float64(scale),
		},
		TDD: true, Refactor: true,
		Gates:   Gates{Detect: true, Mutation: true},
		Sandbox: Sandbox{Enabled: true},
	}
}

// ForLoop gives the limits as the loop takes them.
func (l Limits) ForLoop() loop.Limits {
	limits := loop.Limits{
		SameFailure: l.SameFailure, Inner: l.Inner, Steps: l.Steps, Time: l.Time,
		Cost: l.defaultCost, Tokens: l.Tokens, Turn: l.Turn, Idle: l.Idle,
	}
	if l.Cost != nil {
		limits.Cost, limits.CapNotional = *l.Cost, true
	}
	return limits
}

// With returns the limits under the caps that something has now, which a person may have changed.
func (l Limits) With(now loop.Limits) Limits {
	l.Steps, l.Time, l.Tokens, l.defaultCost, l.Cost = now.Steps, now.Time, now.Tokens, now.Cost, nil
	if now.CapNotional {
		l.Cost = &now.Cost
	}
	return l
}

// KeyNames lists the variables in which the configured agents' keys are.
func (s Settings) KeyNames() []string {
	var names []string
	for _, agent := range s.Agents {
		if agent.KeyEnv != "" {
			names = append(names, agent.KeyEnv)
		}
	}
	return names
}
