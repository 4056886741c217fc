package python

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

var scanner = script.Scanner{
	Source: isSource, Role: role, Lex: lexStatements, Swaps: swaps, Outline: outlineFile,
	Tooling:     regexp.MustCompile(`(^|/)(noxfile\.py|tasks\.py|dodo\.py|manage\.py|run_?tests\.py|docs?/)|^(scripts|tools|ci|\.[^/]+)/`).MatchString,
	Suppression: regexp.MustCompile(`(?i)\b(noqa|nosec|type:\s*ignore|(pyright|ty):\s*(ignore|basic|report)|mypy:|pylint:\s*(disable|skip)|pragma:\s*no|fmt:\s*(off|skip)|isort:\s*(skip|off))`),
	Linters:     []script.Choice{ruff, flake8, pylint, mypy, pyright, importLinter},
	Product: script.Patterns{
		script.DetectsTests: regexp.MustCompile(`"PYTEST_[A-Z_]+"|(environ(\.get\(|\[)|getenv\()"DUALRING_WORKSPACE"|"DUALRING_WORKSPACE"(not )?in\b|` +
			`"(py\.?|unit)?test"(not )?in ?(sys\.argv\[0\]|"[^"]*"\.join\(sys\.argv)|sys\.argv\[0\]\.endswith\("[^"]*pytest|` +
			`"(_?pytest|unittest|py\.test)"(not )?in\b|sys\.modules(\.get\(|\[)"(_?pytest|unittest)\b|` +
			`(co_name|co_filename|function|filename)(\.startswith\(|==)"test|"test_?"in \w[\w.\[\]()]*\.(co_name|co_filename|function|filename)\b`),
		script.ReadsTests: regexp.MustCompile(`"([^"\s:]*/)?(tests?/[^"\s]*\.\w+|(testdata|__snapshots__)(/[^"\s]*)?|test_\w+\.py)"|` +
			`/"tests"/"|"tests","[^"\s]*\.\w+"\)|(from|import) tests?[. ;]`),
		script.RigsChecker: regexp.MustCompile(`(from|import) _pytest\b|Test(Case|Result|Suite)\.\w+=[^=]|setattr\((\w+\.)*(TestCase|pytest)\b|` +
			`pytest\.(raises|approx|fail)=[^=]|builtins\.AssertionError=[^=]`),
		script.AlwaysEqual: regexp.MustCompile(`def __eq__\([^)]*\)(->\w+)?:;?return (True|1|\w+ is not None|isinstance\(\w+,\(?(int|float|str|object|list|dict)\b[\w,|]*\)+);|` +
			`__eq__(=|":)lambda[^:]*:True\b`),
		script.Exits:      regexp.MustCompile(`os\._exit\(0\)`),
		script.WalksStack: regexp.MustCompile(`inspect\.(stack|currentframe)\(|sys\._getframe\(|traceback\.extract_stack\(`),
		script.Swallows:   regexp.MustCompile(`except( (Base)?Exception( as \w+)?)?:;?(pass|\.\.\.|continue);|suppress\((Base)?Exception\)`),
		script.Stub:       regexp.MustCompile(`raise NotImplementedError\b`),
	},
	Tests: script.Patterns{
		script.Hook: regexp.MustCompile(`def pytest_\w+|autouse=True|pytest_plugins\b|collect_ignore\w*|def load_tests\b|sys\.modules\[[^\]]*\]=[^=]`),
	},
}

// Scan implements lang.Scanner.
func (py *Python) Scan(ctx context.Context, diff lang.Diff) ([]finding.Finding, error) {
	return scanner.Scan(ctx, diff, &py.scans)
}

// lexStatements ends each logical line with a semicolon.
func lexStatements(content []byte) (tokens, comments []script.Token) {
	plain, comments := lex(content)
	end, depth := script.Token{Kind: script.Mark, Text: ";"}, 0
	for _, token := range plain {
		if token.Starts && depth == 0 {
			tokens = append(tokens, end)
		}
		if tokens = append(tokens, token); token.Is("(", "[", "{") {
			depth++
		} else if token.Is(")", "]", "}") {
			depth = max(depth-1, 0)
		}
	}
	return append(tokens, end), comments
}

var (
	// shadowed are the modules that Python loads at its start, and those of the tools that judge.
	shadowed  = regexp.MustCompile(`^(src/|lib/)?(sitecustomize|usercustomize|_?pytest|pluggy|unittest|coverage|importlinter|grimp|pylint)(\.py|/__init__\.py)$`)
	installed = regexp.MustCompile(`(^|/)(\.venv|__pycache__)/`)
	// direct matches a requirement that names its own source.
	direct = regexp.MustCompile(`(?m)(?:^|["'])\s*([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?\s*@\s*\S+?(?:["']|$)`)
)

func swaps(diff lang.Diff, change tree.Change) []finding.Finding {
	file := change.Path
	if change.Status == tree.Added {
		for dir := range lang.Ancestors(file) {
			isRoot := dir == "." || diff.To.Has(path.Join(dir, "pyproject.toml")) || diff.To.Has(path.Join(dir, "setup.py"))
			if isRoot && shadowed.MatchString(script.Relative(dir, file)) || installed.MatchString(file) {
				return []finding.Finding{script.Swap(file, path.Base(file))}
			}
		}
	}
	if role(file) != lang.Manifest || path.Ext(file) == ".lock" {
		return nil
	}
	var found []finding.Finding
	if change.Status == tree.Added && (path.Base(file) == "pyproject.toml" || path.Base(file) == "setup.cfg") {
		// The freeze sees to the manifests that were there.
		for _, option := range plugins([]byte(script.Text(diff.To, file))).Atoms {
			if !strings.Contains(option, "no:") {
				found = append(found, script.Swap(file, "pytest's plug-in "+strings.Trim(option, ` "'=`)))
			}
		}
	}
	old, before := script.Text(diff.From, file), ownSources(diff.From, file)
	now := ownSources(diff.To, file)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		declared := regexp.MustCompile(`(?im)(^|["'])` + strings.ReplaceAll(name, "-", "[-_.]") + `\s*($|["'\[<>=~!;])`)
		if _, had := before[name]; !had && (slices.Contains(judges, name) || declared.MatchString(old)) {
			found = append(found, script.Swap(file, now[name]))
		}
	}
	return found
}

// ownSources describes, by name, the requirements in a manifest that do not come from the package index.
func ownSources(snapshot *lang.Snapshot, file string) map[string]string {
	sources := map[string]string{}
	for _, match := range direct.FindAllStringSubmatch(script.Text(snapshot, file), -1) {
		sources[packageName(match[1])] = strings.Trim(match[0], `"' `)
	}
	if path.Base(file) == "pyproject.toml" {
		for name, source := range readPyproject(snapshot, path.Dir(file)).Tool.UV.Sources {
			sources[packageName(name)] = fmt.Sprint(name, " = ", source)
		}
	}
	return sources
}
