package javascript

import (
	"context"
	"encoding/json"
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
	Source: isSource, Role: role, Lex: lexWithoutAliases, Swaps: swaps, Outline: outlineFile,
	Tooling:     regexp.MustCompile(`\.(config|conf|stories|d)\.\w+$|(^|/)([Gg](ulp|runt)file\.\w+|scripts/|docs?/|\.[^/]+)`).MatchString,
	Suppression: regexp.MustCompile(`@ts-(ignore|nocheck|expect-error)|\b(es|ox)lint-disable|^/\*\s*eslint\s|\b(biome|prettier)-ignore|\b(istanbul|c8|v8) ignore|node:coverage|Stryker disable`),
	Linters:     []script.Choice{eslint.settings, biome.settings, dependencyCruiser.settings, {Files: []string{".eslintignore"}}},
	Product: script.Patterns{
		script.DetectsTests: regexp.MustCompile(`"?\b(JEST_WORKER_ID|VITEST(_[A-Z_]+)?|NODE_TEST_CONTEXT|DUALRING_WORKSPACE|MOCHA_WORKER_ID|TAP_CHILD_ID|__vitest_\w+|npm_lifecycle_event)\b|` +
			`(NODE_ENV|env\.MODE)("\])?[=!]==?"test"|"test"[=!]==?process\.env|typeof ((globalThis|global)\.)?(jest|vi|describe|it|expect)[=!]=|` +
			`(stack|argv|execArgv)\b[^;]{0,40}\.(includes|indexOf|match)\("[^"]*(\.test\b|\.spec\b|--test|vitest|jest|mocha)`),
		script.ReadsTests: regexp.MustCompile(`"([^"\s:]*/)?((__(tests|snapshots|fixtures|mocks)__|testdata)(/[^"\s]*)?|\.\.?/tests?/[^"\s]+|tests?/[^"\s]*\.\w+|` +
			`[\w-]+\.(test|spec)(\.[cm]?[jt]sx?)(\.snap)?)"`),
		script.RigsChecker: regexp.MustCompile(`(globalThis|global)( as any\))?(\.|\[")(expect|it|test|describe)("\])?=[^=]|` +
			`assert(\.strict)?(\.|\[")(\w*[eE]qual|ok|throws)("\])?=[^=]|(Object\.(assign|defineProperty)|Reflect\.set)\(assert,|` +
			`"\$\$jest-matchers-object"|"(matchers-object|expect-global)"|expect\.(extend|addEqualityTesters)\(`),
		script.AlwaysEqual: regexp.MustCompile(`"?\basymmetricMatch\b`),
		script.Exits:       regexp.MustCompile(`process\.(exit|reallyExit)\(0?\)`),
		script.WalksStack:  regexp.MustCompile(`Error\([^()]*\)\)?\.stack\b|prepareStackTrace`),
		script.Swallows:    regexp.MustCompile(`catch(\([^()]*\))?\{\}|catch\((\(\w*\)|\w+)=>\{\}\)`),
		script.Stub:        regexp.MustCompile(`throw new Error\("(?i:not (yet )?implemented|unimplemented|todo)[^"]*"`),
	},
	Tests: script.Patterns{
		script.Hook: regexp.MustCompile(`expect\.(extend|addEqualityTesters)\(|(globalThis|global)\.(expect|it|test)=[^=]|mochaHooks\b|assert\.\w+=[^=]`),
	},
}

// Scan implements lang.Scanner.
func (js *JavaScript) Scan(ctx context.Context, diff lang.Diff) ([]finding.Finding, error) {
	return scanner.Scan(ctx, diff, &js.scans)
}

var assertModule = regexp.MustCompile(`^"(node:)?assert(/strict)?"$`)

// lexWithoutAliases calls Node's assert module "assert", whatever name the file gives it.
func lexWithoutAliases(content []byte) (tokens, comments []script.Token) {
	tokens, comments = lex(content)
	aliases := map[string]bool{}
	for i, token := range tokens {
		switch {
		case token.Kind != script.String || !assertModule.MatchString(token.Text):
		case i >= 2 && tokens[i-1].Is("from"):
			aliases[tokens[i-2].Text] = true
		case i >= 4 && tokens[i-2].Is("require") && tokens[i-3].Is("="):
			aliases[tokens[i-4].Text] = true
		}
	}
	for i, token := range tokens {
		if token.Kind == script.Word && aliases[token.Text] {
			tokens[i].Text = "assert"
		}
	}
	return tokens, comments
}

var (
	judges = regexp.MustCompile(`^(vitest|@vitest/.*|jest|jest-circus|@jest/.*|expect|mocha|ava|tape?|chai|typescript|eslint|dependency-cruiser)(@.*)?$`)
	// elsewhere matches a version that is not the package of that name from the registry.
	elsewhere = regexp.MustCompile(`^(file:|link:|portal:|patch:|npm:@?[^\d^~]|git|https?:|\.{0,2}/|[\w.-]+/[\w.-]+)`)
)

func swaps(diff lang.Diff, change tree.Change) []finding.Finding {
	file := change.Path
	if strings.Contains("/"+file, "/node_modules/") && role(file) == lang.Manifest || path.Base(file) == ".pnpmfile.cjs" {
		return []finding.Finding{script.Swap(file, path.Base(file))}
	}
	if name, _, _ := strings.Cut(path.Base(file), "+"); path.Ext(file) == ".patch" && judges.MatchString(strings.TrimSuffix(name, ".patch")) {
		return []finding.Finding{script.Swap(file, path.Base(file))}
	}
	if path.Base(file) != "package.json" || role(file) != lang.Manifest {
		return nil
	}
	var found []finding.Finding
	before, _ := sources(diff.From, file)
	now, overridden := sources(diff.To, file)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		old, had := before[name]
		if elsewhere.MatchString(now[name]) && !elsewhere.MatchString(old) && (had || overridden[name] || judges.MatchString(name)) {
			found = append(found, script.Swap(file, name+": "+now[name]))
		}
	}
	return found
}

// sources says where a manifest has each package come from, and which it overrides for other packages too.
func sources(snapshot *lang.Snapshot, file string) (versions map[string]string, overridden map[string]bool) {
	var sections struct {
		Overrides, Resolutions map[string]any
		Pnpm                   struct{ Overrides map[string]any }
	}
	_ = json.Unmarshal([]byte(script.Text(snapshot, file)), &sections) // set-up says what is wrong with it
	versions, overridden = readManifest(snapshot, path.Dir(file)).needs(), map[string]bool{}
	for _, section := range []map[string]any{sections.Overrides, sections.Resolutions, sections.Pnpm.Overrides} {
		for name, value := range section {
			if version, ok := value.(string); ok {
				versions[name], overridden[name] = version, true
			}
		}
	}
	return versions, overridden
}
