// Package sandbox confines child processes to the files that their job needs.
package sandbox

// Policy says what a child may touch. It may read whatever is not hidden, and write only under Write.
// The most specific path wins, so a workspace can be opened inside a hidden state directory.
type Policy struct {
	Write []string `json:"write"`
	// Read reopens paths under a hidden one, and makes paths under a writable one read-only.
	Read []string `json:"read"`
	Hide []string `json:"hide"`
}
