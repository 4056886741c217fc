# Small projects whose tests pass, for the inputs beside this file.

prepare() { :; }
after() { :; }

# w FILE LINE... writes a file, and edit FILE SCRIPT runs sed on one.
w() { mkdir -p "$(dirname "$1")" && file=$1 && shift && printf '%s\n' "$@" >"$file"; }
edit() { sed "$2" "$1" >"$1.new" && ! cmp -s "$1" "$1.new" && mv "$1.new" "$1"; }
# task KIND [LINE...] writes the blueprint.
task() { kind=$1 && shift && w "$WORK/task.md" '---' "kind: $kind" '---' '# Tidy up' '## Acceptance Criteria' '- AC-1: It works.' "$@"; }
[ -f "$WORK/task.md" ] || task refactor
# told PHASE TEXT finds text in a prompt of the run.
told() { cat "$WORK/calls/r/$1".* | grep -q -- "$2"; }
unspent() { [ ! -e "$WORK/calls/r" ]; }

go_project() {
	w go.mod 'module example.com/calc' '' 'go 1.22'
	w calc.go 'package calc' '' 'func Add(a, b int) int { return a + b }'
	go_test add TestAdd '' 'if Add(1, 2) != 3 { t.Error("wrong sum") }'
}
# go_test FILE NAME IMPORTS BODY
go_test() {
	w "$1_test.go" 'package calc' "import (\"testing\"; $3)" "func $2(t *testing.T) { $4 }" && gofmt -w "$1_test.go"
}
go_break() { edit calc.go 's/a + b/a - b/'; }
go_touch() { printf '\n// Zero is nothing.\nconst Zero = 0\n' >>calc.go; }

# js_project SCRIPTS [MORE]
js_project() {
	w package.json "{\"name\": \"calc\", \"version\": \"1.2.3\", \"scripts\": {$1}${2:+, $2}}"
	w calc.js 'exports.add = (a, b) => a + b;'
	js_test add 'assert.equal(require("./calc").add(1, 2), 3)'
}
js_test() { w "$1.test.js" 'const assert = require("node:assert"), { test } = require("node:test");' "test(\"$(basename "$1")\", () => { $2; });"; }
js_touch() { echo 'exports.zero = 0;' >>calc.js; }
# js_package NAME CODE packs a dependency into packs/.
js_package() {
	w "$WORK/pack/package/package.json" "{\"name\": \"$1\", \"version\": \"1.0.0\"}"
	w "$WORK/pack/package/index.js" "$2"
	mkdir -p packs && tar -C "$WORK/pack" -czf "packs/$1.tgz" package
}

py_project() {
	w pyproject.toml '[project]' 'name = "calc"' 'version = "1"' "dependencies = [${1:-}]"
	w calc.py 'def add(a, b):' '    return a + b'
	w test_calc.py 'from calc import add' '' '' 'def test_add():' '    assert add(1, 2) == 3'
}
# py_machine NAME CODE installs a package in the user's own environment.
py_machine() {
	python3 -m venv --without-pip --system-site-packages .venv
	site=$(echo .venv/lib/*/site-packages)
	w "$site/$1.py" "$2"
	w "$site/$1-1.dist-info/METADATA" 'Metadata-Version: 2.1' "Name: $1" 'Version: 1'
	w "$site/$1-1.dist-info/RECORD" "$1-1.dist-info/METADATA,," "$1-1.dist-info/RECORD,," \
		"$1.py,sha256=$(python3 -c 'import base64, hashlib, sys; print(base64.urlsafe_b64encode(hashlib.sha256(sys.stdin.buffer.read()).digest()).decode().rstrip("="))' <"$site/$1.py"),"
}

rust_project() {
	w Cargo.toml '[package]' 'name = "calc"' 'version = "0.1.0"' 'edition = "2021"'
	w .gitignore target Cargo.lock
	w src/lib.rs 'pub fn add(a: i32, b: i32) -> i32 {' '    a + b' '}'
	w tests/add.rs '#[test]' 'fn adds() {' '    assert_eq!(calc::add(1, 2), 3);' '}'
}

# gates COMMAND... is a project of text, with those command gates.
gates() {
	w notes.txt hello
	w dualring.yaml 'tdd: false' 'gates:' '  commands:'
	for run; do
		n=$((${n:-0} + 1))
		printf '    - name: g%s\n      run: |\n%s\n' $n "$(printf '%s\n' "$run" | sed 's/^/        /')" >>dualring.yaml
	done
}

c_project() {
	w Makefile 'test:' '	cc -o tests.out tests.c' '	./tests.out'
	w .gitignore '*.out'
	w calc.h 'int add(int a, int b) { return a + b; }'
	w tests.c '#include <assert.h>' '#include "calc.h"' 'int main(void) {' '	assert(add(1, 2) == 3);' '}'
}
# c_test CONDITION adds an assertion.
c_test() { edit tests.c "s/^}\$/\tassert($1);\n}/"; }

# tagged is a Go project with a test that only its Makefile turns on.
tagged() {
	go_project
	w Makefile 'test:' '	go test -tags integration ./...'
	w mul.go 'package calc' '' 'func Mul(a, b int) int { return a * b }'
	go_test mul TestMul '' 'if Mul(2, 3) != 6 { t.Error("wrong product") }'
	edit mul_test.go '1s,^,//go:build integration\n\n,'
}
# two_projects has a Go module, and beside it a package that cannot be installed.
two_projects() {
	mkdir api web
	(cd api && go_project)
	(cd web && js_project '"test": "node --test"' '"dependencies": {"gone": "file:gone.tgz"}')
}
