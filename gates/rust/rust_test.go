package rust_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/rust"
	"github.com/dualring/dualring/internal/testenv"
)

func newRunner(opts gates.Options) *gates.Runner {
	opts.Env = append(opts.Env, "CARGO_NET_OFFLINE=true")
	return gates.New(opts, []lang.Language{rust.Rust{}})
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	gatetest.Corpus(t, "testdata/*.txtar", newRunner)
}

const tested = "#[test]\nfn works() {\n    assert_eq!(one(), 1);\n}\n\npub fn one() -> u8 {\n    1\n}\n"

func crate() gatetest.Files {
	return gatetest.Files{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": tested}
}

func TestCoverageAndScriptedMutants(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cargo")
	run := gatetest.NewRun(t, newRunner, crate())
	run.Settings.Mutation = true
	run.AddPrograms(gatetest.Files{
		"cargo-llvm-cov": "#!/bin/sh\nexec '" + testenv.Need(t, testenv.ToolsDir("scanners/bin/cargo-llvm-cov")) + "' \"$@\"\n",
		// It reports a survivor only if the diff is one that git takes, and adds the changed lines.
		"cargo-mutants": `#!/bin/sh
git apply --numstat --unidiff-zero "$4" | grep -q '^4.0.src/lib.rs' || exit 6
mkdir "$6/mutants.out"
echo 'src/lib.rs:11:5: replace two -> u8 with 0' >"$6/mutants.out/missed.txt"
exit 2
`,
	})
	run.Setenv("LLVM_COV", testenv.ToolsDir("scanners/conda/bin/llvm-cov"))
	run.Setenv("LLVM_PROFDATA", testenv.ToolsDir("scanners/conda/bin/llvm-profdata"))
	said := run.Judge(gatetest.Files{"src/lib.rs": tested + "\npub fn two() -> u8 {\n    2\n}\n"})
	require.Contains(t, said, gatetest.Green)
	require.Contains(t, said, "warning uncovered-lines: src/lib.rs:10: no test runs line 10-12")
	require.Contains(t, said, "warning mutant-survived: src/lib.rs:11")

	const branch = "\npub fn pick(n: u8) -> u8 {\n    if n > 1 {\n        return 1;\n    }\n    0\n}\n\n#[test]\nfn picks() {\n    pick(%d);\n}\n"
	require.Contains(t, run.Judge(gatetest.Files{"src/lib.rs": tested + fmt.Sprintf(branch, 0)}), "no test runs line 12 (")
	require.Contains(t, run.Judge(gatetest.Files{"src/lib.rs": tested + fmt.Sprintf(branch, 2)}), "no test runs line 13-14 (", "the last run's counts must not count")
}

func TestAFlakyTestIsRunAgainAloneAndThenWithAll(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cargo")
	dir, files := t.TempDir(), crate()
	const one = "pub fn one() -> u8 {\n    %s\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {\n        assert_eq!(super::one(), 1);\n    }\n}\n"
	files["src/lib.rs"] = fmt.Sprintf(one, "1")
	files["tests/other.rs"] = "#[test]\nfn counts() { let _ = (0..).find(|n| std::fs::create_dir(format!(\"" + dir + "/ran{n}\")).is_ok()); }\n"
	run := gatetest.NewRun(t, newRunner, files)
	said := run.Judge(gatetest.Files{"src/lib.rs": fmt.Sprintf(one, "let once = \""+dir+"/once\";\n    std::fs::create_dir(once).is_err().into()")})
	require.Regexp(t, `(?s)^`+gatetest.Green+`.*warning flaky: src/lib.rs`, said)
	ran, err := filepath.Glob(dir + "/ran*")
	require.NoError(t, err)
	require.Len(t, ran, 3, "on the base, on the tree and for the pardon, but not in the run between those")
}

// The real cargo-audit reads a database on disk, with one made-up flaw.
func TestAudit(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cargo")
	auditor := testenv.Need(t, testenv.ToolsDir("scanners/bin/cargo-audit"))
	db := t.TempDir()
	gatetest.Write(t, db, gatetest.Files{"crates/flawed/RUSTSEC-2020-9999.md": "```toml\n[advisory]\nid = \"RUSTSEC-2020-9999\"\npackage = \"flawed\"\n" +
		"date = \"2020-01-01\"\n[versions]\npatched = [\">= 2.0.0\"]\n```\n\n# Made up\n\nFor a test.\n"})
	files := crate()
	files[".cargo/audit.toml"] = "[database]\npath = '" + db + "'\nfetch = false\nstale = true\n[yanked]\nenabled = false\nupdate_index = false\n"
	files["Cargo.lock"] = "version = 4\n\n[[package]]\nname = \"calc\"\nversion = \"0.1.0\"\n"
	files[".cargo/config.toml"] = "[source.crates-io]\nreplace-with = 'vendored'\n[source.vendored]\ndirectory = 'vendor'\n"
	files["vendor/flawed/Cargo.toml"], files["vendor/flawed/src/lib.rs"] = "[package]\nname = \"flawed\"\nversion = \"1.0.0\"\n", ""
	files["vendor/flawed/.cargo-checksum.json"] = `{"files": {}}`
	run := gatetest.NewRun(t, newRunner, files)
	run.AddPrograms(gatetest.Files{"cargo-audit": "#!/bin/sh\nexec '" + auditor + "' \"$@\"\n"})
	run.InCheckout(`printf '[dependencies]\nflawed = "1"\n' >>Cargo.toml; cargo generate-lockfile --offline`)
	changed := gatetest.Files{}
	for _, name := range []string{"Cargo.toml", "Cargo.lock"} {
		content, err := os.ReadFile(run.Origin + "/" + name)
		require.NoError(t, err)
		changed[name] = string(content)
	}
	require.Contains(t, run.Judge(changed), "blocker RUSTSEC-2020-9999: Cargo.lock: flawed: Made up")
}

func TestProjects(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{
		"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['apart']\n", "crates/a/Cargo.toml": "", "apart/Cargo.toml": "",
		"own/Cargo.toml": "[workspace]\n", "fuzz/Cargo.toml": "[workspace]\n", "crates/a/tests/sample/Cargo.toml": "[workspace]\n", "vendor/x/Cargo.toml": "",
	})
	dirs, err := rust.Rust{}.Projects(t.Context(), job.Diff.To)
	require.NoError(t, err)
	require.Equal(t, []string{".", "apart", "own"}, dirs)
}

func TestOutlineFindsATestAfterAnyProductCode(t *testing.T) {
	whole := []string{
		"fn f<'a>(x: &'a str) -> char { '}' }", `const S: &str = r#"}" #[test]"#;`, "/* } /* { */ */", "// {\n", "#![allow(unused)]", "use a::{b, c};",
		"impl T for U { fn g() {} }", `static Q: [char; 2] = ['\'', '"'];`, "mod empty {}", "#[cfg(not(test))] fn h() {}", "\r\n",
	}
	rapid.Check(t, func(t *rapid.T) {
		var source, junk string
		for _, part := range rapid.SliceOf(rapid.SampledFrom(whole)).Draw(t, "parts") {
			source += part
			junk += part[:rapid.IntRange(0, len(part)).Draw(t, "cut")]
		}
		units, _ := rust.Rust{}.Outline("src/lib.rs", []byte(source+"#[cfg(test)] mod tests { #[tokio::test] async fn t() { f(1,); } }"))
		require.Len(t, units, 1)
		require.Equal(t, []string{"t", "#[tokio::test]async fn t()", " f(1)"}, append([]string{units[0].Name}, units[0].Atoms...))
		rust.Rust{}.Outline("tests/junk.rs", []byte(junk+"\xff")) // must end, and not panic
	})
}
