package sandbox

import (
	"slices"
	"strings"
)

// WithTemp returns env with programs' temporary files sent to dir, since a confined child cannot write /tmp.
// A JVM ignores TMPDIR, so it is told through JAVA_TOOL_OPTIONS, in which the last setting wins.
func WithTemp(env []string, dir string) []string {
	var java string
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		options, isJava := strings.CutPrefix(entry, "JAVA_TOOL_OPTIONS=")
		if isJava {
			java = options
		}
		return isJava || strings.HasPrefix(entry, "TMPDIR=")
	})
	if ours := `-XX:-UsePerfData "-Djava.io.tmpdir=` + dir + `"`; !strings.HasSuffix(java, ours) {
		java = strings.TrimSpace(java + " " + ours)
	}
	return append(env, "TMPDIR="+dir, "JAVA_TOOL_OPTIONS="+java)
}
