package javascript

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

var exportedPath = regexp.MustCompile(`"\./([^"*]+\.[cm]?js)"`)

// output is the folder, or the file, that a package's build makes and others import. It is "" if they import its source.
func (l *layout) output(dir string) string {
	m := l.manifests[dir]
	entry := m.Main
	if match := exportedPath.FindSubmatch(m.Exports); match != nil {
		entry = string(match[1])
	}
	entry = path.Clean(entry)
	if m.Scripts["build"] == "" || entry == "." || !filepath.IsLocal(entry) || l.tree.Has(path.Join(dir, entry)) || l.tree.Has(path.Join(dir, entry+".js")) {
		return ""
	}
	if top, _, _ := strings.Cut(entry, "/"); len(l.tree.Under(path.Join(dir, top))) == 0 {
		entry = top
	}
	return path.Join(dir, entry)
}

// build makes from this tree those of the packages whose output the project imports, or that its test script
// builds first. Ignored output outlasts a checkout, so the old is removed. It returns the build that failed.
func (js *JavaScript) build(ctx context.Context, p project, packages []string) (*script.Answer, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, dir := range packages {
		output, commands := p.output(dir), []string{p.manifests[dir].Scripts["build"]}
		if dir == p.Project {
			if before := readTestScript(p.manifests[dir]).builds; len(before) > 0 {
				commands = before
			} else if !p.testsImport(output) {
				continue
			}
		} else if output == "" {
			continue
		}
		key, stamp := p.buildStamp(dir)
		if _, err := os.Stat(p.Abs(output)); err == nil && output != "" && js.made[key] == stamp {
			continue
		}
		delete(js.made, key)
		if output != "" {
			caches, _ := filepath.Glob(filepath.Join(p.Abs(dir), "*.tsbuildinfo")) // tsc would trust them, and write nothing
			for _, cache := range caches {
				script.RemoveInside(p.Root, path.Join(dir, filepath.Base(cache)))
			}
			script.RemoveInside(p.Root, output)
		}
		job := p.Job
		job.Project = dir
		answer, err := js.project(job).Ask(ctx, "sh", "-c", strings.Join(commands, " && "))
		if err != nil || answer.ExitCode != 0 {
			answer.Program = "the build of " + p.manifests[dir].Name
			return &answer, err
		}
		js.made[key] = stamp
	}
	return nil, nil
}

// testsImport reports whether a project's tests import what its own build makes.
func (p project) testsImport(output string) bool {
	if output == "" {
		return false
	}
	own := regexp.MustCompile(`(from|require\(|import\()\s*["'](` + regexp.QuoteMeta(p.manifests[p.Project].Name) +
		`|\.\./?|[./]+/` + regexp.QuoteMeta(path.Base(output)) + `(/[^"']*)?)["']`)
	return slices.ContainsFunc(p.testFiles(), func(file string) bool {
		content, _ := p.ReadFile(file)
		return own.Match(content)
	})
}

// buildTypes builds the packages that a checker can follow imports into only through their output. A failure is the test gate's to report.
func (js *JavaScript) buildTypes(ctx context.Context, p project) error {
	var settings string
	for dir := range script.Upward(p.Project) {
		settings += script.Text(p.tree, path.Join(dir, "tsconfig.json")) + script.Text(p.tree, path.Join(dir, "tsconfig.base.json"))
	}
	_, err := js.build(ctx, p, slices.DeleteFunc(p.uses(p.Project), func(dir string) bool {
		name := p.manifests[dir].Name
		return strings.Contains(settings, `"`+name+`":`) || strings.Contains(settings, `"`+path.Dir(name)+`/*":`)
	}))
	return err
}

var (
	aliasing      = regexp.MustCompile(`\b(alias|moduleNameMapper|tsconfigPaths|conditions|customExportConditions)\b`)
	runnerConfigs = append(configFiles("vitest.config", "vite.config", "vitest.shared", "jest.config"), "package.json")
)

// hasAliases reports whether the runner's settings may lead imports to the source of other packages.
func (p project) hasAliases() bool {
	for dir := range script.Upward(p.Project) {
		if slices.ContainsFunc(runnerConfigs, func(name string) bool { return aliasing.MatchString(script.Text(p.tree, path.Join(dir, name))) }) {
			return true
		}
	}
	return false
}

// dropStale removes what was built of the packages from another tree, so that no test can pass on it.
func (js *JavaScript) dropStale(p project, packages []string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, dir := range packages {
		if key, stamp := p.buildStamp(dir); p.output(dir) != "" && js.made[key] != stamp {
			delete(js.made, key)
			script.RemoveInside(p.Root, p.output(dir))
		}
	}
}

func (p project) buildStamp(dir string) (key, stamp string) {
	return p.Abs(dir) + " build", fmt.Sprint(p.tree.ID, len(p.tree.Files))
}

var unresolved = regexp.MustCompile(`(?i)(cannot|could not|failed to) (find|resolve|load)|ENOENT`)

// missesOutput reports whether a run failed for want of the output of one of the packages.
func (p project) missesOutput(run lang.TestRun, packages []string) bool {
	var texts []string
	for _, problem := range run.Problems {
		texts = append(texts, problem.Finding.Detail)
	}
	for _, test := range run.Tests {
		if test.Failure != nil {
			texts = append(texts, test.Failure.Text)
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return unresolved.MatchString(text) && slices.ContainsFunc(packages, func(dir string) bool {
			return p.output(dir) != "" && (strings.Contains(text, p.manifests[dir].Name) || strings.Contains(text, p.output(dir)))
		})
	})
}
