// Package javascript is the gates' language for JavaScript and TypeScript.
package javascript

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// JavaScript implements lang.Language and all of its optional interfaces but EditChecker.
type JavaScript struct {
	imports script.Imports
	// mu keeps the members of a workspace from installing or building at once.
	mu sync.Mutex
	// emitting keeps ESLint, which may read the output of other packages, apart from a tsc that writes it.
	emitting sync.RWMutex
	// made holds, by absolute path, from what each installation and build was last made.
	made map[string]string
	// layouts keeps the last tree's projects.
	layouts script.Latest[*layout]
	scans   script.Scans
	// checked holds a *typeCheck for each command of tsc, and styles a *script.Style for each of a formatter.
	checked, styles sync.Map
	// unaliased holds the projects whose tests were seen to need the build of other packages, though they have aliases.
	unaliased sync.Map
}

var _ interface {
	lang.Language
	lang.Installer
	lang.Activator
	lang.Namer
	lang.Narrower
	lang.Formatter
	lang.Outliner
	lang.Refitter
	lang.Scanner
	lang.Surveyor
	lang.Mutator
} = (*JavaScript)(nil)

// New returns the language, for one runner.
func New() *JavaScript {
	return &JavaScript{made: map[string]string{}, imports: script.Imports{Statement: importStatement, Separators: "/."}}
}

// Name implements lang.Language.
func (*JavaScript) Name() string { return "javascript" }

var (
	endings = []string{".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte"}
	// testFile matches what some runner takes for a test by default.
	testFile = regexp.MustCompile(`([._-]test|\.spec|(^|/)test(-[^/]*)?|(^|/)(tests?|__tests__)/.*)\.[cm]?[jt]sx?$`)
	support  = regexp.MustCompile(`(^|/)(tests?|__tests__|__mocks__|e2e|cypress|test[-_]?(utils?|helpers?|support))/|` +
		`(^|/)((jest|vitest|tests?)[._-](setup|utils|helpers)[^/]*|setup[-_]?[Tt]ests?\.\w+)$`)
	settings = regexp.MustCompile(`^((vitest|jest|ava|eslint|prettier|stryker)(\.[\w-]+)?\.(config|conf|workspace)\.\w+|` +
		`\.(mocharc|taprc|eslintrc|prettierrc|dependency-cruiser|c8rc|nycrc)(\.\w+)?|\.(eslint|prettier)ignore|biome\.jsonc?|mocha\.opts)$`)
	manifests = regexp.MustCompile(`^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|` +
		`\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|tsconfig(\.[\w.-]+)?\.json|vite\.config\.\w+)$`)
	inTests = regexp.MustCompile(`(^|/)(tests?|__tests__)/`)
)

func isSource(file string) bool { return slices.Contains(endings, path.Ext(file)) }

// Role implements lang.Language.
func (*JavaScript) Role(file string) lang.Role { return role(file) }

func role(file string) lang.Role {
	switch name := path.Base(file); {
	case settings.MatchString(name):
		return lang.Settings
	case strings.Contains("/"+file, "/node_modules/") && !inTests.MatchString(file), manifests.MatchString(name) && !inTests.MatchString(file):
		return lang.Manifest
	case !isSource(name):
		return lang.Unclaimed
	case testFile.MatchString(file) || support.MatchString(file):
		return lang.TestCode
	}
	return lang.Product
}

// Projects implements lang.Language.
func (js *JavaScript) Projects(_ context.Context, snapshot *lang.Snapshot) ([]string, error) {
	return js.layouts.Of(snapshot, survey).dirs, nil
}

// project is a package in a checkout.
type project struct {
	script.Tools
	*layout
}

func (js *JavaScript) project(job lang.Job) project {
	tools := script.Tools{
		Job: job, Unset: []string{"NODE_ENV", "NODE_TEST_CONTEXT", "FORCE_COLOR", "INIT_CWD", "UPDATE_SNAPSHOT"},
		// In CI no runner watches, or writes a snapshot that is missing.
		Env: []string{"CI=true", "npm_config_update_notifier=false", "COREPACK_ENABLE_AUTO_PIN=0"},
	}
	for dir := range script.Upward(job.Project) {
		tools.Bins = append(tools.Bins, job.Abs(path.Join(dir, "node_modules", ".bin")))
	}
	p := project{tools, js.layouts.Of(job.Diff.To, survey)}
	if m, _ := p.manager(); m.name == "pnpm" { // npm warns of it
		p.Env = append(p.Env, installedPnpm)
	}
	return p
}

// Activate implements lang.Activator.
func (js *JavaScript) Activate(job lang.Job) map[string][]string {
	return map[string][]string{"PATH": js.project(job).Bins}
}

// open returns a project and its source files.
func (js *JavaScript) open(_ context.Context, job lang.Job) (project, []string, error) {
	p := js.project(job)
	return p, script.Owned(job, p.dirs, isSource), nil
}

// identify prints Node's version, and where each tool is with its size and, unless it is the project's own, its age.
const identify = `const fs = require("fs"), path = require("path");
console.log(process.version);
for (const name of ["vitest", "jest", "mocha", "tap", "eslint", "prettier", "biome", "tsc", "depcruise"]) {
  const file = process.env.PATH.split(":").map((dir) => path.join(dir, name)).find(fs.existsSync);
  if (file) console.log(file.startsWith(process.argv[1]) ? name : file + fs.statSync(file).ctimeMs);
}`

// Version implements lang.Language.
func (js *JavaScript) Version(ctx context.Context, job lang.Job) (string, error) {
	answer, err := js.project(job).Must(ctx, "node", "-e", identify, job.Root+"/")
	return string(answer.Stdout), err
}

// Narrows implements lang.Narrower. Mocha and Node add the files that they are given to those of the test script.
func (js *JavaScript) Narrows(job lang.Job) bool {
	p := js.project(job)
	s := p.testScript(p.testFiles())
	return s.runner == vitest || s.runner == jest
}

// Related implements lang.Narrower.
func (js *JavaScript) Related(job lang.Job, paths []string) []string {
	p := js.project(job)
	var files []string
	for _, job.Project = range append(p.uses(p.Project), p.Project) {
		files = append(files, script.Owned(job, p.dirs, isSource)...)
	}
	return script.Among(js.imports.Dependents(job, files, paths), p.testFiles())
}

var importStatement = regexp.MustCompile(`(?:from|import|require)\s*\(?\s*["']([^"'\n]+)`)

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
