package advisory

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/dualring/dualring/gates/contract"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// The commands keep each tool off the network, and out of the home folder, where it has the means.
var advisers = []adviser{
	{
		gate: "semgrep", Program: tool.Program{Name: "semgrep", Install: "pipx install semgrep"},
		subject: "source files", everyday: true,
		wants:    named(`\.(go|py|[cm]?[jt]sx?|rs|java|kt|scala|swift|rb|php|cs|c|cc|cpp|h|hpp|sh|lua|exs?|dart)$`),
		settings: []string{".semgrep.yml", ".semgrep.yaml", ".semgrep"}, starter: semgrepStarter,
		scan: bySARIF(func(r request, report string) lang.Command {
			cmd := r.command(r.files, "scan", "--config", r.settings, "--metrics=off", "--disable-version-check", "--quiet", "--sarif", "--output", report)
			cmd.Env = []string{"SEMGREP_SETTINGS_FILE=" + report + ".yml", "SEMGREP_LOG_FILE=" + report + ".log", "XDG_CONFIG_HOME=" + filepath.Dir(report)}
			return cmd
		}),
	},
	{
		gate: "spectral", Program: tool.Program{Name: "spectral", Install: "npm install --global @stoplight/spectral-cli"},
		subject: "OpenAPI documents", wants: contract.IsSpec,
		settings: []string{".spectral.yaml", ".spectral.yml", ".spectral.json", ".spectral.js", ".spectral.mjs"},
		starter:  "# Spectral's own rules for OpenAPI.\nextends: [\"spectral:oas\"]\n",
		scan: bySARIF(func(r request, report string) lang.Command {
			return r.command(r.files, "lint", "--ruleset", r.settings, "--format", "sarif", "--output", report)
		}, 1),
	},
	{
		gate: "oasdiff", Program: tool.Program{Name: "oasdiff", Install: "go install github.com/oasdiff/oasdiff@latest"},
		subject: "OpenAPI documents", wants: contract.IsSpec, scan: breakingChanges, compares: true,
	},
	{
		gate: "vale", Program: tool.Program{Name: "vale", Install: "brew install vale"},
		subject: "prose files", wants: named(`\.(md|markdown|rst|adoc)$`), everyday: true,
		settings: []string{".vale.ini", "_vale.ini"}, scan: prose,
		starter: "# Vale's built-in style, which needs no download.\n[*.md]\nBasedOnStyles = Vale\nVale.Spelling = NO\n",
	},
	{
		gate: "licences", Program: tool.Program{Name: "trivy", Install: "brew install trivy"},
		subject: "lockfiles", settings: []string{"trivy.yaml"}, scan: licences, digest: applyPolicy,
		wants: named(`^(go\.mod|package-lock\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lock|requirements\.txt|pom\.xml|gradle\.lockfile|composer\.lock|conan\.lock|packages\.lock\.json)$`),
	},
	{
		gate: "checkov", Program: tool.Program{Name: "checkov", Install: "pipx install checkov"},
		subject: "Terraform, Kubernetes or Docker files", wants: isInfrastructure,
		scan: bySARIF(func(r request, report string) lang.Command {
			// The comma makes the path a file's, not a folder's.
			cmd := r.command(r.files, "--skip-download", "--soft-fail", "--quiet", "--compact", "--output", "sarif", "--output-file-path", report+",",
				"--framework", "terraform", "kubernetes", "dockerfile", "--file")
			cmd.Env = []string{"CKV_SKIP_PACKAGE_UPDATE_CHECK=true"}
			return cmd
		}),
	},
	{
		gate: "impeccable", Program: tool.Program{Name: "impeccable", Install: "npm install --global impeccable"},
		subject: "pages, components or style sheets", wants: named(`\.(html?|s?css|[jt]sx|vue|svelte|astro)$`), everyday: true,
		settings: []string{".impeccable"}, scan: design,
	},
}

const semgrepStarter = `# Rules for Semgrep. Add your own, or copy some from its registry: dualring downloads none.
rules:
  - id: tls-verification-off
    languages: [regex]
    severity: WARNING
    message: This turns off the check of a TLS certificate.
    pattern-regex: 'InsecureSkipVerify:\s*true|verify\s*=\s*False|rejectUnauthorized:\s*false|danger_accept_invalid_certs\(true\)'
`

func named(pattern string) func(lang.Job, string) bool {
	name := regexp.MustCompile(pattern)
	return func(_ lang.Job, file string) bool { return name.MatchString(path.Base(file)) }
}

var (
	terraformOrDocker = named(`\.tf$|^Dockerfile(\.\w+)?$|\.[Dd]ockerfile$`)
	yamlFile          = named(`\.ya?ml$`)
	kubernetesKind    = regexp.MustCompile(`(?m)^kind: `)
)

func isInfrastructure(job lang.Job, file string) bool {
	if !yamlFile(job, file) {
		return terraformOrDocker(job, file)
	}
	content, _ := job.ReadFile(file)
	return bytes.Contains(content, []byte("apiVersion:")) && kubernetesKind.Match(content)
}

func (r request) command(files []string, args ...string) lang.Command {
	return r.program.Command(r.Job, append(args, files...)...)
}

func bySARIF(command func(r request, report string) lang.Command, okCodes ...int) func(context.Context, request) ([]finding.Finding, error) {
	return func(ctx context.Context, r request) ([]finding.Finding, error) {
		report, err := tool.Report(ctx, r.Job, func(file string) lang.Command { return command(r, file) }, okCodes...)
		if err != nil {
			return nil, err
		}
		found, err := sarif.Read(r.Job, bytes.NewReader(report))
		return found, tool.Unreadable(r.program.Name, err)
	}
}

// ownHome gives a tool that insists on keeping state a folder for it.
func ownHome(job lang.Job, cmd lang.Command) (lang.Command, error) {
	dir := filepath.Join(job.Scratch, "home-"+cmd.Argv[0])
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir, "XDG_CACHE_HOME="+dir, "XDG_STATE_HOME="+dir)
	return cmd, os.MkdirAll(dir, 0o700)
}
