// Command bench times what users wait for, through the built binary, beside baselines from the same run.
//
//	make bench                     every group
//	make bench BENCH="turns list"  some of them
//
// RALPHEX and GOMUTANTS may give the paths of those peers, already built.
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
	{"start", benchStart}, {"turns", benchTurns}, {"gates", benchGates}, {"files", benchFiles}, {"list", benchList}, {"crowd", benchCrowd}, {"plan", benchPlan}, {"report", benchReport}, {"check", benchCheck},
	{"eval", benchEval}, {"hooks", benchHooks}, {"mutation", benchMutation}, {"ralphex", benchRalphex}, {"gomutants", benchGomutants},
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

func ms(d time.Duration) string { return fmt.Sprintf("%.0f ms", d.Seconds()*1000) }

func (l *lab) row(what, ours, baseline, ratio, target string, met bool) {
	if !met {
		target += "  MISSED"
	}
	_, _ = fmt.Fprintf(l.table, "%s\t%s\t%s\t%s\t%s\t\n", what, ours, baseline, ratio, target)
}

// within reports a time against a limit.
func (l *lab) within(what string, ours, limit time.Duration) {
	l.row(what, ms(ours), "", "", "<= "+ms(limit), ours <= limit)
}

// against reports a time as a share of its baseline's.
func (l *lab) against(what string, ours, baseline time.Duration, most float64) {
	ratio := float64(ours) / float64(baseline)
	l.row(what, ms(ours), ms(baseline), fmt.Sprintf("%.2f", ratio), fmt.Sprintf("<= %.2f", most), ratio <= most)
}

// beside reports a time and a baseline that it has no target against.
func (l *lab) beside(what string, ours, baseline time.Duration) {
	l.row(what, ms(ours), ms(baseline), fmt.Sprintf("%.2f", float64(ours)/float64(baseline)), "", true)
}
