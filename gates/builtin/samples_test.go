package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
)

func TestASampleInAnotherLanguageCountsOnlyOnceItIsChanged(t *testing.T) {
	t.Parallel()
	files := module("")
	files["Examples/ios/Package.swift"] = "// swift-tools-version:5.9\n"
	files["examples/client/Cargo.toml"] = "[package]\nname = \"client\"\n"
	files["testdata/crate/Cargo.toml"] = "[package]\nname = \"data\"\n"
	run := gatetest.NewRun(t, builtin.New, files)
	run.OnlyPrograms("go", "sh")
	said := run.Judge(prose)
	assert.Contains(t, said, gatetest.Green)
	assert.Contains(t, said, "swift-test: not-run Examples/ios is a sample")
	assert.Contains(t, said, "rust-test: not-run examples/client is a sample")
	assert.Contains(t, run.Judge(gatetest.Files{"examples/client/src/lib.rs": "broken\n"}), "blocker not-run")
}
