package workspace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/internal/workspace"
)

func TestSubjectsAreImitated(t *testing.T) {
	conventional := workspace.Subjects{"fix(csv): quote cells", "chore!: drop Go 1.20", "Release 2"}
	assert.Equal(t, "feat: add a writer", conventional.Imitate("feat", "Add a\nwriter."))
	assert.Equal(t, "feat: CSV is quoted", conventional.Imitate("feat", "CSV is quoted"))
	assert.Equal(t, "feat(csv): add a writer", conventional.Imitate("fix", "feat(csv): add a writer"))
	assert.Equal(t, "feat: Add a writer", workspace.Subjects{"fix: Quote cells"}.Imitate("feat", "Add a writer"))
	assert.Equal(t, "Add a writer", workspace.Subjects{"csv: quote cells", "Drop Go 1.20", "fix: a typo"}.Imitate("feat", "Add a writer"))
	assert.Equal(t, "Add a writer", workspace.Subjects{}.Imitate("feat", "Add a writer"))
}

func TestCleanMessage(t *testing.T) {
	assert.Equal(t, "Quote cells\n\nCommas broke rows.",
		workspace.CleanMessage("\nQuote\x00 cells \r\nCommas broke rows.\r\n\nSigned-off-by: A Person <a@example.com>\nDualring-Run: other"))
	assert.Empty(t, workspace.CleanMessage(strings.Repeat("long ", 30)+"\n\nBody."))
	long := workspace.CleanMessage("Subject\n\n" + strings.Repeat("A whole line.\n", 1000))
	assert.Less(t, len(long), 4001)
	assert.True(t, strings.HasSuffix(long, "\nA whole line."))
}
