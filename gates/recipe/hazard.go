package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/finding"
)

const ships = ", which may release or deploy"

var (
	// shipping matches the name of a target, a script or a subcommand.
	shipping = regexp.MustCompile(`^(deploy|publish|release|upload)([:._-].*|[A-Z].*)?$`)
	// shipper matches a command without its options.
	shipper = regexp.MustCompile(`^(\S+ ){1,3}(deploy|publish)([ :]|[A-Z]|$)|^(git|gem|docker|podman|helm|nuget|dotnet nuget|docker (image|compose)) push\b|` +
		`^(\S+ ){0,2}twine upload\b|^gh (release|workflow|pr)\b|^kubectl (apply|create|delete|rollout|set|scale|replace|patch)\b|^helm (install|upgrade)\b|` +
		`^(terraform|tofu|pulumi) (apply|destroy|up)\b|^mvnw? .*\b(deploy|release:)|^rsync .*\w:|` +
		`^(goreleaser|semantic-release|release-it|np|ssh|scp|aws|gcloud|gsutil|az|heroku|vercel|ansible-playbook|codecov|coveralls|goveralls)( |$)`)
	rehearsed = regexp.MustCompile(`^--(dry-run|snapshot)$`)
	// namesFiles matches the programs whose arguments are files, which may be called anything.
	namesFiles = regexp.MustCompile(`^(cd|cp|mv|rm|mkdir|ls|cat|echo|find|grep|test|\[|for|eslint|prettier|ruff|black|flake8|mypy|pylint|pytest|shellcheck|yamllint|gofmt)$`)
	// checks matches a compiler, or a file of tests, whatever else is named beside it.
	checks    = regexp.MustCompile(`^(go|cargo) (build|test|vet|check|clippy)\b|^(\S+ )?\S*[._-](test|spec)\.\w+( |$)`)
	download  = regexp.MustCompile(`^(curl|wget) .*https?://`)
	loopback  = regexp.MustCompile(`://(localhost|127\.|\[::1\])`)
	installer = regexp.MustCompile(`^(\S+ ){0,2}pre[-_]commit run\b|^(sudo|brew install)\b`)
)

// hazard says why a command is not run unasked, or returns "". A check that is withheld is named, so it errs on that side.
func hazard(words []string) string {
	program := path.Base(words[0])
	plain := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word[0] == '-' })
	text := strings.Join(append([]string{program}, plain...), " ")
	quoted := "it runs `" + finding.Clip(strings.Join(words, " "), 100) + "`"
	switch {
	case namesFiles.MatchString(program) || checks.MatchString(text) || slices.ContainsFunc(words, rehearsed.MatchString):
	case shipping.MatchString(program) || len(plain) > 0 && shipping.MatchString(path.Base(plain[0])) || shipper.MatchString(text) || slices.Contains(words, "--push"):
		return quoted + ships
	case download.MatchString(text) && !loopback.MatchString(text) || installer.MatchString(text):
		return quoted + ", which reaches beyond the project and its packages"
	case slices.Contains(words, "--watch") || slices.Contains(words, "--watchAll"):
		return quoted + ", which waits for changes"
	case strings.HasPrefix(program, "sphinx-"):
		return quoted + ", which builds the documentation"
	}
	return ""
}
