package javascript

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/finding"
)

var (
	tscError = regexp.MustCompile(`(?m)^(?:(?P<file>\S[^\n]*?)\((?P<line>\d+),\d+\): )?error (?P<rule>TS\d+): (?P<text>.*(?:\n  .*)*)`)
	typed    = regexp.MustCompile(`\.([cm]?tsx?|vue)$`)
)

var typescript = linter{
	gate: "tsc", settings: script.Choice{Files: []string{"tsconfig.json"}},
	programs: map[string]string{"tsc": "typescript", "vue-tsc": "vue-tsc", "tsgo": "@typescript/native-preview"},
	valued:   options(`[pmt] -project -module(Resolution)? -target -lib -types -jsx -out(Dir|File) -(root|declaration)Dir -tsBuildInfoFile`),
	dropped:  options(`[wivf] -watch -preserveWatchOutput -incremental -tsBuildInfoFile -verbose -force -pretty -emitDeclarationOnly -listFiles`),
	idle:     regexp.MustCompile(`--(clean|init|version|showConfig|dry|noCheck)\b`),
}

// typeCheck is what is kept of one command of tsc. No code under test can reach it here.
type typeCheck struct {
	sync.Mutex
	buildInfo
	// answer is for the tree of buildInfo. The members of a workspace share that of its root.
	answer script.Answer
}

func (js *JavaScript) runTsc(ctx context.Context, p project, u use, _ []string) ([]finding.Finding, error) {
	if u.asked {
		if p.installed("vue-tsc") {
			u.program = "vue-tsc"
		}
		if len(setting(parse([]byte(script.Text(p.tree, path.Join(u.dir, "tsconfig.json")))), "references").Atoms) > 0 {
			u.options = []string{"--build"}
		}
	}
	owner, at := p.Project, p.at(u)
	kept, _ := js.checked.LoadOrStore(fmt.Sprint(p.Root, u), &typeCheck{})
	last, _ := kept.(*typeCheck)
	last.Lock()
	defer last.Unlock()
	if last.tree != p.tree {
		if err := js.checkTypes(ctx, at, u, last); err != nil {
			return nil, err
		}
	}
	answer := last.answer
	found, err := at.Complaints(answer, tscError)
	if slices.ContainsFunc(found, func(f finding.Finding) bool { return !isSource(f.File) }) { // its settings stopped it
		return nil, answer.Failure()
	}
	return slices.DeleteFunc(found, func(f finding.Finding) bool { return lang.Owner(p.dirs, f.File) != owner && !script.Foreign(f.File) }), err
}

// checkTypes runs a command of tsc, and keeps its answer. It emits only with --build, which cannot do without.
func (js *JavaScript) checkTypes(ctx context.Context, p project, u use, last *typeCheck) (err error) {
	argv := slices.Concat([]string{u.program}, u.options, u.paths, []string{"--pretty", "false"})
	var answer script.Answer
	var learnt []byte
	if slices.Contains(u.options, "-b") || slices.Contains(u.options, "--build") {
		js.mu.Lock() // it writes the output of other packages
		defer js.mu.Unlock()
		js.emitting.Lock()
		defer js.emitting.Unlock()
		answer, err = p.Ask(ctx, append(argv, "--force")...)
	} else if err = js.buildTypes(ctx, p); err == nil {
		answer, learnt, err = p.recheck(ctx, append(argv, "--noEmit", "--emitDeclarationOnly", "false"), last.buildInfo)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		last.buildInfo, last.answer = buildInfo{p.tree, learnt}, answer
	}
	return err
}

// refusedOption is how TypeScript before version 4 says that it cannot check incrementally.
var refusedOption = regexp.MustCompile(`error TS50(23|53):`)

// recheck has tsc look only at what has changed since it last ran, which it tells by the files' hashes.
func (p project) recheck(ctx context.Context, argv []string, last buildInfo) (answer script.Answer, learnt []byte, err error) {
	dir, err := os.MkdirTemp(p.Scratch, "tsc-")
	if err != nil {
		return answer, nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "last.tsbuildinfo")
	if last.content != nil && last.serves(ctx, p.tree) {
		if err := os.WriteFile(file, last.content, 0o600); err != nil {
			return answer, nil, err
		}
	}
	answer, err = p.Ask(ctx, slices.Concat(argv, []string{"--incremental", "--tsBuildInfoFile", file, "--assumeChangesOnlyAffectDirectDependencies", "false"})...)
	if err == nil && refusedOption.Match(answer.Stdout) {
		answer, err = p.Ask(ctx, argv...)
	}
	return answer, script.ReadResult(file), err
}

// buildInfo is what tsc has learnt of a tree.
type buildInfo struct {
	tree    *lang.Snapshot
	content []byte
}

var (
	isModule = regexp.MustCompile(`(?m)^(import|export)[\s{*]|\bmodule\.exports\b`)
	ambient  = regexp.MustCompile(`\bdeclare\s+(global|module)\b|<reference\b|\bexport\s+as\s+namespace\b`)
)

// serves reports whether another tree differs only inside modules that reach other files by being imported.
// tsc does not look again at the users of a global or an augmentation that has gone, also with an import.
func (b buildInfo) serves(ctx context.Context, now *lang.Snapshot) bool {
	diff, err := b.tree.To(ctx, now.ID)
	return err == nil && !slices.ContainsFunc(diff.Paths(), func(file string) bool {
		before, after := script.Text(b.tree, file), script.Text(now, file)
		contained := func(text string) bool { return isModule.MatchString(text) && !ambient.MatchString(text) }
		return !isSource(file) || !contained(before) || !contained(after) ||
			!slices.Equal(importStatement.FindAllString(before, -1), importStatement.FindAllString(after, -1))
	})
}
