package lang_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

func TestNamesFromBlueprints(t *testing.T) {
	for _, c := range []struct {
		test    lang.Test
		yes, no []string
	}{
		{
			lang.Test{Suite: "pkg/calc", Name: "TestAdd", File: "pkg/calc/add_test.go"},
			[]string{"TestAdd", "TestAdd()", "calc.TestAdd", "./pkg/calc:TestAdd", "example.com/m/pkg/calc.TestAdd", "add_test.go::TestAdd"},
			[]string{"Add", "TestAd", "TestAdd2", "XTestAdd", "other.TestAdd", "alc.TestAdd", "TestAll/TestAdd"},
		},
		{
			lang.Test{Suite: ".", Name: "TestAdd/two_ints", Parent: "TestAdd", File: "add_test.go"},
			[]string{"TestAdd/two ints", "calc.TestAdd/two_ints"},
			[]string{"TestAdd", "two_ints", "sub_test.go::TestAdd/two_ints"},
		},
		{
			lang.Test{Suite: "tests.test_calc.TestSum", Name: "test_add[1-2]"},
			[]string{"test_add", "test_add[1-2]", "TestSum.test_add", "tests/test_calc.py::TestSum::test_add"},
			[]string{"test_add[3]", "tests/test_other.py::test_add", "my_test_add"},
		},
		{
			lang.Test{Suite: "tests/test_calc.py", Name: "TestSum::test_add", File: "tests/test_calc.py"},
			[]string{"test_add", "TestSum.test_add", "tests.test_calc.TestSum.test_add", "tests/test_calc.py::TestSum", "tests/test_calc.py"},
			[]string{"TestOther::test_add", "tests/test_other.py::TestSum", "add", "Sum", ""},
		},
		{
			lang.Test{Suite: "src/calc.test.ts", Name: "calc > add > two ints", File: "src/calc.test.ts"},
			[]string{"two ints", "add > two ints", "calc add two ints", "calc > add", "src/calc.test.ts > calc > add > two ints"},
			[]string{"ints", "sub > two ints", "calc > sub", "calc > add > three ints"},
		},
	} {
		for _, name := range c.yes {
			assert.True(t, c.test.Is(name), name)
		}
		for _, name := range c.no {
			assert.False(t, c.test.Is(name), name)
		}
	}
}

func TestOnlyNewCountsOneForOne(t *testing.T) {
	at := func(file string, line int) finding.Finding { return finding.Finding{Rule: "r", File: file, Line: line} }
	old := []finding.Finding{at("a", 1), at("gone", 1), at("fixed", 1)}
	now := []finding.Finding{at("a", 5), at("moved", 1), at("a", 9)}
	assert.Equal(t, now[2:], lang.OnlyNew(old, now, func(file string) bool { return file == "gone" }))
}

func TestWritersDoNotDependOnHowOutputIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[ab\n]{0,12}`)).Draw(t, "chunks")
		var lines []string
		tail, writer := proc.Tail{Limit: 5}, lang.LineWriter{Line: func(line []byte) { lines = append(lines, string(line)) }}
		for _, chunk := range chunks {
			_, _ = tail.Write([]byte(chunk))
			_, _ = writer.Write([]byte(chunk))
		}
		writer.Flush()
		all := strings.Join(chunks, "")
		assert.Equal(t, all[max(len(all)-5, 0):], tail.String())
		assert.Equal(t, strings.Join(strings.Fields(all), " "), strings.Join(lines, " "))
	})
}

func TestUsefulEndKeepsAnEarlierFailure(t *testing.T) {
	end := lang.UsefulEnd("\x1b[31mFAIL\x1b[0m want 3\n" + strings.Repeat("cleaning up\n", 500) + "done\n")
	assert.True(t, strings.HasPrefix(end, "FAIL want 3\n…\ncleaning up"), end)
	assert.True(t, strings.HasSuffix(end, "done"), end)
	assert.Less(t, len(end), 900)
}
