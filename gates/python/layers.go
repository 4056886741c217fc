package python

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

var (
	importLink  = regexp.MustCompile(`^[-&\s]*([\w.]+)(?: -> [\w.]+)? \(l\.(\d+|\?)`)
	lineNumbers = regexp.MustCompile(` \(l\.[^)]*\)`)
	underline   = regexp.MustCompile(`^[-=]+$`)
)

func runImportLinter(ctx context.Context, p project, _ []string) ([]finding.Finding, error) {
	roots := p.imported[p.Project]
	p = p.importing().at(importLinter)
	// It wraps its lines to the width of the terminal.
	answer, err := p.AskWith(ctx, lang.Command{Argv: []string{"lint-imports", "--no-cache"}, Env: []string{"COLUMNS=10000"}})
	if err != nil || answer.ExitCode == 0 {
		return nil, err
	}
	_, details, _ := strings.Cut(lang.Plain(string(answer.Stdout)), "Broken contracts")
	var found []finding.Finding
	for _, breach := range breaches(details) {
		f := finding.Finding{
			Severity: finding.Blocker, Rule: "layer-violation", Line: breach.line, Detail: breach.text,
			Suggestion: "Remove the import, or turn the dependency around.",
		}
		for _, root := range roots {
			module := path.Join(root, strings.ReplaceAll(breach.module, ".", "/"))
			for _, file := range []string{module + ".py", module + "/__init__.py"} {
				if f.File == "" && breach.module != "" && p.Diff.To.Has(file) {
					f.File = file
				}
			}
		}
		found = append(found, f)
	}
	if len(found) == 0 {
		return nil, answer.Failure()
	}
	return found, nil
}

// breach is one chain of imports that a contract forbids, or one paragraph of a contract of another kind.
type breach struct {
	module, text string
	line         int
}

// breaches reads the part of import-linter's report that follows "Broken contracts".
func breaches(details string) []breach {
	var found []breach
	var contract, claim string
	for paragraph := range strings.SplitSeq(details, "\n\n") {
		lines := strings.Split(strings.TrimSpace(paragraph), "\n")
		text := strings.Join(strings.Fields(lineNumbers.ReplaceAllString(paragraph, "")), " ")
		link := importLink.FindStringSubmatch(lines[0])
		switch {
		case text == "" || underline.MatchString(text):
		case len(lines) == 2 && underline.MatchString(lines[1]):
			contract, claim = lines[0], ""
		case strings.HasSuffix(text, ":"):
			claim = text + " "
		default:
			b := breach{text: "the contract " + strconv.Quote(contract) + " is broken: " + claim + strings.TrimPrefix(text, "- ")}
			if link != nil {
				b.module = link[1]
				b.line, _ = strconv.Atoi(link[2])
			}
			found = append(found, b)
		}
	}
	return found
}
