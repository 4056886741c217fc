package record_test

import (
	"flag"
	"reflect"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the schema from the types")

func enum[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func TestSchemaMatchesTheRecord(t *testing.T) {
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[record.Outcome]():     enum(record.Converged, record.Suspended, record.HardTerminated, record.NonTerminal),
		reflect.TypeFor[loop.BreakerAction](): enum(loop.Escalate, loop.Degrade, loop.Suspend, loop.HardTerminate),
		reflect.TypeFor[loop.Verdict]():       enum(append([]loop.Verdict{loop.Stalemate}, loop.Verdicts...)...),
		reflect.TypeFor[loop.Standing]():      enum(append([]loop.Standing{"not-reviewed"}, loop.Standings...)...),
		reflect.TypeFor[finding.Severity]():   enum(finding.Blocker, finding.Warning),
		reflect.TypeFor[finding.Status]():     enum(finding.Passed, finding.Failed, finding.NotRun),
	}
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema { return special[t] },
	}
	schema := reflector.Reflect(record.Record{})
	schema.Title = "dualring run record"
	testenv.GoldenJSON(t, "record.schema.json", schema, *update)
}
