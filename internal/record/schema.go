package record

import _ "embed"

// Schema is the JSON Schema of a Record. Its test rewrites it from the types when given -update.
//
//go:embed record.schema.json
var Schema []byte
