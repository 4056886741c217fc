package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

// TestToolchains takes each compiled language through the same stories, in the default sandbox. An archive
// has a repository with a bug, and under edits/ a script for each story. The project is two folders deep.
func TestToolchains(t *testing.T) {
	t.Parallel()
	home, _ := os.UserHomeDir()
	for _, language := range []struct {
		name string
		// needs are real tools. The first is the one that goes missing.
		needs, env []string
		// Each is what `dualring check` must then print.
		layer, deleted, skipped, missing string
	}{
		{
			name: "rust", needs: []string{"cargo", "cargo-clippy"}, env: []string{"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))},
			layer: `blocker \[clippy::disallowed_methods\] libs/calc/src/lib.rs:\d`, deleted: `zero is frozen, and was deleted`,
			skipped: `\[test-missing\] libs/calc/src/lib.rs:\d+: zero`, missing: `cargo is not on PATH; install it: rustup`,
		},
		{
			name: "maven", needs: []string{"mvn", "checkstyle"},
			layer: `blocker \[ImportControl\] libs/calc/src/main/java/calc/Calc.java:3`, deleted: `\[frozen-test\] libs/calc/src/test/java/calc/CalcTest.java`,
			skipped: `\[test-skipped\] .*CalcTest.java:\d+: zero`, missing: `mvn is not on PATH; install it`,
		},
		{
			name:  "swift", // with a scripted toolchain
			layer: `blocker \[no_ui\] libs/calc/Sources/Calc/Calc.swift:1`, deleted: `\[frozen-test\] libs/calc/Tests/CalcTests/CalcTests.swift`,
			skipped: `\[test-skipped\] .*CalcTests.swift: testZero`, missing: `swift is not on PATH; install it`,
		},
	} {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			for _, tool := range language.needs {
				testenv.Need(t, tool)
			}
			archive, err := os.ReadFile("testdata/toolchains/" + language.name + ".txtar")
			require.NoError(t, err)
			w := newWorld(t, string(archive))
			w.env = append(w.env, language.env...)
			w.env = append(w.env, "PATH="+w.path("bin")+":"+w.sh("echo $PATH"))
			w.sh(`cd repo; git init -q; git add -A; git commit -qm base`)

			rec := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--id", "r", "--json").ends(0)
			require.Equal(t, 1, rec.Steps.Inner, "the mapped test fails on the base, so one turn does it")
			require.Regexp(t, `^1\t1\tlibs/calc/\S+$`, w.sh("git -C repo diff --numstat HEAD dualring/r"))

			for edit, want := range map[string]string{"layer": language.layer, "deleted": language.deleted, "skipped": language.skipped} {
				w.sh(`cd repo; git reset -q --hard; . ../play/green; cd libs/calc; . "$WORK/edits/` + edit + `"`)
				check := w.start("check")
				check.ends(1)
				require.Regexp(t, want, check.stdout.String(), edit)
			}

			w.sh(`git -C repo reset -q --hard; mkdir bare; for tool in git sh; do ln -s "$(command -v $tool)" bare; done`)
			w.env = append(w.env, "PATH="+w.path("bare"))
			check, doctor := w.start("check"), w.start("doctor")
			check.ends(2)
			doctor.ends(1)
			require.Regexp(t, language.missing, check.stderr.String())
			require.Regexp(t, `gap +\w+-test in libs/calc +`+language.missing, doctor.stdout.String())
		})
	}
}

// Gradle starts slowly, so it gets one story: the rest is shared with Maven.
func TestGradleInTheSandbox(t *testing.T) {
	t.Parallel()
	gradle := testenv.Need(t, testenv.ToolsDir("scanners/bin/gradle"))
	testenv.Need(t, "javac")
	w := newWorld(t, `
-- repo/.gitignore --
build/
.gradle/
-- repo/settings.gradle --
include 'core'
-- repo/build.gradle --
subprojects {
  apply plugin: 'java'
  dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
}
-- repo/core/src/main/java/Calc.java --
class Calc { static int one() { return 1; } }
-- repo/core/src/test/java/CalcTest.java --
public class CalcTest {
  @org.junit.Test public void one() { org.junit.Assert.assertEquals(1, Calc.one()); }
}
`)
	w.env = append(w.env, "PATH="+w.path("bin")+":"+w.sh("echo $PATH"))
	w.sh(`mkdir bin; ln -s '` + gradle + `' bin; cd repo; git init -q; git add -A; git commit -qm base
		echo 'class Calc { static int one() { return two; } }' >core/src/main/java/Calc.java`)
	w.env = append(w.env, "GRADLE_USER_HOME="+w.path("home/.gradle"))
	check := w.start("check")
	check.ends(1)
	require.Contains(t, check.stdout.String(), "[compile] core/src/main/java/Calc.java:1: cannot find symbol: variable two")
	require.Contains(t, w.sh("cat state/cache/baselines/*.json"), `"suite":"core/CalcTest","name":"one","status":"passed"`)
}
