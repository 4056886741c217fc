package javascript

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tap"
)

// listen starts the runner once, on at least the given files or else on all, and adds what it says to the report.
func (s session) listen(ctx context.Context, report *script.Report, files, options, env []string) (script.Ending, error) {
	events := filepath.Join(s.scratch, rand.Text())
	// The path is in the listener's own folder, so that the code under test finds it in no variable.
	if err := os.WriteFile(filepath.Join(s.scratch, "assets", "destination"), []byte(events), 0o600); err != nil {
		return script.Ending{}, err
	}
	paths := s.Arguments(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !s.tree.Has(file) }))
	cmd := lang.Command{Argv: []string{"sh", "-c", strings.Join(s.command(paths, quoted(options...)), " ")}, Env: env, Limit: s.opts.Limit}
	var printed bytes.Buffer
	if s.runner == nodeTap || s.runner == anyTap {
		cmd.Stdout = &printed
	}
	out, err := s.Exec(ctx, cmd)
	if err != nil {
		return script.Ending{}, err
	}
	if _, err := os.Lstat(events); err != nil && out.ExitCode == 127 && printed.Len() == 0 {
		return script.Ending{}, &lang.Unavailable{Reason: fmt.Sprintf("%s: %s", script.Missing(s.program()), lang.UsefulEnd(out.Tail))}
	}
	if cmd.Stdout != nil {
		if err := os.WriteFile(events, s.tapEvents(tap.Parse(lang.Plain(printed.String())), out), 0o600); err != nil {
			return script.Ending{}, err
		}
	}
	return report.Read(events, out)
}

// program names what the script needs installed to run its tests.
func (s testScript) program() string {
	if s.runner == anyTap || slices.Contains(s.start, "react-scripts") || slices.Contains(s.start, "craco") {
		return program(s.start)[0]
	}
	return string(s.runner)
}

// command is the words for a shell that start the runner with our listener. Old versions refuse options that they do not know.
func (s session) command(paths, options []string) []string {
	listener, own := filepath.Join(s.scratch, "assets", string(s.runner)), s.options
	since := func(major int, words ...string) []string {
		if s.major(string(s.runner)) < major {
			return nil
		}
		return words
	}
	if (s.runner == ava || s.runner == nodeTap) && slices.ContainsFunc(own, func(word string) bool { return !strings.HasPrefix(word, "-") }) {
		paths = nil // the script names the files
	}
	switch s.runner {
	case vitest:
		if len(own) > 0 && slices.Contains([]string{"run", "watch", "dev"}, own[0]) {
			own = own[1:]
		}
		own = slices.DeleteFunc(slices.Clone(own), func(word string) bool { return word == "--run" || word == "--passWithNoTests" })
		return slices.Concat(s.start, []string{"run"}, quoted(paths...), own, options,
			quoted("--reporter="+listener+".mjs", "--bail=0", "--passWithNoTests"), since(3, "--includeTaskLocation"))
	case jest:
		for i, file := range paths {
			paths[i] = regexp.QuoteMeta(file[1:]) + "$"
		}
		return slices.Concat(s.start, quoted(paths...), own, options, quoted("--ci", "--bail=0", "--no-watchman", "--watchAll=false", "--forceExit",
			"--passWithNoTests", "--testLocationInResults", "--reporters="+listener+".cjs"))
	case mocha:
		return slices.Concat(s.start, own, options, since(4, "--exit"), since(6, "--no-bail"), since(8, "--no-parallel"), quoted("--reporter", listener+".cjs"))
	case node:
		return slices.Concat(s.start, options, quoted("--test-reporter="+listener+".mjs"), own)
	case ava:
		start := slices.Clone(s.start[:len(s.start)-1])
		if !slices.ContainsFunc(start, isNode) {
			start = append(start, "node")
		}
		return slices.Concat(start, quoted(listener+".mjs"), quoted(paths...), own, options, []string{"--no-fail-fast"})
	case tape:
		return slices.Concat(s.start, quoted("-r", listener+".cjs"), own)
	case nodeTap:
		noCoverage := "--disable-coverage"
		if s.major("tap") < 18 {
			noCoverage = "--no-coverage"
		}
		return slices.Concat(s.start, own, []string{"--reporter=tap", "--no-bail", noCoverage}, quoted(paths...))
	default:
		return slices.Concat(s.start, own)
	}
}

// only is the options that leave out all but some tests, as far as the runner can.
func (r runner) only(tests []lang.Test) []string {
	var names, matches []string
	for _, test := range tests {
		parts := strings.Split(test.Name, separator)
		if r != node { // which matches each level by itself
			parts = parts[len(parts)-1:]
		}
		for _, part := range parts {
			names = append(names, regexp.QuoteMeta(part))
		}
		matches = append(matches, "--match=*"+test.Name)
	}
	const longestPattern = 60_000
	pattern := "(" + strings.Join(sorted(names), "|") + ")$"
	if len(pattern) > longestPattern {
		return nil
	}
	return map[runner][]string{
		vitest: {"--testNamePattern=" + pattern}, jest: {"--testNamePattern=" + pattern}, mocha: {"--grep", pattern},
		node: {"--test-name-pattern=" + pattern}, ava: matches,
	}[r]
}
