package blueprint

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Allow returns a blueprint's text with more entries under Test Changes.
func Allow(text string, changes []TestChange) (string, error) {
	text = strings.TrimRight(text, "\n") + "\n\n## Test Changes\n\n"
	for _, change := range changes {
		if strings.ContainsAny(change.Pattern, "`\r\n") {
			return "", fmt.Errorf("%q cannot be listed under Test Changes: it has a backtick or a line break", change.Pattern)
		}
		text += fmt.Sprintf("- `%s`: %s\n", change.Pattern, strings.Join(strings.Fields(change.Reason), " "))
	}
	parsed, err := Parse([]byte(text))
	if err != nil {
		return "", err
	}
	for _, change := range changes {
		pattern := strings.TrimPrefix(change.Pattern, "./")
		if !slices.ContainsFunc(parsed.TestChanges, func(listed TestChange) bool { return listed.Pattern == pattern }) {
			return "", errors.New("the blueprint cannot take " + change.Pattern + " under Test Changes: it may end inside a code fence or a comment")
		}
	}
	return text, nil
}

// OnlyAllowsMore reports whether b is the earlier blueprint with more Test Changes, and asks for nothing else.
func (b *Blueprint) OnlyAllowsMore(earlier *Blueprint) bool {
	rest := *b
	rest.Version, rest.TestChanges = earlier.Version, earlier.TestChanges
	return len(b.TestChanges) > len(earlier.TestChanges) && reflect.DeepEqual(&rest, earlier)
}
