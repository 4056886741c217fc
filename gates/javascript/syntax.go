package javascript

import (
	"context"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
)

var (
	loaders = map[string]api.Loader{
		".js": api.LoaderJSX, ".jsx": api.LoaderJSX, ".mjs": api.LoaderJSX, ".cjs": api.LoaderJSX,
		".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX,
	}
	// notCode matches declarations, and files that are not meant to parse as they are.
	notCode = regexp.MustCompile(`\.d\.([\w-]+\.)?[cm]?ts$|(^|/)[\w-]*(templates?|fixtures?)_*/`)
	// lookalike matches templates, and the translations and videos whose names also end in .ts.
	lookalike = regexp.MustCompile(`<%.*%>|\{%.*%\}|\A(---\r?\n|<\?xml)|\x00`)
	// dialects have syntax that only their own compilers know.
	dialects = script.Choice{Files: []string{".flowconfig"}, Mention: regexp.MustCompile(`"@babel/(preset-flow|plugin-[\w-]*(flow|proposal|syntax))`)}
)

// checkSyntax parses the changed product files, also those that no test loads. It starts no process.
func (js *JavaScript) checkSyntax(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	outcome := lang.Outcome{Coverage: []string{"Only changed product files are checked."}}
	_, files, err := js.open(ctx, job)
	if job.Baseline {
		return outcome, err
	}
	for _, file := range script.Changed(job, files) {
		text := script.Text(job.Diff.To, file)
		if role(file) != lang.Product || notCode.MatchString(script.Relative(job.Project, file)) || isLink(job, file) {
			continue
		}
		fault := syntaxError(file, text)
		if fault == nil {
			continue
		}
		usesDialect, _ := dialects.In(job)
		formerly := job.Diff.Formerly(ctx, file)
		switch {
		case !job.Diff.From.Has(formerly) && lookalike.MatchString(text):
			outcome.Coverage = append(outcome.Coverage, file+" does not parse, but looks like a template or data.")
		case loaders[path.Ext(file)] == api.LoaderJSX && (usesDialect || strings.Contains(text, "@flow")):
			outcome.Coverage = append(outcome.Coverage, file+" does not parse as standard JavaScript, but may with Flow or Babel's plug-ins.")
		case syntaxError(file, script.Text(job.Diff.From, formerly)) != nil:
			outcome.Coverage = append(outcome.Coverage, file+" did not parse on the base either.")
		default:
			outcome.Findings = append(outcome.Findings, tool.CompileError(file, fault.Location.Line, fault.Text))
		}
	}
	return outcome, err
}

func isLink(job lang.Job, file string) bool {
	_, err := os.Readlink(job.Abs(file))
	return err == nil
}

// syntaxError is a file's first, under either of TypeScript's two kinds of decorator, or nil.
func syntaxError(file, text string) *api.Message {
	loader, known := loaders[path.Ext(file)]
	if !known {
		return nil
	}
	var first *api.Message
	for _, settings := range []string{"", `{"compilerOptions": {"experimentalDecorators": true}}`} {
		faults := api.Transform(text, api.TransformOptions{Loader: loader, TsconfigRaw: settings, JSX: api.JSXPreserve}).Errors
		if len(faults) == 0 || faults[0].Location == nil {
			return nil
		}
		first = &faults[0]
	}
	return first
}
