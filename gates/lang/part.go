package lang

import "strings"

// Refitter is a language whose frozen tests can be run where their files cannot simply be put back: a test
// double has gained a method, tests have moved, or one test of a file may change.
type Refitter interface {
	// Parts cuts a TestCode file, which Clean has been applied to. It returns false if the file does not parse.
	// Of a product file in which an Embedder has found tests other than examples, it returns only the test code.
	Parts(path, text string) ([]Part, bool)
}

// Part is a declaration or a statement. A frozen part is run with its frozen text. A new one is left out,
// unless code that stays needs it.
type Part struct {
	// Name pairs it with its frozen self. For a test or a helper it is that of the Unit.
	Name       string
	Start, End int
	// Stub stands in for it if it is left out.
	Stub string
	// Declares are the names by which other code needs it.
	Declares []string
	// Uses are the names that it mentions. One that is selected from something else starts with a dot.
	Uses []string
	// Shadows are the uses whose meaning it could change.
	Shadows []string
	// Eager is whether it runs without being called, as an initializer does.
	Eager bool
	// Member is whether an interface may ask for it. Of names its type, if it stands outside that.
	Member bool
	Of     string

	// Import parts say in Binds what each name is bound to. Unnamed stands for what has an effect and no name.
	Import bool
	Binds  map[string]string

	// Parts are its members, the test doubles inside it, or the entries of an import's list.
	// A new one goes in at Insert, followed by Separator.
	Parts     []Part
	Insert    int
	Separator string
}

// Unnamed is a key of Part.Binds.
const Unnamed = "*"

// Clean is a file's text without a byte order mark, and with plain line ends.
func Clean(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
}
