// Package startup holds garbage collection off while the program's packages initialise. The Temporal server brings
// nine hundred that do, and collecting among them frees little and takes a third of a short command's processor time.
package startup

import "runtime/debug"

// This package imports so little that Go initialises it before most of those.
var usual = debug.SetGCPercent(-1)

// Done lets garbage be collected again.
func Done() { debug.SetGCPercent(usual) }
