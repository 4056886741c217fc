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
	vitest  runner = "vitest"
	jest    runner = "jest"
	mocha   runner = "mocha"
	node    runner = "node"
	ava     runner = "ava"
	tape    runner = "tape"
	nodeTap runner = "tap"
	// anyTap is any other program that prints TAP.
	anyTap runner = "TAP"
)

// testScript is what a package's "test" script does. Its words keep their quotes, for a shell.
type testScript struct {
	// runner is "" if the script starts none that we know.
	runner runner
	// start runs it, and options are the script's own for it.
	start, options []string
	// builds are the commands before it that compile code.
	builds []string
	// others are its remaining commands that may be tests, or prepare them.
	others [][]string
	// opaque is whether the runner's results alone would mislead: there is a second runner, or the tests need what another command does.
	opaque bool
}

// startsTests reports whether the script runs tests itself, and does not leave them to the members of a workspace.
func (s testScript) startsTests() bool { return s.runner != "" || len(s.others) > 0 }

// namesTests reports whether we can hear each test. Without a script, the tests' own imports tell the runner.
func (s testScript) namesTests() bool { return !s.opaque && (s.runner != "" || len(s.others) == 0) }

var (
	shellWord  = regexp.MustCompile(`&&|\|\||[;|]|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;|&"'\\]|&[^&\s])+`)
	assignment = regexp.MustCompile(`^\w+=`)
	building   = regexp.MustCompile(`^(tsc|tsup|tsdown|babel|swc|rollup|esbuild|webpack|unbuild|vite build|[\w/. -]*\b(build|compile)[\w.-]*$)`)
	// harmless matches commands that run no test of this package.
	harmless = regexp.MustCompile(`^(echo|exit|true|eslint|xo|(semi|ts-)?standard|prettier|biome|oxlint|oxfmt|jshint|tsc|tsgo|tsd|tstyche|turbo|nx|lerna)\b|` +
		`^(npm|pnpm|yarn|bun)\b.*(\s(-r|--recursive|--filter|-F|-ws?|--workspaces?|workspaces?)\b)`)
	// prepares matches commands whose effect later ones are likely to need.
	prepares = regexp.MustCompile(`^((cd|export|source|\.|node|tsx|ts-node|sh|bash|cp|mkdir|make) |\./)`)
	// readsTap matches the programs into which TAP is piped for display.
	readsTap = regexp.MustCompile(`^(faucet|tap-(spec|dot|min|arc|nyan|diff|difflet|summary|mocha-reporter))\b`)
	// unwanted matches the options that watch, stop early, rewrite snapshots, or report in another way than ours.
	unwanted = regexp.MustCompile(`^(\d?>.+|-[bu]|--(no-)?(watch(All)?|bail|fail-fast|tap|ui|update(Snapshot|-snapshots)?|coverage(\.[\w.]+)?|json|experimental-test-coverage|` +
		`test-update-snapshots|test-coverage-\w+|test-reporter(-destination)?|reporters?|outputFile[\w.]*)(=.*)?)$`)
	takesValue = regexp.MustCompile(`^(\d?>>?|-R|--(reporters?|test-reporter(-destination)?|outputFile[\w.]*))$`)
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
	all := commands(m, "test", 0)
	for i, words := range all {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "cross-env" })
		bare := program(words)
		if len(bare) == 0 {
			continue
		}
		text := strings.Join(bare, " ")
		kind, at := findRunner(words)
		if kind == "" && i+1 < len(all) && readsTap.MatchString(strings.Join(all[i+1], " ")) {
			kind, at = anyTap, len(words)-1
		}
		switch {
		case kind != "" && !harmless.MatchString(text) && s.runner == "":
			s.runner, s.start, s.options = kind, wantedOptions(unwrapped(words[:at+1], kind)), wantedOptions(words[at+1:])
			s.opaque = slices.ContainsFunc(s.others, func(other []string) bool { return prepares.MatchString(strings.Join(program(other), " ")) })
		case kind == "" && s.runner == "" && building.MatchString(text) && !strings.Contains(text, "--noEmit"):
			s.builds = append(s.builds, strings.Join(words, " "))
		case !harmless.MatchString(text) && !readsTap.MatchString(text):
			s.others, s.opaque = append(s.others, words), s.opaque || kind != ""
		}
	}
	return s
}

// program is a command without its variables, and without what only finds the program.
func program(words []string) []string {
	for len(words) > 0 {
		switch first := words[0]; {
		case assignment.MatchString(first), slices.Contains([]string{"cross-env", "npx", "bunx", "exec", "--no-install", "--"}, first):
		case len(words) > 1 && slices.Contains([]string{"npm", "pnpm", "yarn"}, first) && (words[1] == "exec" || first != "npm" && !delegates.MatchString(words[1])):
		default:
			return slices.Concat([]string{programName(first)}, words[1:])
		}
		words = words[1:]
	}
	return nil
}

var delegates = regexp.MustCompile(`^(-|run$|workspaces?$)`)

// programName is the name of the package's program that a path into node_modules leads to.
func programName(word string) string {
	if !strings.Contains(word, "node_modules/") {
		return word
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(word), ".js"), ".mjs")
}

var wrappers = []string{"nyc", "c8", "npx", "bunx", "pnpm", "yarn"}

// unwrapped is the words up to a runner's, without what only measures coverage or finds the program.
func unwrapped(words []string, kind runner) []string {
	first := slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) })
	own := len(words) - 1
	if kind == node || kind == anyTap {
		own = slices.IndexFunc(words, isNode)
	}
	if own < 0 || !slices.Contains(wrappers, words[first]) {
		return words
	}
	return slices.Concat(words[:first], words[own:])
}

func isNode(word string) bool { return word == "node" || word == "tsx" }

// runners has the runner that each program is.
var runners = map[string]runner{
	"vitest": vitest, "jest": jest, "mocha": mocha, "_mocha": mocha, "ava": ava, "tape": tape, "tap": nodeTap, "brittle": anyTap, "brittle-node": anyTap,
}

// findRunner says which runner a command starts, and which word does so.
func findRunner(words []string) (runner, int) {
	launches := func(word string) bool { return isNode(word) || slices.Contains(wrappers, word) }
	for i, word := range words {
		switch kind := runners[programName(word)]; {
		case word == "--test" && slices.ContainsFunc(words[:i], isNode):
			return node, i
		case i > 0 && word == "test" && (words[i-1] == "react-scripts" || words[i-1] == "craco"):
			return jest, i
		case i > 0 && strings.HasPrefix(words[i-1], "-") && words[i-1] != "--" && !slices.ContainsFunc(words[:i], launches): // an option's value
		case kind != "":
			return kind, i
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
