package config_test

import (
	"bytes"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the schema from the types")

func TestSchemaMatchesTheSettings(t *testing.T) {
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true, FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == reflect.TypeFor[time.Duration]() {
				return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ms|s|m|h))+$`}
			}
			return nil
		},
	}
	require.NoError(t, reflector.AddGoComments("github.com/dualring/dualring/config", "."))
	schema := reflector.Reflect(config.Settings{})
	schema.Title = "dualring settings"
	testenv.GoldenJSON(t, "dualring.schema.json", schema, *update)
}

// The manual's example has every key, and both the schema and the loader take it.
func TestTheManualsExample(t *testing.T) {
	isolate(t)
	manual, err := os.ReadFile("../docs/settings.md")
	require.NoError(t, err)
	_, example, _ := bytes.Cut(manual, []byte("```yaml\n"))
	example, _, _ = bytes.Cut(example, []byte("```"))
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal(example, &document))
	require.Len(t, document.Content[0].Content, 2*reflect.TypeFor[config.Settings]().NumField())

	schema, err := validator.NewCompiler().Compile("dualring.schema.json")
	require.NoError(t, err)
	var value any
	require.NoError(t, document.Decode(&value))
	require.NoError(t, schema.Validate(value))
	require.NoError(t, yaml.Unmarshal([]byte("limits: {stesp: 3}"), &value))
	require.Error(t, schema.Validate(value))
	_, err = config.Load(config.Layers{Explicit: testenv.WriteFile(t, t.TempDir()+"/s.yaml", string(example))})
	require.NoError(t, err)
}
