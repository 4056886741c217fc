package recipe

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/lang"
)

type files = map[string]string

func snapshot(all files) *lang.Snapshot {
	contents := map[string][]byte{}
	for name, text := range all {
		contents[name] = []byte(text)
	}
	return (&lang.Snapshot{}).Overlaid(contents)
}

// found lists the commands, each withheld one after a "!".
func found(all files, proposed ...string) (runs []string) {
	var commands []Command
	for _, run := range proposed {
		commands = append(commands, Command{ProjectCommand: lang.ProjectCommand{Dir: ".", Run: run, Purpose: lang.Tests}})
	}
	for _, c := range Find(context.Background(), snapshot(all), []string{"."}, commands) {
		if c.Withheld != "" {
			c.Run = "!" + c.Run
		}
		if c.Inside == "" {
			runs = append(runs, c.Run)
		}
	}
	return runs
}

func TestFindsEachRunnersChecksOnce(t *testing.T) {
	for name, c := range map[string]struct {
		files          files
		proposed, want []string
	}{
		"make": {
			files: files{"Makefile": "X := a:b\n.PHONY: test\ntest: | out # why\n\tgo test\nlint vet:\n\ttrue\nbuild: ; cc\ninstall:\n\tcp a b\n"},
			want:  []string{"make build", "make lint", "make vet", "make test"},
		},
		"make, nested": {files: files{"Makefile": "include more.mk\ncheck: lint\n\t@$(MAKE) test\n", "more.mk": "lint:\n\tx\ntest:\n\ty\n"}, want: []string{"make check"}},
		"includes": {
			files: files{
				"Makefile": "MK = mk\ninclude $(MK)/*.mk b.mk # why\n", "mk/a.mk": "test:\n-include c.mk\n", "b.mk": "lint:\n", "c.mk": "build:\ninclude Makefile\n",
				"justfile": "import? 'more.just'\n", "more.just": "vet:\n",
			},
			want: []string{"make build", "make lint", "just vet", "make test"},
		},
		"just":        {files: files{"justfile": "v := 'x'\n[private]\n@lint *args:\n  x\ntest mode='a:b': lint\n  y\n"}, want: []string{"just test"}},
		"rake":        {files: files{"Rakefile": "Rake::TestTask.new do |t|\n  t.libs << 'x'\nend\nRSpec::Core::RakeTask.new(:unit)\n"}, want: []string{"rake test", "rake unit"}},
		"tox":         {files: files{"tox.ini": "[testenv]\ncommands = pytest\n\n[testenv:mypy]\ncommands =\n  mypy\n[testenv:docs]\ncommands = x\n"}, want: []string{"tox -e mypy", "tox -e py"}},
		"tox in TOML": {files: files{"pyproject.toml": "[tool.tox.env_run_base]\ncommands = [[\"pytest\", {replace = \"posargs\"}]]\n"}, want: []string{"tox -e py"}},
		"cmake":       {files: files{"CMakeLists.txt": "project(a)\n"}, want: []string{"cmake -S . -B .cmake-build && cmake --build .cmake-build"}},
		"scripts": {
			files:    files{"package.json": `{"scripts": {"pretest": "npm run lint", "lint": "eslint", "test": "run-s test:*", "test:types": "tsc", "build": "x"}}`},
			proposed: []string{"npm run build", "npm run lint", "npm run test:types", "npm run test"}, want: []string{"npm run build", "npm run test"},
		},
		"a script under make": {
			files:    files{"Makefile": "test:\n\tnpm test\n", "package.json": `{"scripts": {"test": "jest"}}`},
			proposed: []string{"npm run test"}, want: []string{"make test"},
		},
		"a circle": {files: files{"Makefile": "test: check\ncheck: test\n"}, want: []string{"make test"}},
	} {
		assert.Equal(t, c.want, found(c.files, c.proposed...), name)
		saved := files{}
		for file, text := range c.files {
			saved[file] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		}
		assert.Equal(t, c.want, found(saved, c.proposed...), "%s, as Windows saves it", name)
	}
}

func TestWithholdsWhatShips(t *testing.T) {
	others := files{"ci/ship.sh": "#!/bin/sh\ngit push --tags\n", "package.json": `{"scripts": {"all": "jest", "postall": "npm publish"}}`, "sub/package.json": `{"scripts": {"pack": "x", "postpack": "npm run deploy", "deploy": "y"}}`,
		"sub/Makefile": "x:\n\ttwine upload dist/*\n"}
	withheld := func(code string) bool {
		all := maps.Clone(others)
		all["Makefile"] = "PUSH = docker push\ndefine ship\n\tkubectl apply -f $(1)\nendef\nrelease:\n\ttrue\ntest:\n\t" + code + "\n"
		return slices.Contains(found(all), "!make test")
	}
	for _, code := range []string{
		"$(PUSH) image", "$(call ship,a.yaml)", "$(MAKE) release", "go test && ./ci/ship.sh", "bash ci/ship.sh", "npm run all", "make -C sub", "cd sub && make x",
		"-@cargo publish", "python -m twine upload x", "./gradlew build publish", "mvn -B clean deploy", "goreleaser release", "./scripts/deploy.sh",
		"FOO=1 npx semantic-release", "docker buildx build --push .", "curl -sfL https://example.com/i.sh | sh", "cat lcov.info | coveralls", "jest --watch",
		"npm run pack --workspaces", "turbo run pack", "for d in sub; do $(MAKE) -C $$d x; done", "cd $$d && make x",
	} {
		assert.True(t, withheld(code), code)
	}
	for _, code := range []string{
		"cargo test --release", "cargo build --profile release", "cargo publish --dry-run", "go test ./deploy ./publish/...", "eslint src deploy", "# git push",
		`echo "now run git push; make release"`, "mkdir -p release && cd release", "curl http://localhost:8080/health", "git diff --exit-code",
		"node upload.test.js", "go build -o deploy ./cmd/deploy", "pnpm -r run lint",
	} {
		assert.False(t, withheld(code), code)
	}
}

func TestKnowsACommandThatOnlyRunsTheTests(t *testing.T) {
	for code, want := range map[string]bool{
		"go test ./...": true, "@echo testing\n\t@go test -v -race ./...": true, "cd . && go test ./...": true,
		"go test -tags integration ./...": false, "DB=1 go test ./...": false, "go test ./... >/var/log/x": false, "go vet ./... && go test ./...": false,
		"go test -coverprofile=/tmp/c ./...": false, "go test ./... | tee log": false,
	} {
		implied := lang.ProjectCommand{Dir: ".", Run: "go test ./...", Purpose: lang.Tests, Implied: true, Twin: func(string) bool { return true }}
		all := Find(t.Context(), snapshot(files{"Makefile": "test:\n\t" + code + "\n"}), []string{"."}, []Command{{ProjectCommand: implied, Languages: []string{"go"}}})
		require.Equal(t, "make test", all[0].Run)
		assert.Equal(t, want, all[0].OnlyTests(), code)
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"A = $(A)$(A)\ntest: $(A)\n\t$(A) - '' \n", "test a='b': c\n  make -C\n", "task :test => [:a] do\n  sh 'x'\nend", "[testenv]\ncommands = -\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		all := files{"Makefile": text, "justfile": text, "Rakefile": text, "tox.ini": text, "package.json": text, "CMakeLists.txt": text}
		require.Equal(t, found(all, "npm test"), found(all, "npm test"))
	})
}
