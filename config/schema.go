package config

import _ "embed"

// Schema is the JSON Schema of a settings file. Its test rewrites it from the types when given -update.
//
//go:embed dualring.schema.json
var Schema []byte
