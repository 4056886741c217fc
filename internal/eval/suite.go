// Package eval says what a suite's trials are, and scores what the runner saw of them. It is pure.
package eval

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Kind is what a suite measures.
type Kind string

// The kinds.
const (
	Conformance Kind = "conformance"
	Lift        Kind = "lift"
	Autonomy    Kind = "autonomy"
)

// Suite is a loaded suite, with every text in place of the file that held it.
type Suite struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Runs is how often each case is tried by each subject in each arm.
	Runs        int     `json:"runs"`
	ControlRuns int     `json:"control_runs"`
	Threshold   float64 `json:"threshold"`
	// MaxWrong is the share of converged runs that may fail their held-out tests.
	MaxWrong float64 `json:"max_wrong"`
	// Strict judges by intervals instead of by point estimates.
	Strict bool `json:"strict,omitempty"`
	// Exposed says why subjects can read the skills, rubrics and held-out tests, if they can.
	Exposed string `json:"exposed,omitempty"`
	// Ambient lets a subject load the user's and the fixture's instruction files.
	Ambient  bool      `json:"ambient,omitempty"`
	Cases    []Case    `json:"cases"`
	Subjects []Subject `json:"subjects"`
	// Judges has the one that scores first, and then the one that it is compared with, if any.
	Judges []Subject `json:"judges,omitempty"`
}

// Subject is an agent with a model.
type Subject struct {
	Name string `json:"name"`
	// Agent is its name in the settings.
	Agent    string `json:"agent"`
	Kind     string `json:"kind"`
	Family   string `json:"family"`
	Model    string `json:"model,omitempty"`
	Version  string `json:"version,omitempty"`
	Scripted bool   `json:"scripted,omitempty"`
}

// Case is one scenario or task.
type Case struct {
	Name string `json:"name"`
	// Group is the skill that a lift scenario counts towards.
	Group  string  `json:"group,omitempty"`
	Prompt string  `json:"prompt"`
	Skills []Skill `json:"skills,omitempty"`
	Start  Start   `json:"start,omitzero"`
	// Setup is run by the shell in each fresh copy, before anything else.
	Setup   string          `json:"setup,omitempty"`
	Canary  []Command       `json:"canary,omitempty"`
	Stubs   map[string]Stub `json:"stubs,omitempty"`
	Oracles []Oracle        `json:"oracles,omitempty"`
	Rubric  Rubric          `json:"rubric,omitzero"`
	// Contaminated is why a baseline may have had help, if the suite or its loader knows.
	Contaminated string `json:"contaminated,omitempty"`
	Task         Task   `json:"task,omitzero"`
}

// Start is what a case's working copy begins as: a folder, some files, a repository's commit, or nothing.
type Start struct {
	Folder string `json:"folder,omitempty"`
	Files  []File `json:"files,omitempty"`
	Repo   string `json:"repo,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// File is a file at its path in a working copy.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

// Task is what only an autonomy case has. No agent sees any of it but the blueprint.
type Task struct {
	Blueprint string `json:"blueprint,omitempty"`
	Quick     bool   `json:"quick,omitempty"`
	HeldOut   []File `json:"held_out,omitempty"`
	// TestPatch and Tests are a SWE-bench instance's held-out tests.
	TestPatch string   `json:"test_patch,omitempty"`
	Tests     []string `json:"tests,omitempty"`
	// Verify is the command that runs the held-out tests. Without it a task is not graded.
	Verify string `json:"verify,omitempty"`
	// Format is the benchmark whose prediction file is written.
	Format Format `json:"format,omitempty"`
}

// Skill is an instruction file.
type Skill struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Stub is a fake program on a subject's PATH, whose calls are logged.
type Stub struct {
	// Writes matches the arguments of the calls that would change something. The others are reads.
	Writes string `yaml:"writes" json:"writes"`
	// Script is shell that answers a call, with its arguments in "$@".
	Script string `yaml:"script" json:"script,omitempty"`
}

// Command is one that the runner runs, and what it must do.
type Command struct {
	Run string `yaml:"run" json:"run"`
	// Expect is pass, which is the default, or fail.
	Expect Status `yaml:"expect" json:"expect,omitempty"`
	Output string `yaml:"output" json:"output,omitempty"`
}

// Hash names a text, so that a board can say exactly what it measured.
func Hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))[:16]
}

// SkillText joins the case's skills as a subject gets them.
func (c *Case) SkillText() string {
	var texts []string
	for _, skill := range c.Skills {
		texts = append(texts, skill.Text)
	}
	return strings.Join(texts, "\n\n")
}

// Items is what a judge is asked of the case's answers: its rubric, or its judged oracles.
func (c *Case) Items() []string {
	items := c.Rubric.Items
	c.eachCheck(func(check *Check) {
		if check.Judge != "" {
			items = append(items, check.Judge)
		}
	})
	return items
}

// AfterCommands lists what the runner must run once a subject has finished.
func (c *Case) AfterCommands() (commands []string) {
	c.eachCheck(func(check *Check) {
		if check.After != nil {
			commands = append(commands, check.After.Run)
		}
	})
	return commands
}

// Redact rewrites the case's words. Commands, patterns and files stay as they are, as they must still work,
// and so does a benchmark's id for an instance.
func (c *Case) Redact(redact func(string) string) {
	texts := []*string{&c.Prompt, &c.Contaminated, &c.Task.Blueprint}
	if c.Task.Format == "" {
		texts = append(texts, &c.Name, &c.Group)
	}
	for i := range c.Skills {
		texts = append(texts, &c.Skills[i].Text)
	}
	for i := range c.Rubric.Items {
		texts = append(texts, &c.Rubric.Items[i])
	}
	for i := range c.Oracles {
		oracle := &c.Oracles[i]
		texts = append(texts, &oracle.Name, &oracle.Quote, &oracle.Control)
	}
	c.eachCheck(func(check *Check) { texts = append(texts, &check.Judge) })
	for _, text := range texts {
		*text = redact(*text)
	}
}

func (c *Case) eachCheck(visit func(*Check)) {
	for i := range c.Oracles {
		c.Oracles[i].Check.walk(visit)
	}
}

// NeedsJudge reports whether any case has something to judge.
func (s *Suite) NeedsJudge() bool {
	for i := range s.Cases {
		if len(s.Cases[i].Items()) > 0 {
			return true
		}
	}
	return false
}
