package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dualring/dualring/internal/finding"
	"time"
)

// The length is checked apart, as a counted repeat of these classes takes two milliseconds to compile.
var nameForm = regexp.MustCompile(`^[\pL\pN][\pL\pN_.: -]*$`)

func plainName(name string) bool {
	return utf8.RuneCountInString(name) <= 60 && nameForm.MatchString(name)
}

// Validate reports every setting that cannot work.
func (s Settings) Validate() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	l := s.Limits
	require(l.SameFailure >= 1, "limits.same_failure must be at least 1")
	require(l.Inner >= 1, "limits.inner must be at least 1")
	require(l.Steps >= 1, "limits.steps (--max-steps) must be at least 1")
	require(l.Tokens >= 1, "limits.tokens (--max-tokens) must be at least 1")
	require(l.Cost == nil || *l.Cost > 0 && !math.IsInf(*l.Cost, 1), "limits.cost (--max-cost) must be more than 0 dollars")
	require(l.Time >= time.Millisecond, "limits.time (--max-time) must be a duration above 0, such as 2h")
	require(l.Turn >= time.Millisecond, "limits.turn must be a duration above 0, such as 45m")
	require(l.Idle >= time.Millisecond, "limits.idle must be a duration above 0, such as 10m")
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		require(plainName(name), "the agent's name %q must be up to 60 letters, digits, dots, dashes or underscores", name)
	}
	for _, path := range s.Copy {
		require(filepath.IsLocal(path), "copy: %q must be a path inside the repository", path)
	}
	require(s.Notify.Webhook == "" || strings.HasPrefix(s.Notify.Webhook, "http"), "notify.webhook must be an http or https address")
	var names []string
	for i, gate := range s.Gates.Commands {
		require(plainName(gate.Name), "gates.commands: entry %d needs a name of up to 60 letters, digits, dots, dashes or underscores", i+1)
		require(!slices.Contains(names, gate.Name), "gates.commands: two gates are named %q", gate.Name)
		require(gate.Run != "", "gates.commands: %q needs a command under \"run\"", gate.Name)
		for _, report := range []string{gate.JUnit, gate.SARIF} {
			require(report == "" || filepath.IsLocal(report), "gates.commands: the report %q must be a path inside the repository", report)
		}
		names = append(names, gate.Name)
	}
	require(!slices.ContainsFunc(s.Gates.CleanRoom, func(run string) bool { return strings.TrimSpace(run) == "" }), "gates.clean_room: an entry is empty, and must be a command")
	for _, gate := range s.Gates.Skip {
		require(!slices.Contains(names, gate), "gates.skip: %q is one of your commands; remove it from gates.commands instead", gate)
		require(gate != "mutation", "gates.skip: set gates.mutation to false instead of naming it here")
		require(!finding.Essential(gate), "gates.skip: %q cannot be skipped, as a run's verdict rests on it", gate)
	}
	return errors.Join(problems...)
}
