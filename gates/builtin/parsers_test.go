package builtin_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/java"
	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/python"
	"github.com/dualring/dualring/gates/rust"
	"github.com/dualring/dualring/gates/swift"
)

// Parts are spliced by their offsets, so each must lie in what holds it, after the one before.
func FuzzParts(f *testing.F) {
	for _, seed := range []string{
		"package p\nimport (_ \"embed\"; \"a/b.v2\")\n//go:embed x\nvar x string\nconst (a = iota; b)\ntype m[T any] struct{ T; n int }\nfunc (m[T]) f() {}",
		"package a; import b.*; @A(1) class C extends D { static { } int x = 1; void f() { g(new E() { void h() {} }); } }",
		"import X\nextension M: P {\n  var a: Int?\n  func f() { \"\"\"\n}\"\"\" }\n}",
		"#![allow(x)]\nuse a::{b, c as d, e::*};\n#[test] fn t() {}\nimpl<T> S for M { fn f() {} }\nmod m { struct S; }",
		"import a, {b as c, type d} from 'x';\ndescribe('s', () => { const m = { f() {}, ...g }; it('t', () => { class K { f() {} } }) })",
		"from a import (b as c, d)\nimport e.f; g\n@h\nclass T(U):\n  '''Doc'''\n  x = 1\n  def test(self): pass\n",
	} {
		f.Add([]byte(seed))
	}
	refitters := map[string]lang.Refitter{
		"a_test.go": golang.New(), "A.java": java.Java{}, "A.kt": java.Java{}, "A.swift": swift.Swift{},
		"a.rs": rust.Rust{}, "a.test.ts": javascript.New(), "test_a.py": python.New(),
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text := lang.Clean(content)
		if !strings.ContainsAny(string(content), "\r\uFEFF") {
			require.Equal(t, text, lang.Clean([]byte("\uFEFF"+strings.ReplaceAll(string(content), "\n", "\r\n"))))
		}
		for file, refitter := range refitters {
			parts, _ := refitter.Parts(file, text)
			requireNested(t, file, lang.Part{End: len(text), Parts: parts})
		}
	})
}

func requireNested(t *testing.T, file string, outer lang.Part) {
	require.True(t, outer.Insert == 0 || outer.Start <= outer.Insert && outer.Insert <= outer.End, file)
	at := outer.Start
	for _, part := range outer.Parts {
		require.True(t, at <= part.Start && part.Start <= part.End && part.End <= outer.End, "%s: %+v", file, part)
		require.False(t, part.Start < outer.Insert && outer.Insert < part.End, "%s: %+v", file, part)
		requireNested(t, file, part)
		at = part.End
	}
}
