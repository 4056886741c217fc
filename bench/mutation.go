package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// benchMutation reports BenchmarkMutation, which fails if the two ways of mutating differ in a verdict.
func benchMutation(l *lab) {
	output, err := exec.Command("go", "test", "./gates/golang", "-run=^$", "-bench=^BenchmarkMutation$", "-benchtime=1x").CombinedOutput()
	results := benchmarkResults(string(output))
	if err != nil || len(results) == 0 {
		panic(fmt.Sprintf("BenchmarkMutation: %v\n%s", err, output))
	}
	for _, r := range results {
		seconds := func(unit string) time.Duration { return time.Duration(r.metrics[unit] * float64(time.Second)) }
		l.against(fmt.Sprintf("%.0f mutants of %s, against a build for each, same verdicts", r.metrics["mutants"], r.name),
			seconds("one-binary-s"), seconds("build-per-mutant-s"), 0.1)
	}
}

// benchmarkResult is one sub-benchmark's values, by unit.
type benchmarkResult struct {
	name    string
	metrics map[string]float64
}

// benchmarkResults reads lines such as "BenchmarkX/name-2  1  89.00 mutants  1.1 one-binary-s".
func benchmarkResults(output string) []benchmarkResult {
	var results []benchmarkResult
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 4 || !strings.HasPrefix(line, "Benchmark") {
			continue
		}
		_, name, _ := strings.Cut(fields[0], "/")
		name, _, _ = strings.Cut(name, "-")
		r := benchmarkResult{name, map[string]float64{}}
		for i := 2; i+1 < len(fields); i += 2 {
			r.metrics[fields[i+1]] = get(strconv.ParseFloat(fields[i], 64))
		}
		results = append(results, r)
	}
	return results
}
