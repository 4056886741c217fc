package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// Layers says where settings come from, besides the user's own file and the environment.
type Layers struct {
	// Repository is the repository's file as it is at the base commit, or nil.
	Repository []byte
	// Explicit is the path given with --config, or "".
	Explicit string
	// Horizon is the run's declared horizon in steps, or zero.
	Horizon int
}

// UserFile is the path of the user's own settings.
func UserFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "dualring", "config.yaml")
}

// Home is the state directory.
func Home() (string, error) {
	if home := os.Getenv("DUALRING_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "dualring"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for dualring's state (%w): set DUALRING_HOME", err)
	}
	return filepath.Join(user, ".local", "state", "dualring"), nil
}

// Load applies the layers in order, so that a later one wins, and validates the result.
func Load(layers Layers) (Settings, error) {
	s := Defaults(layers.Horizon)
	if err := s.applyFile(UserFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	if err := s.apply(layers.Repository, false); err != nil {
		return s, fmt.Errorf("%s: %w", FileName, err)
	}
	return s.Under(layers.Explicit)
}

// Under returns the settings with a file, unless that is "", and then the environment's variables over them.
func (s Settings) Under(file string) (Settings, error) {
	if s.Agents = maps.Clone(s.Agents); file != "" {
		if err := s.applyFile(file); err != nil {
			return s, err
		}
	}
	if err := env.ParseWithOptions(&s, env.Options{Prefix: "DUALRING_"}); err != nil {
		return s, fmt.Errorf("a DUALRING_ variable is wrong: %w", err)
	}
	return s, s.Validate()
}

func (s *Settings) applyFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	if err := s.apply(text, true); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// A relative path means the same wherever the command is run, and wherever the agent starts.
	dir, err := filepath.Abs(filepath.Dir(path))
	s.anchorPaths(dir)
	return err
}

func (s *Settings) anchorPaths(dir string) {
	anchor := func(path *string) {
		if rest, ok := strings.CutPrefix(*path+"/", "~/"); ok {
			home, _ := os.UserHomeDir()
			*path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	for _, paths := range [][]string{s.Sandbox.Read, s.Sandbox.Write, s.Sandbox.Hide} {
		for i := range paths {
			anchor(&paths[i])
		}
	}
	if s.Fleet.Holdouts != "" {
		anchor(&s.Fleet.Holdouts)
	}
	for _, agent := range s.Agents {
		if len(agent.Command) > 0 && strings.Contains(agent.Command[0], "/") {
			anchor(&agent.Command[0])
		}
	}
}

// privateKeys would hand a cloned repository the user's keys or machine.
var privateKeys = []string{"agents", "sandbox", "notify", "fleet"}

func (s *Settings) apply(text []byte, trusted bool) error {
	if len(text) > maxFileSize {
		return fmt.Errorf("it is larger than the limit of %d MB", maxFileSize>>20)
	}
	if !trusted {
		// Decoding resolves merge keys, which a look at the top-level nodes would miss.
		var keys map[string]yaml.Node
		_ = yaml.Unmarshal(text, &keys)
		for _, key := range privateKeys {
			if node, ok := keys[key]; ok {
				return fmt.Errorf("line %d: a repository's file cannot set %q: move it to %s, or to a file given with --config", node.Line, key, UserFile())
			}
		}
	}
	return Decode(text, s)
}

// Decode reads one YAML document into a struct, and refuses unknown keys with their lines.
func Decode(text []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return explain(err)
	}
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return explain(err)
		case next.Content[0].Tag != "!!null":
			return fmt.Errorf("line %d: a second YAML document starts here: remove the \"---\"", next.Line)
		}
	}
}

var (
	unknownKey = regexp.MustCompile(`field (.+) not found in type \S+`)
	wrongType  = regexp.MustCompile("cannot unmarshal !!\\w+ (?:(`.*`) )?into (\\S+)")
)

// explain puts the YAML library's errors in the user's terms instead of Go's.
func explain(err error) error {
	var typed *yaml.TypeError
	if !errors.As(err, &typed) {
		return fmt.Errorf("this is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	lines := slices.Clone(typed.Errors)
	for i, line := range lines {
		if m := unknownKey.FindStringSubmatch(line); m != nil {
			cure := "check its spelling and indentation"
			if m[1] != strings.ToLower(m[1]) {
				cure = "keys are in lower case"
			}
			lines[i] = strings.Replace(line, m[0], fmt.Sprintf("unknown key %q: %s", m[1], cure), 1)
		} else if m := wrongType.FindStringSubmatch(line); m != nil {
			lines[i] = strings.Replace(line, m[0], strings.TrimSuffix("expected "+describeType(m[2])+", not "+m[1], ", not "), 1)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

func describeType(name string) string {
	switch {
	case name == "time.Duration":
		return "a duration with its unit, such as 90s, 45m or 2h"
	case name == "bool":
		return "true or false"
	case name == "string":
		return "text"
	case strings.HasPrefix(name, "int"), strings.HasPrefix(name, "float"):
		return "a number"
	case strings.HasPrefix(name, "[]"):
		return "a list, such as [a, b]"
	}
	return "keys and values, such as \"key: value\""
}
