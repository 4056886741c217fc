package lang

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Unformatted is the blocker at the first line that a formatter would change.
func Unformatted(formatter, file string, content, formatted []byte) finding.Finding {
	have, want := strings.Split(string(content), "\n"), strings.Split(string(formatted), "\n")
	i := 0
	for i < min(len(have), len(want))-1 && have[i] == want[i] {
		i++
	}
	return finding.Finding{
		Severity: finding.Blocker, Rule: formatter, File: file, Line: i + 1, Suggestion: "Run " + formatter + " on the file.",
		Detail: fmt.Sprintf("the file is not formatted: %s would write this line as %.200q", formatter, want[i]),
	}
}

// Formerly is the path that a file had before the change, which differs only if it moved unchanged.
func (d Diff) Formerly(ctx context.Context, file string) string {
	now, err := d.To.Read(ctx, file)
	if err != nil || d.From.Has(file) {
		return file
	}
	for _, change := range d.Changes {
		if change.Status != tree.Deleted {
			continue
		}
		if old, err := d.From.Read(ctx, change.Path); err == nil && bytes.Equal(old, now) {
			return change.Path
		}
	}
	return file
}
