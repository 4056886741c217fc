package page

import (
	"fmt"
	"math"
)

// Axis is the range of a plot's values.
type Axis struct {
	Min, Max float64
	// Percent labels 0.5 as 50%.
	Percent bool
	// Mark, if set, is drawn as a dashed line, such as a threshold.
	Mark *float64
}

// Tick is a label at a position on a plot.
type Tick struct {
	At    float64
	Label string
}

// scale places a value between two coordinates. One out of range goes to the edge.
func (a Axis) scale(value, from, to float64) float64 {
	share := min(max((value-a.Min)/max(a.Max-a.Min, 1e-9), 0), 1)
	return math.Round((from+share*(to-from))*10) / 10
}

func (a Axis) ticks(from, to float64) (ticks []Tick) {
	for i := range 5 {
		value := a.Min + float64(i)*(a.Max-a.Min)/4
		label := fmt.Sprintf("%.3g", value)
		if a.Percent {
			label = fmt.Sprintf("%.0f%%", value*100)
		}
		ticks = append(ticks, Tick{a.scale(value, from, to), label})
	}
	return ticks
}

// Estimate is a value with its interval.
type Estimate struct {
	Label, Text      string
	Value, Low, High float64
	// Missing draws nothing but the label and the text.
	Missing bool
	// Series chooses the colour.
	Series int
}

// colours is how many series the style sheet tells apart.
const colours = 6

// Intervals plots estimates one to a row, each as a dot on its interval.
type Intervals struct {
	Title string
	Axis  Axis
	Rows  []Estimate
}

// Dot is an estimate in a drawing's coordinates. Low and High are along the value's axis.
type Dot struct {
	Estimate
	X, Y  float64
	Short string
}

// Drawing is a plot that has been laid out, for the templates.
type Drawing struct {
	Height, Bottom float64
	Ticks, Columns []Tick
	Mark           *float64
	Dots           []Dot
	Paths          []Path
}

// Path is a line through one series.
type Path struct {
	Series       int
	Name, Points string
}

// Draw lays the plot out.
func (p Intervals) Draw() Drawing {
	const left, right, row, longest = 270, 600, 24, 38
	d := Drawing{Bottom: float64(len(p.Rows))*row + 8, Ticks: p.Axis.ticks(left, right)}
	d.Height = d.Bottom + 22
	if p.Axis.Mark != nil {
		d.Mark = new(p.Axis.scale(*p.Axis.Mark, left, right))
	}
	for i, e := range p.Rows {
		dot := Dot{Estimate: e, X: p.Axis.scale(e.Value, left, right), Y: float64(i)*row + 16, Short: e.Label}
		dot.Low = p.Axis.scale(e.Low, left, right)
		dot.High = p.Axis.scale(e.High, left, right)
		dot.Series = e.Series % colours
		if runes := []rune(e.Label); len(runes) > longest {
			dot.Short = string(runes[:longest/2]) + "…" + string(runes[len(runes)-longest/2+1:])
		}
		d.Dots = append(d.Dots, dot)
	}
	return d
}

// Lines plots series over the same columns, with a whisker for each interval.
type Lines struct {
	Title   string
	Axis    Axis
	Columns []string
	Series  []Series
}

// Series has a point for each column.
type Series struct {
	Name   string
	Points []Estimate
}

// Draw lays the plot out.
func (p Lines) Draw() Drawing {
	const left, right, top, bottom, mostLabels = 50, 790, 10, 200, 25
	d := Drawing{Height: bottom + 26, Bottom: bottom, Ticks: p.Axis.ticks(bottom, top)}
	if p.Axis.Mark != nil {
		d.Mark = new(p.Axis.scale(*p.Axis.Mark, bottom, top))
	}
	columns := Axis{Min: -0.5, Max: float64(len(p.Columns)) - 0.5}
	for i, label := range p.Columns {
		if i%(len(p.Columns)/mostLabels+1) == 0 {
			d.Columns = append(d.Columns, Tick{columns.scale(float64(i), left, right), label})
		}
	}
	for s, series := range p.Series {
		path := Path{Series: s % colours, Name: series.Name}
		// Series stand a little apart, so that equal values can all be seen.
		aside := (float64(s) - float64(len(p.Series)-1)/2) * min(0.08, 0.6/float64(len(p.Series)))
		for i, e := range series.Points {
			if e.Missing {
				continue
			}
			dot := Dot{Estimate: e, X: columns.scale(float64(i)+aside, left, right), Y: p.Axis.scale(e.Value, bottom, top)}
			dot.Low = p.Axis.scale(e.Low, bottom, top)
			dot.High = p.Axis.scale(e.High, bottom, top)
			dot.Series = path.Series
			d.Dots = append(d.Dots, dot)
			path.Points += fmt.Sprintf("%g,%g ", dot.X, dot.Y)
		}
		d.Paths = append(d.Paths, path)
	}
	return d
}
