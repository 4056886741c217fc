// Package demo holds the sample repository and the scripted agent of "dualring demo".
package demo

import _ "embed"

// Task is what the demo asks for.
const Task = "Slug should drop punctuation and collapse separators"

// Archive is a txtar archive: the repository under repo/, and beside it the agent and its settings.
//
//go:embed demo.txtar
var Archive []byte
