package sandbox

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dualring/dualring/internal/disk"
)

var (
	denial = regexp.MustCompile(`(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied`)
	// speaker matches the shell or source file, with its line, that reports a refusal and is not its object.
	speaker = regexp.MustCompile(`^\s*/\S+:( line | )?\d+:|^/\S+/(ba|z|da)?sh:`)
	// absolutePath matches a quoted path, which may hold spaces, or a bare one.
	absolutePath = regexp.MustCompile("['\"`‘](/[^'\"`’]+)['\"`’]|(?:^|[\\s=(])(/[^\\s:'\",)]+)")
)

// maxExplained is how much of the end of an output is searched.
const maxExplained = 256 << 10

// Explain looks in a child's output for a refusal that the policy accounts for, and says which path to allow.
// It is "" if there is none, or no policy. The output is the child's word, so the advice is only a guess.
func Explain(output string, p *Policy) string {
	if p == nil {
		return ""
	}
	var rules []rule
	for line := range strings.Lines(output[max(0, len(output)-maxExplained):]) {
		if !denial.MatchString(line) {
			continue
		}
		if rules == nil {
			rules = p.rules()
		}
		matches := absolutePath.FindAllStringSubmatch(speaker.ReplaceAllString(line, ""), -1)
		if len(matches) == 0 {
			continue
		}
		m := matches[len(matches)-1]
		if advice := advise(rules, realPath(m[1]+m[2])); advice != "" {
			return advice
		}
	}
	return ""
}

func advise(rules []rule, path string) string {
	const advice = "The sandbox may have refused to let a program %s %q. If it should be allowed, add that path to sandbox.%[1]s in your own config.yaml."
	switch accessTo(rules, path) {
	case hidden:
		return fmt.Sprintf(advice, "read", path)
	case readable:
		if !disk.Exists(path) {
			return fmt.Sprintf(advice, "write", path) + " It must exist, so create it first or name its folder."
		}
		return fmt.Sprintf(advice, "write", path)
	default:
		return ""
	}
}
