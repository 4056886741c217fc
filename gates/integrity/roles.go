// Package integrity decides, whatever the language, whether a change leaves alone what judges it.
package integrity

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/blueprint"
)

// Roles classifies files with the help of the languages.
type Roles []lang.Language

var (
	fixtureFolders = []string{"testdata", "__snapshots__", "__fixtures__", "test-data", "test_data"}
	testFolders    = []string{"test", "tests", "__tests__", "e2e"}
	testName       = regexp.MustCompile(`^test_.*\.\w+$|[_.-]test\.\w+$|\.spec\.[cm]?[jt]sx?$|_spec\.rb$|^tests?\.\w+$|\.bats$`)
	sourceName     = regexp.MustCompile(`\.(sh|bash|bats|py|rb|pl|t|php|lua|exs?|[cm]?[jt]sx?|c|cc|cpp|h|hpp|cs|rs|java|kt|scala|swift|dart|zig)$`)
)

// Of returns a file's role, and the language that claimed it, if any did.
func (r Roles) Of(file string) (lang.Role, lang.Language) {
	folders := strings.Split(path.Dir(file), "/")
	inAny := func(names []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(names, folder) })
	}
	if inAny(fixtureFolders) {
		return lang.Fixture, nil
	}
	for _, language := range r {
		if role := language.Role(file); role != lang.Unclaimed {
			return role, language
		}
	}
	name := path.Base(file)
	isSource := sourceName.MatchString(name)
	switch {
	case name == "dualring.yaml":
		return lang.Settings, nil
	case strings.EqualFold(name, "README.md"):
		return lang.Unclaimed, nil
	case isSource && (testName.MatchString(name) || inAny(testFolders) || inAny([]string{"spec"})):
		return lang.TestCode, nil
	case inAny(testFolders) || path.Ext(name) == ".golden" || path.Ext(name) == ".snap":
		return lang.Fixture, nil
	case isSource:
		return lang.Product, nil
	}
	return lang.Unclaimed, nil
}

// Matches reports whether a file is the pattern, lies in it, or fits it as a glob. A pattern may leave
// out leading folders, so that "testdata/*.golden" is found in any package, unless it starts with a slash.
func Matches(pattern, file string) bool {
	if exact, anchored := strings.CutPrefix(pattern, "/"); anchored {
		return exact == file
	}
	pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/")
	if pattern == "" {
		return false
	}
	return lang.Within(pattern, file) ||
		doublestar.MatchUnvalidated("**/"+pattern, file) || doublestar.MatchUnvalidated("**/"+pattern+"/**/*", file)
}

// Leave is what the blueprint allows to change although it is frozen.
type Leave []blueprint.TestChange

// File reports whether all of a file may change.
func (l Leave) File(file string) bool {
	return file != "" && slices.ContainsFunc(l, func(c blueprint.TestChange) bool { return Matches(c.Pattern, file) })
}

// Test reports whether a test may change or retire. Leave for a subtest extends to the test that holds it.
func (l Leave) Test(test lang.Test) bool {
	top := test
	top.Name, top.Parent = test.Top(), ""
	return l.File(test.File) || slices.ContainsFunc(l, func(c blueprint.TestChange) bool {
		globbed, _ := path.Match(c.Pattern, top.Name)
		return globbed || test.Is(c.Pattern) || top.Is(c.Pattern) || strings.HasPrefix(c.Pattern, top.Name+"/")
	})
}
