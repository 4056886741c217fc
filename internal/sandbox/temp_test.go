package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/internal/sandbox"
)

func TestWithTempKeepsTheUsersJavaOptions(t *testing.T) {
	want := []string{"A=1", "TMPDIR=/a b", `JAVA_TOOL_OPTIONS=-Xmx1g -XX:-UsePerfData "-Djava.io.tmpdir=/a b"`}
	assert.Equal(t, want, sandbox.WithTemp([]string{"TMPDIR=/tmp", "JAVA_TOOL_OPTIONS=-Xmx1g", "A=1"}, "/a b"))
	assert.Equal(t, want, sandbox.WithTemp(want, "/a b"))
}
