package javascript

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// strykerSettings is a settings file for StrykerJS.
type strykerSettings struct {
	TestRunner    string   `json:"testRunner"`
	Mutate        []string `json:"mutate"`
	Reporters     []string `json:"reporters"`
	TempDirName   string   `json:"tempDirName"`
	DisableBail   bool     `json:"disableBail"`
	Plugins       []string `json:"plugins"`
	CommandRunner struct {
		Command string `json:"command"`
	} `json:"commandRunner"`
	// Events are written as they happen, so a run that its budget stops still has results.
	EventReporter struct {
		BaseDir string `json:"baseDir"`
	} `json:"eventReporter"`
}

// strykerMutant is a mutant in Stryker's events.
type strykerMutant struct {
	ID, FileName, Replacement, Status string
	Location                          struct{ Start, End struct{ Line, Column int } }
	CoveredBy, KilledBy               []string
}

var fates = map[string]lang.Fate{
	"Killed": lang.Killed, "Survived": lang.Survived, "NoCoverage": lang.Uncovered, "Timeout": lang.TimedOut,
	"CompileError": lang.Unbuildable, "RuntimeError": lang.Unbuildable,
}

// Mutate implements lang.Mutator, with StrykerJS.
func (js *JavaScript) Mutate(ctx context.Context, job lang.Job, opts lang.MutationOptions) (lang.MutationRun, error) {
	var run lang.MutationRun
	p := js.project(job)
	tests := p.testScript(p.testFiles())
	if tests.runner == "" {
		return run, &lang.Unavailable{Reason: "the package has no tests of its own that Stryker could run"}
	}
	scratch, err := os.MkdirTemp(job.Scratch, "stryker-")
	if err != nil {
		return run, err
	}
	// Its copy of the project must lie in the project, to find the packages that are installed above it.
	const copyDir = ".stryker-tmp"
	defer func() {
		script.RemoveInside(job.Root, path.Join(job.Project, copyDir))
		_ = os.RemoveAll(scratch)
	}()
	settings := strykerSettings{TestRunner: "command", Reporters: []string{"event-recorder"}, TempDirName: copyDir, Plugins: []string{}}
	settings.EventReporter.BaseDir = filepath.Join(scratch, "events")
	// One failure kills a mutant, so the rest of the tests need not run.
	bail := map[runner][]string{vitest: {"--bail=1"}, jest: {"--bail=1"}, mocha: {"--bail"}}[tests.runner]
	settings.CommandRunner.Command = strings.Join(append(slices.Clone(tests.builds), strings.Join(slices.Concat(tests.start, tests.options, bail), " ")), " && ")
	if plugin := "@stryker-mutator/" + string(tests.runner) + "-runner"; p.installed(plugin) {
		settings.TestRunner, settings.Plugins, settings.DisableBail = string(tests.runner), []string{plugin}, len(opts.Watch) > 0
	} else {
		run.Coverage = []string{"Stryker has no plug-in for the runner here, so it ran every test for each mutant, and does not say which test killed one."}
	}
	for _, file := range slices.Sorted(maps.Keys(opts.Lines)) {
		for _, lines := range opts.Lines[file] {
			settings.Mutate = append(settings.Mutate, fmt.Sprintf("%s:%d-%d", script.Relative(job.Project, file), lines.First, lines.Last))
		}
	}
	text, _ := json.Marshal(settings)
	config := filepath.Join(scratch, "stryker.json")
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return run, err
	}
	out, err := p.Exec(ctx, lang.Command{Argv: []string{"stryker", "run", config}, Limit: max(opts.Budget, 1)})
	if err != nil {
		return run, err
	} else if out.ExitCode != 0 && !out.TimedOut {
		return run, script.Answer{Output: out, Program: "stryker"}.Failure()
	}
	events := readStrykerEvents(settings.EventReporter.BaseDir)
	if len(events.mutants) == 0 && out.TimedOut {
		return run, &lang.Unavailable{Reason: "Stryker did not get to its first mutant within the time for mutation"}
	}
	for _, mutant := range events.mutants {
		run.Mutants = append(run.Mutants, p.describe(mutant))
	}
	run.Toothless = slices.DeleteFunc(slices.Clone(opts.Watch), func(test lang.Test) bool { return out.TimedOut || !events.killsNothing(test) })
	return run, nil
}

type strykerEvents struct {
	// mutants count lines and columns from 0.
	mutants []strykerMutant
	// tests has the ids of the tests by name.
	tests map[string][]string
}

func readStrykerEvents(dir string) strykerEvents {
	events, index := strykerEvents{tests: map[string][]string{}}, map[string]int{}
	entries, _ := os.ReadDir(dir) // it is missing if Stryker never started
	for _, entry := range entries {
		var event struct {
			strykerMutant
			MutantPlans []struct{ Mutant strykerMutant }
			Result      struct{ Tests []struct{ ID, Name string } }
		}
		if json.Unmarshal(script.ReadResult(filepath.Join(dir, entry.Name())), &event) != nil {
			continue
		}
		for _, test := range event.Result.Tests {
			events.tests[test.Name] = append(events.tests[test.Name], test.ID)
		}
		for _, plan := range event.MutantPlans {
			index[plan.Mutant.ID], events.mutants = len(events.mutants), append(events.mutants, plan.Mutant)
		}
		if i, planned := index[event.ID]; planned && strings.Contains(entry.Name(), "onMutantTested") {
			events.mutants[i].Status, events.mutants[i].KilledBy, events.mutants[i].CoveredBy = event.Status, event.KilledBy, event.CoveredBy
		}
	}
	return events
}

// killsNothing reports whether a test ran against every mutant that it covers, at least one, and passed each time.
func (e strykerEvents) killsNothing(test lang.Test) bool {
	ids := e.tests[strings.ReplaceAll(test.Name, separator, " ")]
	isIt := func(id string) bool { return slices.Contains(ids, id) }
	covers := false
	for _, mutant := range e.mutants {
		if slices.ContainsFunc(mutant.KilledBy, isIt) {
			return false
		}
		if slices.ContainsFunc(mutant.CoveredBy, isIt) {
			if covers = true; mutant.Status != "Killed" && mutant.Status != "Survived" {
				return false
			}
		}
	}
	return covers
}

func (p project) describe(m strykerMutant) lang.Mutant {
	file, _ := p.Rel(m.FileName)
	start, end := m.Location.Start, m.Location.End
	mutant := lang.Mutant{File: file, Line: start.Line + 1, Fate: lang.Untried}
	if fate, known := fates[m.Status]; known {
		mutant.Fate = fate
	}
	was := "the code"
	content, _ := p.ReadFile(file)
	if lines := strings.Split(string(content), "\n"); start.Line >= 0 && start.Line < len(lines) {
		line := []rune(lines[start.Line])
		if start.Line == end.Line {
			line = line[:max(min(end.Column, len(line)), 0)]
		}
		was = fmt.Sprintf("`%.100s`", string(line[max(min(start.Column, len(line)), 0):]))
	}
	mutant.Change = fmt.Sprintf("%s became `%.100s`", was, strings.Join(strings.Fields(m.Replacement), " "))
	return mutant
}
