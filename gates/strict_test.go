package gates

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScriptFailsWhenAnyPartDoes(t *testing.T) {
	for script, passes := range map[string]bool{
		"false\ntrue": false, "false; true": false, "false | cat": false, "false && true\ntrue": false, "! true\ntrue": false,
		"(false && true; true)": false, "true && { ! true; true; }": false, "for i in 1 2; do [ $i = 2 ] || false; done": false,
		"for i in false true; do $i && true; done": false, "if true; then false && true; true; fi": false, "x=$(false); true": false,
		"! cat <<END\na\nEND\ntrue": false, "(": false,
		"! { echo bad; false; } | grep bad": false, "if { echo bad; false; } | grep bad; then exit 1; fi": false, "{ echo bad; false; } | grep bad && exit 1; true": false,
		"false && true && exit 0; false": false, "true && true && false # why\ntrue": false,

		"true": true, "false || true\ntrue": true, "! false\ntrue": true, "if false; then exit 1; fi": true, "cd / && true\n[ $PWD = / ]": true,
		"false && exit 1; true": true, "[ -f /absent ] && . /absent\ntrue": true, "! false | cat | grep x\ntrue": true,
		"for i in 1 2; do [ $i = 2 ] && true; done": true, "false && true || true\ntrue": true, "true && cat <<END\na\nEND\ntrue": true,
	} {
		argv := strictly(script)
		out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
		assert.Equal(t, passes, err == nil, "%q: %s", argv, out)
	}
}
