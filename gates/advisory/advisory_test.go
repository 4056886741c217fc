package advisory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/advisory"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.PreferTools("scanners/bin")
	m.Run()
}

var build = gatetest.Checks(advisory.Checks()...)

func TestRealTools(t *testing.T) {
	t.Parallel()
	gatetest.Corpus(t, "testdata/*.txtar", build)
}

func TestStarterSettingsWork(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "vale")
	testenv.Need(t, "spectral")
	subjects := gatetest.Files{"a.md": "This is is dualring.\n", "openapi.yaml": "openapi: 3.0.0\n"}
	said := gatetest.NewRun(t, build, gatetest.Starters(t, build, subjects)).Judge(subjects)
	require.Contains(t, said, "warning Vale.Repetition: a.md:1")
	require.NotContains(t, said, "Vale.Spelling")
	require.Contains(t, said, "warning oas3-schema: openapi.yaml")
}

// The scripted Semgrep writes SARIF with one result for each line that calls eval.
const semgrep = `#!/bin/sh
while [ "$1" != --output ]; do shift; done
report=$2; shift 2
results=$(grep -Hn 'eval(' "$@" | sed 's/^\([^:]*\):\([0-9]*\):.*/{"ruleId": "no-eval", "level": "error", "message": {"text": "Avoid eval"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "\1"}, "region": {"startLine": \2}}}]}/' | paste -sd, -)
echo "{\"runs\": [{\"results\": [$results]}]}" >"$report"
`

func TestScriptedSemgrep(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, build, gatetest.Files{".semgrep/rules.yml": "rules: []\n", "old.py": "eval(a)\n"})
	run.AddPrograms(gatetest.Files{"semgrep": semgrep})
	said := run.Judge(gatetest.Files{"moved.py": "\neval(a)\n", "new.py": "eval(b)\n"}, "old.py")
	require.Contains(t, said, gatetest.Green)
	require.Contains(t, said, "warning no-eval: new.py:1")
	require.NotContains(t, said, "moved.py")
}

func TestGapsAreToldOnlyWhereTheyMatter(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, build, gatetest.Files{"a.py": "", ".vale.ini": ""})
	run.OnlyPrograms("sh")
	require.NotContains(t, run.Judge(gatetest.Files{"a.py": "a = 1\n", "a.css": ""}), "not-run")

	said := run.Judge(gatetest.Files{"a.md": "Text.\n", "openapi.yaml": "openapi: 3.0.0\n", "Dockerfile": "FROM scratch\n"})
	for _, want := range []string{gatetest.Green, "vale: not-run vale is not on PATH", "spectral: not-run there is no .spectral.yaml", "checkov: not-run checkov is not on PATH"} {
		require.Contains(t, said, want)
	}
}

func TestAToolThatFailsIsNoPass(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, build, gatetest.Files{".semgrep.yml": ""})
	run.AddPrograms(gatetest.Files{"semgrep": "#!/bin/sh\necho unknown option >&2; exit 2\n"})
	require.Contains(t, run.Judge(gatetest.Files{"a.py": ""}), "semgrep: not-run semgrep exited with 2 and gave no result: unknown option")
}
