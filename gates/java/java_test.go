package java_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/java"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.PreferTools("scanners/bin")
	m.Run()
}

func newRunner(opts gates.Options) *gates.Runner {
	return gates.New(opts, []lang.Language{java.Java{}})
}

const (
	calcFile = "core/src/main/java/calc/Calc.java"
	calc     = "package calc;\n\nclass Calc {\n  static int one() {\n    return 1;\n  }\n}\n"
)

func calcWith(old, now string) gatetest.Files {
	return gatetest.Files{calcFile: strings.Replace(calc, old, now, 1)}
}

func TestFormatterAndStarterSettings(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "google-java-format")
	testenv.Need(t, "checkstyle")
	files := gatetest.Files{"mvnw": scriptedMaven, "pom.xml": "<project>fmt-maven-plugin</project>", calcFile: calc}
	maps.Copy(files, gatetest.Starters(t, newRunner, files))
	run := gatetest.NewRun(t, newRunner, files)
	require.Contains(t, run.Judge(calcWith("return 1", "return  1")), "blocker google-java-format: "+calcFile+":5")
	require.Contains(t, run.Judge(calcWith("class Calc {", "import sun.misc.Unsafe;\n\nclass Calc {\n  Unsafe unsafe;\n")), "blocker IllegalImport: "+calcFile+":3")
}

// The wrapper is scripted, and writes each plug-in's report where and as its documentation says.
const scriptedMaven = `
source=core/src/main/java/calc/Calc.java
put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }
case "$*" in
*' test')
	if grep -q broken $source; then
		printf '[ERROR] %s:[5,12] cannot find symbol\n  symbol:   variable broken\n' "$PWD/$source"
		exit 1
	fi
	grep -q silent $source || put core/target/surefire-reports/TEST-calc.CalcTest.xml '<testsuite><testcase classname="calc.CalcTest" name="one"/></testsuite>' ;;
*jacoco*) put core/target/site/jacoco/jacoco.xml '<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">
	<report><package name="calc"><sourcefile name="Calc.java"><line nr="5" mi="2" ci="0" mb="0" cb="0"/></sourcefile></package></report>' ;;
*checkstyle*)
	grep -q sql $source && error='<error line="3" severity="error" message="Disallowed import" source="a.b.ImportControlCheck"/>'
	put core/target/checkstyle-result.xml "<checkstyle><file name=\"$PWD/$source\">$error</file></checkstyle>"
	[ -z "$error" ] ;;
*dependency-check*)
	grep -q flawed core/pom.xml && result='{"ruleId": "CVE-0000-0001", "level": "error", "message": {"text": "Made up"}}'
	put target/dependency-check-report.sarif "{\"runs\": [{\"results\": [$result]}]}" ;;
esac
`

func TestScriptedMavenPlugins(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, newRunner, gatetest.Files{
		".gitignore": "target/\n", "mvnw": scriptedMaven, "core/pom.xml": "<project/>", calcFile: calc,
		"pom.xml": "<project><modules><module>core</module></modules>jacoco-maven-plugin maven-checkstyle-plugin dependency-check-maven</project>",
	})
	require.Contains(t, run.Judge(calcWith("return 1", "return 2 - 1")), "warning uncovered-lines: "+calcFile+":5")
	require.Contains(t, run.Judge(calcWith("return 1", "return silent")), "blocker test-missing", "the last run's report must not count")
	require.Contains(t, run.Judge(calcWith("return 1", "return broken")), "blocker compile: "+calcFile+":5: cannot find symbol: variable broken")
	require.Contains(t, run.Judge(calcWith("class", "import java.sql.Driver;\nclass")), "blocker ImportControl: "+calcFile+":3")
	require.Regexp(t, `(?s)^`+gatetest.Green+`.*warning CVE-0000-0001`, run.Judge(gatetest.Files{"core/pom.xml": "<project>flawed</project>"}))
}

func TestProjects(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{
		"a/pom.xml": "<project><modules><module>m</module></modules></project>", "a/m/pom.xml": "", "a/m/A.java": "",
		"a/m/src/it/x/pom.xml": "", "a/m/src/it/x/X.java": "", "bom/pom.xml": "",
		"g/settings.gradle.kts": "", "g/m/build.gradle.kts": "", "g/m/G.kt": "", "g/buildSrc/settings.gradle": "", "g/buildSrc/B.java": "",
		"lone/build.gradle": "", "lone/L.java": "", "app/android/settings.gradle": "", "app/android/Main.kt": "",
	})
	dirs, err := java.Java{}.Projects(t.Context(), job.Diff.To)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "g", "lone"}, dirs)
}

func needMaven(t *testing.T) {
	testenv.Need(t, "mvn")
	if _, err := os.Stat("/usr/share/maven-repo/junit"); err != nil {
		testenv.Missing(t, "Debian's Maven repository is not installed")
	}
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	needMaven(t)
	gatetest.Corpus(t, "testdata/*.txtar", newRunner)
}

func TestMavenRunsAFailedClassAgainAlone(t *testing.T) {
	t.Parallel()
	needMaven(t)
	const plugin = "<plugin><artifactId>maven-%s-plugin</artifactId><version>%s</version></plugin>"
	test := func(name, body string) string {
		return "package calc;\npublic class " + name + " {\n  @org.junit.Test public void works() throws Exception { " + body + " }\n}\n"
	}
	log := filepath.Join(t.TempDir(), "log")
	run := gatetest.NewRun(t, newRunner, gatetest.Files{
		".gitignore": "target/\n", "core/.mvn/maven.config": "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n-DforkCount=0\n", calcFile: calc,
		"core/pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version>" +
			"<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>" +
			"<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>" +
			fmt.Sprintf("<build><plugins>"+plugin+plugin+plugin+"</plugins></build></project>", "resources", "3.3.0", "compiler", "3.10.1", "surefire", "2.22.3"),
		"core/src/test/java/calc/CalcTest.java":  test("CalcTest", "org.junit.Assert.assertEquals(1, Calc.one());"),
		"core/src/test/java/calc/OtherTest.java": test("OtherTest", `try (java.io.Writer w = new java.io.FileWriter("`+log+`", true)) { w.write("x"); }`),
	})
	said := run.Judge(calcWith("return 1", `return new java.io.File("`+log+`.once").mkdir() ? 0 : 1`))
	require.Regexp(t, `(?s)^`+gatetest.Green+`.*warning flaky: core/src/test/java/calc/CalcTest.java:3`, said)
	ran, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Equal(t, "xxx", string(ran), "on the base, on the tree and for the pardon, but not in the run between those")
}
