package javascript

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/proc"
)

// runner is a test runner to which we can listen.
type runner string

const (
	vitest runner = "vitest"
	jest   runner = "jest"
	mocha  runner = "mocha"
	node   runner = "node"
)

// testScript is what a package's "test" script does. Its words keep their quotes, for a shell.
type testScript struct {
	// runner is "" if the script starts none that we know.
	runner runner
	// start runs it, and options are the script's own for it.
	start, options []string
	// builds are the commands before it that compile code.
	builds []string
	// foreign is whether it may start some other runner.
	foreign bool
}

var (
	shellWord  = regexp.MustCompile(`&&|\|\||[;|]|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;|&"'\\]|&[^&\s])+`)
	assignment = regexp.MustCompile(`^\w+=`)
	building   = regexp.MustCompile(`^(tsc|tsup|tsdown|babel|swc|rollup|esbuild|webpack|unbuild|vite build|[\w/. -]*\b(build|compile)[\w.-]*$)`)
	harmless   = regexp.MustCompile(`^(echo|exit|true|eslint|xo|standard|prettier|biome|tsc|tsd|turbo|nx|lerna)\b|` +
		`^(npm|pnpm|yarn|bun)\b.*(\s(-r|--recursive|--filter|-F|-ws?|--workspaces?|workspaces?)\b)`)
	// unwanted matches the options that watch, stop early, rewrite snapshots, or report in another way than ours.
	unwanted = regexp.MustCompile(`^(-[bu]|--(no-)?(watch(All)?|bail|ui|update(Snapshot)?|coverage(\.[\w.]+)?|json|experimental-test-coverage|` +
		`test-update-snapshots|test-coverage-\w+|test-reporter(-destination)?|reporters?|outputFile[\w.]*)(=.*)?)$`)
	takesValue = regexp.MustCompile(`^(-R|--(reporters?|test-reporter(-destination)?|outputFile[\w.]*))$`)
)

// maxScriptDepth stops scripts that run each other in a circle.
const maxScriptDepth = 5

// commands lists the words of each command that a script runs, through the other scripts that it names.
func commands(m manifest, name string, depth int) [][]string {
	if m.Scripts[name] == "" || depth > maxScriptDepth {
		return nil
	}
	all := commands(m, "pre"+name, depth+1)
	var words []string
	for _, word := range append(shellWord.FindAllString(m.Scripts[name], -1), ";") {
		if !slices.Contains([]string{"&&", "||", ";", "|"}, word) {
			words = append(words, word)
			continue
		}
		if len(words) > 0 {
			all = append(all, expand(m, words, depth)...)
		}
		words = nil
	}
	return all
}

func expand(m manifest, words []string, depth int) [][]string {
	at := max(slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) && word != "cross-env" }), 0)
	rest := slices.DeleteFunc(slices.Clone(words[at+1:]), func(word string) bool { return slices.Contains([]string{"run", "-s", "--silent", "--"}, word) })
	var all [][]string
	switch words[at] {
	case "npm", "pnpm", "yarn", "bun":
		if len(rest) > 0 && (words[at] != "bun" || rest[0] != "test") {
			all = commands(m, rest[0], depth+1)
		}
		for i := range all {
			all[i] = slices.Concat(words[:at], all[i])
		}
		if len(all) > 0 {
			all[len(all)-1] = append(all[len(all)-1], rest[1:]...)
		}
	case "run-s", "run-p", "npm-run-all":
		for _, pattern := range rest {
			for _, name := range scriptNames(m) {
				if matched, _ := path.Match(strings.Trim(pattern, `"'`), name); matched {
					all = append(all, commands(m, name, depth+1)...)
				}
			}
		}
	}
	if len(all) == 0 {
		return [][]string{words}
	}
	return all
}

func readTestScript(m manifest) testScript {
	var s testScript
	for _, words := range commands(m, "test", 0) {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "cross-env" })
		kind, at := findRunner(words)
		text := strings.Join(words, " ")
		switch {
		case s.runner != "":
			s.foreign = s.foreign || !harmless.MatchString(text)
		case kind != "":
			s.runner, s.start, s.options = kind, words[:at+1], wantedOptions(words[at+1:])
			// What only measures coverage, or finds the program, is left out.
			if first := slices.IndexFunc(words, func(w string) bool { return !assignment.MatchString(w) }); slices.Contains(wrappers, words[first]) {
				program := at
				if kind == node {
					program = slices.IndexFunc(words, isNode)
				}
				s.start = slices.Concat(words[:first], words[program:at+1])
			}
			s.start = wantedOptions(s.start)
		case building.MatchString(text) && !strings.Contains(text, "--noEmit"):
			s.builds = append(s.builds, text)
		case !harmless.MatchString(text):
			s.foreign = true
		}
	}
	return s
}

var wrappers = []string{"nyc", "c8", "npx", "bunx", "pnpm", "yarn"}

func isNode(word string) bool { return word == "node" || word == "tsx" }

// findRunner says which runner a command starts, and which word does so.
func findRunner(words []string) (runner, int) {
	for i, word := range words {
		name := word
		if strings.Contains(word, "node_modules/") {
			name = strings.TrimSuffix(strings.TrimSuffix(path.Base(word), ".js"), ".mjs")
		}
		switch {
		case word == "--test" && slices.ContainsFunc(words[:i], isNode):
			return node, i
		case i > 0 && word == "test" && (words[i-1] == "react-scripts" || words[i-1] == "craco"):
			return jest, i
		case name == "vitest", name == "jest", name == "mocha", name == "_mocha":
			return runner(strings.TrimPrefix(name, "_")), i
		}
	}
	return "", 0
}

func wantedOptions(words []string) []string {
	var kept []string
	for i := 0; i < len(words); i++ {
		if takesValue.MatchString(words[i]) {
			i++
		} else if !unwanted.MatchString(words[i]) {
			kept = append(kept, words[i])
		}
	}
	return kept
}

// quoted makes each text one word for a shell.
func quoted(texts ...string) []string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = proc.Quote(text)
	}
	return words
}
