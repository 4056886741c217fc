package main

import (
	"fmt"
	"time"
)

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
