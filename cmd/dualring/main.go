// Command dualring runs a coding agent in a dual-ring loop until its work has earned trust.
package main

import (
	"os"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/engine"
	"github.com/dualring/dualring/starter"
)

func main() {
	streams := starter.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(starter.Main(os.Args[1:], streams, func(dir string) cluster.Engine { return engine.New(dir) }))
}
