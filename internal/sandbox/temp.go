package sandbox

import (
	"strings"

	"github.com/dualring/dualring/internal/environ"
)

// WithTemp returns env with programs' temporary files sent to dir, since a confined child cannot write /tmp.
// A JVM ignores TMPDIR, so it is told through JAVA_TOOL_OPTIONS, in which the last setting wins.
func WithTemp(env []string, dir string) []string {
	java := environ.Get(env, "JAVA_TOOL_OPTIONS")
	if ours := `-XX:-UsePerfData "-Djava.io.tmpdir=` + dir + `"`; !strings.HasSuffix(java, ours) {
		java = strings.TrimSpace(java + " " + ours)
	}
	return environ.With(env, "TMPDIR="+dir, "JAVA_TOOL_OPTIONS="+java)
}
