package rust

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/lang"
)

const documented = "//! ```should_panic\n//! a();\n//! ```\n\n/**\n * ~~~rust,edition2021\n * # b();\n * ~~~\n */\nstruct S;\n" +
	"/// Prose.\n///\n///     c();\n///\n/// ```sh\n/// d\n/// ```\n#[inline]\npub fn f() { \"\n/// ```\n/// e();\n\" }\n//// ```\n//// g();\n"

func TestDocTests(t *testing.T) {
	require.Equal(t, []lang.Unit{
		{Name: "doc", Line: 2, Example: true, Atoms: []string{"should_panic a();"}},
		{Name: "doc S", Line: 7, Example: true, Atoms: []string{"edition2021 b();"}},
		{Name: "doc f", Line: 13, Example: true, Atoms: []string{"c();"}},
	}, docTests([]byte(documented)))
}

func FuzzDocTests(f *testing.F) {
	f.Add(documented)
	f.Fuzz(func(t *testing.T, text string) {
		if units := docTests([]byte(text)); !strings.ContainsAny(text, "\r\uFEFF") {
			require.Equal(t, units, docTests([]byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))))
		}
	})
}
