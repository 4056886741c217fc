package javascript

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
)

// coverage is how one run of tests is asked for line coverage.
type coverage struct {
	options, env []string
	// read adds the result to the report.
	read func()
}

var globMark = regexp.MustCompile(`[\[\](){}*?!+@]`)

func (s session) newCoverage(report *script.Report) coverage {
	files := slices.DeleteFunc(slices.Clone(s.opts.Cover), func(file string) bool { return !isSource(file) || !lang.Within(s.Project, file) })
	dir := filepath.Join(s.scratch, "coverage")
	off := coverage{options: map[runner][]string{vitest: {"--no-coverage"}, jest: {"--coverage=false"}}[s.runner], read: func() {}}
	on := coverage{read: func() { report.Covered = tool.Lcov(s.Job, script.ReadResult(filepath.Join(dir, "lcov.info"))) }}
	include := "--collectCoverageFrom="
	switch {
	case len(files) == 0:
		return off
	case s.runner == nodeTap:
		report.Note("Line coverage was not measured, as tap keeps it to itself.")
		return off
	case s.runner == jest:
		on.options = []string{"--coverage", "--coverageReporters=lcovonly", "--coverageDirectory=" + dir}
	case s.runner == vitest:
		providers := slices.DeleteFunc([]string{"v8", "istanbul"}, func(name string) bool { return !s.installed("@vitest/coverage-" + name) })
		if len(providers) == 0 {
			report.Note("Line coverage was not measured, as the project does not install @vitest/coverage-v8.")
			return off
		}
		include, on.options = "--coverage.include=", []string{
			"--coverage.enabled", "--coverage.provider=" + providers[0], "--coverage.reporter=lcovonly", "--coverage.reportOnFailure", "--coverage.reportsDirectory=" + dir,
		}
	default:
		return coverage{env: []string{"NODE_V8_COVERAGE=" + dir}, read: func() { s.readV8(report, dir, files) }}
	}
	for _, file := range files {
		on.options = append(on.options, include+globMark.ReplaceAllString(script.Relative(s.Project, file), "?"))
	}
	return on
}

// v8Range is a stretch of a script, in UTF-16 units, and how often it ran.
type v8Range struct{ StartOffset, EndOffset, Count int }

// readV8 reads what each Node process wrote of the files.
func (s session) readV8(report *script.Report, dir string, files []string) {
	loaded := map[string]bool{}
	entries, _ := os.ReadDir(dir) // it is missing if no process ended well
	for _, entry := range entries {
		var profile struct {
			Result []struct {
				URL       string
				Functions []struct{ Ranges []v8Range }
			}
		}
		_ = json.Unmarshal(script.ReadResult(filepath.Join(dir, entry.Name())), &profile) // half a file says nothing
		for _, result := range profile.Result {
			address, err := url.Parse(result.URL)
			if err != nil || !filepath.IsAbs(address.Path) {
				continue
			}
			if file, _ := s.Rel(address.Path); slices.Contains(files, file) {
				var ranges []v8Range
				for _, function := range result.Functions {
					ranges = append(ranges, function.Ranges...)
				}
				loaded[file] = true
				s.coverV8(report, file, ranges)
			}
		}
	}
	for _, file := range files {
		if !loaded[file] && len(entries) > 0 && len(s.builds) == 0 && !strings.HasSuffix(file, "ts") {
			s.coverV8(report, file, nil)
		}
	}
}

// coverV8 takes for each line of code the count of the innermost range around its start. Outer ranges come first.
func (s session) coverV8(report *script.Report, file string, ranges []v8Range) {
	content, _ := s.ReadFile(file)
	starts, size := []int{0}, 0
	for line := range strings.Lines(string(content)) {
		starts = append(starts, size+len(line)-len(strings.TrimLeft(line, " \t")))
		size += len(utf16.Encode([]rune(line)))
	}
	if len(ranges) > 0 && ranges[0].EndOffset != size {
		report.Note("Line coverage was not measured for code that is compiled as it loads.")
		return
	}
	ran := make([]bool, len(starts))
	for _, r := range ranges {
		first, _ := slices.BinarySearch(starts[1:], r.StartOffset)
		for line := first + 1; line < len(starts) && starts[line] < r.EndOffset; line++ {
			ran[line] = r.Count > 0
		}
	}
	tokens, _ := lex(content)
	for _, token := range tokens {
		if token.Starts && token.Kind != script.Mark && token.Line < len(starts) {
			report.Cover(file, token.Line, ran[token.Line])
		}
	}
}
