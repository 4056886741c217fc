package agent

import (
	"cmp"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
)

// kind is one way of reaching a model. It is a program, with launch and parse, or an API, with converse.
type kind struct {
	name string
	// family is that of the models that it uses when told of no other.
	family string
	// install and login are cures.
	install, login string

	launch func(*launch) error
	parse  func(*transcript) parser
	// hooks is how a CLI calls the guard.
	hooks string
	// signedIn says how a CLI is signed in, or nothing if it cannot tell.
	signedIn func(variables) string

	converse                  func(endpoint) conversation
	model, keyEnv, baseURLEnv string
}

var (
	commandKind = &kind{name: "command", launch: launchCommand, parse: parseCommand}
	// knownKinds need no settings. They are in order of preference.
	knownKinds = []*kind{claudeKind, codexKind, geminiKind, opencodeKind, anthropicKind, openAIKind}
)

func kindNamed(name string) *kind {
	if name == commandKind.name {
		return commandKind
	}
	if i := slices.IndexFunc(knownKinds, func(k *kind) bool { return k.name == name }); i >= 0 {
		return knownKinds[i]
	}
	return nil
}

// New returns the agent that spec describes. It starts nothing.
func New(spec Spec, runner proc.Runner) (Agent, error) {
	spec, k, err := resolve(spec)
	if err != nil {
		return nil, err
	}
	if k.converse != nil {
		return &apiAgent{spec: spec, kind: k}, nil
	}
	return &programAgent{spec: spec, kind: k, runner: runner}, nil
}

// resolve validates a spec and fills in its defaults.
func resolve(spec Spec) (Spec, *kind, error) {
	spec.Name = cmp.Or(spec.Name, spec.Kind)
	k := kindNamed(spec.Kind)
	var problem string
	switch address, err := url.Parse(spec.BaseURL); {
	case k == nil:
		problem = fmt.Sprintf("kind %q is unknown: use command, claude, codex, gemini, opencode, anthropic or openai", spec.Kind)
	case k == commandKind && (len(spec.Command) == 0 || spec.Command[0] == ""):
		problem = "it has no program: set command, as in `command: [/opt/agent, --quiet]`"
	case spec.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		problem = "base_url is not an address: give one such as https://llm.example/v1"
	case spec.BaseURL != "" && spec.Model == "" && (k == openAIKind || k == opencodeKind):
		problem = "it has a base_url but no model: set model to one that the server offers"
	case spec.KeyEnv != "" && spec.BaseURL == "" && k == opencodeKind:
		problem = "opencode takes key_env only with a base_url: otherwise sign in with `opencode auth login`"
	}
	if problem != "" {
		return spec, nil, fmt.Errorf("agent %s: %s", spec.Name, problem)
	}
	if len(spec.Command) == 0 && k.launch != nil {
		spec.Command = []string{k.name}
	}
	spec.Model = cmp.Or(spec.Model, k.model)
	// A provider's own key is never sent to another server unasked.
	if spec.BaseURL == "" {
		spec.KeyEnv = cmp.Or(spec.KeyEnv, k.keyEnv)
	}
	// One spelling for each family, so that "Claude" is not taken for another than "anthropic".
	spec.Family = cmp.Or(FamilyOf(spec.Family), strings.ToLower(spec.Family), FamilyOf(spec.Model))
	if spec.Family == "" && spec.BaseURL == "" {
		spec.Family = k.family
	}
	spec.Family = cmp.Or(spec.Family, loop.UnknownFamily)
	return spec, k, nil
}

// Known returns the agent that a name means when the settings do not define it.
func Known(name string) (Spec, bool) {
	if k := kindNamed(name); k == nil || k == commandKind {
		return Spec{}, false
	}
	return Spec{Name: name, Kind: name}, true
}

// Detect returns the known CLIs that are on env's PATH, and then the APIs whose usual key is set.
func Detect(env []string) []Spec {
	var found []Spec
	for _, k := range knownKinds {
		if spec, _ := Known(k.name); Check(spec, env) == nil {
			found = append(found, spec)
		}
	}
	return found
}

// CanEdit reports whether the agent can be a coder. API agents only read.
func CanEdit(spec Spec) bool {
	k := kindNamed(spec.Kind)
	return k != nil && k.launch != nil
}

// Check says what would stop the agent from starting, and the cure. It runs nothing.
func Check(spec Spec, env []string) error {
	spec, k, err := resolve(spec)
	if err != nil {
		return err
	}
	if failure := missingKey(spec, inherit(env)); failure != nil {
		return fmt.Errorf("%s. %s", failure.Message, failure.Cure)
	}
	if k.launch == nil {
		return nil
	}
	if _, err := findProgram(spec.Command[0], inherit(env)); err != nil {
		failure := missingProgram(spec, k)
		return fmt.Errorf("%s. %s", failure.Message, failure.Cure)
	}
	return nil
}

// findProgram gives no path and no error for a relative one, which is in a workspace that does not exist yet.
func findProgram(program string, env variables) (string, error) {
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		return "", nil
	}
	path, err := proc.LookPath(program, "", env)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path) // which also refuses a file that cannot be run
}
