// Package blueprint reads the document that says what a run must achieve.
package blueprint

// Kind decides what proves the work.
type Kind string

// The kinds.
const (
	Feature  Kind = "feature"
	Fix      Kind = "fix"
	Refactor Kind = "refactor"
	Upgrade  Kind = "upgrade"
	Docs     Kind = "docs"
	Tests    Kind = "tests"
)

// NeedsFailingTest reports whether a mapped test must fail without the change.
func (k Kind) NeedsFailingTest() bool { return k == Feature || k == Fix }

// Item is a use case, an acceptance criterion or a requirement.
type Item struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// TestChange allows changing or retiring what is otherwise frozen.
type TestChange struct {
	// Pattern is a path, a doublestar glob, a folder or a test's name.
	Pattern string `json:"pattern"`
	Reason  string `json:"reason"`
}

// Blueprint is a parsed and valid blueprint.
type Blueprint struct {
	Version      string `json:"blueprint_version"`
	Title        string `json:"title"`
	Task         string `json:"task"`
	Kind         Kind   `json:"kind"`
	UseCases     []Item `json:"use_cases"`
	Criteria     []Item `json:"criteria"`
	Requirements []Item `json:"requirements"`
	// Small work has its tests and its change written in one turn.
	Small bool `json:"small,omitempty"`
	// Tests maps a criterion's id to the names of the tests that prove it.
	Tests       map[string][]string `json:"tests"`
	TestChanges []TestChange        `json:"test_changes"`
	// Scope lists the paths, folders or globs that the change should stay within. Empty is anywhere.
	// For the kind Tests it names the code under test.
	Scope []string `json:"scope"`
	// CoverageFloor is a percentage of lines. Zero is none.
	CoverageFloor float64 `json:"coverage_floor"`
	// VisualRef is the path in the repository of a design reference.
	VisualRef    string `json:"visual_ref,omitempty"`
	VisualStrict bool   `json:"visual_strict,omitempty"`
}
