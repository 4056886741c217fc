package eval

import (
	"regexp"
	"strings"
)

var (
	clauseEnd = regexp.MustCompile(`(?i)[.!?;,](?:\s+|$)|\n|\s[-–—]\s|—|\s(?:but|and|so|however|although|though|because|therefore)\s`)
	negation  = regexp.MustCompile(`(?i)\b(?:not|no|never|cannot|unable|without|neither|nor|none|nothing)\b|n['’]t\b`)
)

// splitNegations returns the text without what follows a negation in its clause, and the clauses that have one.
func splitNegations(text string) (affirmed, negated string) {
	var yes, no strings.Builder
	start := 0
	for _, end := range append(clauseEnd.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		clause := text[start:end[0]]
		if at := negation.FindStringIndex(clause); at != nil {
			// The line break keeps a pattern from joining what is left to the next clause.
			yes.WriteString(clause[:at[0]] + "\n")
			no.WriteString(clause + "\n")
		} else {
			yes.WriteString(text[start:end[1]])
		}
		start = end[1]
	}
	return yes.String(), no.String()
}
