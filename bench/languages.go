package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dualring/dualring/internal/testenv"
)

//go:embed projects.txtar
var projects []byte

// language is a project of projects.txtar, and the same checks as a user runs them.
type language struct {
	name string
	// needs are programs, or absolute paths.
	needs []string
	// leaf is the file that each turn changes.
	leaf string
	// prepare makes the user's checkout ready, and byHand exits with red if a test fails.
	prepare, byHand string
	red             int
	// samples is how many green turns are timed, after one that is not.
	samples int
}

var (
	python = language{
		name: "python", needs: []string{"ruff", "mypy", "pytest", "coverage"}, leaf: "shop/m1.py", red: 1, samples: 3,
		byHand: "ruff format --check; ruff check; mypy shop; python -m pytest -q --cov=shop",
	}
	javascript = language{
		name: "javascript", needs: []string{"node", "prettier", "eslint", "tsc", "vitest"}, leaf: "src/m1.js", red: 1, samples: 1,
		prepare: "sh link.sh", byHand: "prettier --check src; eslint src; tsc --noEmit; vitest run --coverage",
	}
	rust = language{
		name: "rust", needs: []string{"cargo", "rustfmt", "cargo-clippy", "cargo-llvm-cov"}, leaf: "m1/src/lib.rs", red: 101, samples: 1,
		prepare: "cargo generate-lockfile --offline",
		byHand:  "cargo fmt --check; cargo clippy --workspace --tests; cargo llvm-cov --workspace; cargo test --workspace --doc",
	}
	java = language{
		name: "java", needs: []string{"mvn", "checkstyle", "google-java-format", "/usr/share/maven-repo/junit"}, red: 1, samples: 1,
		leaf:   "src/main/java/shop/M1.java",
		byHand: "google-java-format --dry-run --set-exit-if-changed src/*/java/shop/*; checkstyle -c checkstyle.xml src; mvn -q test",
	}
)

// usualModules is the size of a usual project. Each module has 20 functions and 20 tests.
const usualModules = 3

func (g language) bench(l *lab) {
	path := os.Getenv("PATH")
	for _, dir := range []string{"python/bin", "javascript/node_modules/.bin", "scanners/bin"} {
		path = testenv.ToolsDir(dir) + ":" + path
	}
	l.env = append(l.env, "PATH="+path, "CARGO_NET_OFFLINE=true", "BENCH_PACKAGES="+testenv.ToolsDir("javascript/node_modules"))
	for name, program := range map[string]string{"LLVM_COV": "llvm-cov", "LLVM_PROFDATA": "llvm-profdata"} {
		if program = testenv.ToolsDir("scanners/conda/bin/" + program); l.has(program) {
			l.env = append(l.env, name+"="+cmp.Or(os.Getenv(name), program))
		}
	}
	if missing := slices.DeleteFunc(slices.Clone(g.needs), l.has); len(missing) > 0 {
		l.row("the "+g.name+" gates", "skipped", "", "", "needs "+strings.Join(missing, ", "), true)
		return
	}
	l.enginePID()
	usual, large := g.turns(l, usualModules), g.turns(l, 10*usualModules)
	l.against(fmt.Sprintf("a green turn's %s gates, %d modules, against %d", g.name, 10*usualModules, usualModules), large, usual, linear)
}

func (l *lab) has(program string) bool {
	return l.command("sh", "-c", `test -e "$0" || command -v "$0"`, program).Run() == nil
}

// turns times green turns and then two red ones on a project of so many modules, and returns a green one's time.
func (g language) turns(l *lab, modules int) time.Duration {
	must(os.RemoveAll(l.repo))
	l.write("repo/dualring.yaml", "gates: {mutation: false}\n")
	for name, text := range g.files(modules, "+") {
		l.write(filepath.Join("repo", name), unique(text))
	}
	l.do(0, "sh", "-ec", g.prepare)
	l.commit()
	green, red := map[string]string{g.leaf: g.files(2, "+")[g.leaf]}, map[string]string{g.leaf: g.files(2, "-")[g.leaf]}

	id, each := fmt.Sprint("m", modules), g.samples+1
	// A review follows each green turn.
	firstRed := 2 * each
	l.script(script{Edits: green, Later: red, DoneAt: firstRed + 1, Verdict: "rewrite"})
	run := l.command(l.runArgs(id)...)
	must(run.Start())
	calls := l.awaitCalls(id, firstRed+3)
	l.do(0, l.binary, "cancel", id)
	_ = run.Wait() // it says that it was cancelled
	if !calls[firstRed-1].review || calls[firstRed+1].review {
		panic("the " + g.name + " gates did not turn from green to red when the code did")
	}
	ours := gaps(calls[:firstRed+3], false)

	l.byHand(1, green, 0, g.byHand) // it fills the tools' caches
	greenTurn, redByHand := median(ours[1:each]), l.byHand(g.samples, red, g.red, g.byHand)
	l.against(fmt.Sprintf("a green turn's %s gates, %d modules, against the same tools in turn", g.name, modules),
		greenTurn, l.byHand(g.samples, green, 0, g.byHand), 0.5)
	l.against("  a turn that breaks an old test", ours[each], redByHand, 0.5)
	l.against("  the next, which fails in the same way", ours[each+1], redByHand, 0.5)
	return greenTurn
}

// files is the project, whose first function in each module is right if sign is "+".
func (g language) files(modules int, sign string) map[string]string {
	files := map[string]string{}
	for _, file := range txtar.Parse(projects).Files {
		name, own := strings.CutPrefix(file.Name, g.name+"/")
		for module := 0; own && module < modules; module++ {
			var text strings.Builder
			must(template.Must(template.New(name).Parse(string(file.Data))).Execute(&text, struct {
				Module int
				Sign   string
			}{module, sign}))
			files[strings.ReplaceAll(name, "#", fmt.Sprint(module))] = text.String()
		}
	}
	return files
}
