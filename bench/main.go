// Command bench times what users wait for, through the built binary, beside baselines from the same run.
//
//	make bench                     every group
//	make bench BENCH="turns list"  some of them
//
// RALPHEX and GOMUTANTS may give the paths of those peers, already built, and RELEASED that of a dualring without the clean room.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

// group is measurements that share a set-up.
type group struct {
	name string
	run  func(*lab)
}

var groups = []group{
	{"start", benchStart}, {"turns", benchTurns}, {"ralphex", benchRalphex}, {"files", benchFiles}, {"list", benchList},
	{"gates", benchGates}, {"mutation", benchMutation}, {"gomutants", benchGomutants}, {"hooks", benchHooks}, {"check", benchCheck}, {"cleanroom", benchCleanRoom},
	{"plan", benchPlan}, {"report", benchReport}, {"eval", benchEval}, {"crowd", benchCrowd},
	{"python", python.bench}, {"javascript", javascript.bench}, {"rust", rust.bench}, {"java", java.bench},
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == agentArgument {
		playAgent(os.Args[2])
		return
	}
	if len(os.Args) > 1 && os.Args[1] == editorArgument {
		playEditor(os.Args[2])
		return
	}
	for _, name := range os.Args[1:] {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			fmt.Fprintf(os.Stderr, "no group is named %q: see docs/performance.md\n", name)
			os.Exit(2)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Printf("%s/%s, %d cores, %s. Times are medians. Every agent is scripted.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	_, _ = fmt.Fprintln(table, "WHAT\tDUALRING\tBASELINE\tRATIO\tTARGET\t")
	for _, g := range groups {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], g.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", g.name)
		func() {
			l := newLab(table)
			defer l.close()
			g.run(l)
		}()
	}
	must(table.Flush())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// sample is the median of several measurements.
func sample(n int, measure func(i int) time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = measure(i)
	}
	return median(times)
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}
