package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// memory is a live process's, in MB.
type memory struct {
	resident int
	// own leaves out the binary's pages, which the system shares and takes back as it likes. It is zero off Linux.
	own int
}

func memoryOf(pid int) memory {
	output, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	return memory{leadingMB(string(output)), fieldMB(fmt.Sprintf("/proc/%d/status", pid), "RssAnon:")}
}

// availableMB counts the pages that processes share once, as a sum of their sizes would not. It is zero off Linux.
func availableMB() int { return fieldMB("/proc/meminfo", "MemAvailable:") }

func fieldMB(file, name string) int {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(text), name)
	return leadingMB(rest)
}

// leadingMB reads the kilobytes at the start of a text.
func leadingMB(text string) int {
	kb, _ := strconv.Atoi(strings.Fields(text + " 0")[0])
	return kb >> 10
}

func mb(size int) string { return fmt.Sprint(size, " MB") }

func (l *lab) small(what string, size int) {
	const limit = 200
	l.row(what, mb(size), "", "", "<= "+mb(limit), size <= limit)
}

func (l *lab) smallAndFlat(whose string, early, late memory) {
	const flat = 1.1
	l.small(whose+" resident size, the larger of steps 200 and 2,000", max(early.resident, late.resident))
	if early.own > 0 {
		ratio := float64(late.own) / float64(early.own)
		l.row("  its own pages at step 2,000, against step 200", mb(late.own), mb(early.own), fmt.Sprintf("%.2f", ratio), fmt.Sprintf("<= %.2f", flat), ratio <= flat)
	}
}
