package tool

import (
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Lcov says by file and line whether code ran, from a report in the LCOV format.
func Lcov(job lang.Job, report []byte) map[string]map[int]bool {
	covered := map[string]map[int]bool{}
	var lines map[int]bool
	for line := range strings.Lines(string(report)) {
		kind, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		if kind == "SF" {
			lines = map[int]bool{}
			if file, inside := job.Rel(value); covered[file] != nil {
				lines = covered[file]
			} else if inside {
				covered[file] = lines
			}
		} else if fields := strings.Split(value, ","); kind == "DA" && len(fields) > 1 && lines != nil {
			number, _ := strconv.Atoi(fields[0])
			lines[number] = lines[number] || fields[1] != "0"
		}
	}
	return covered
}
