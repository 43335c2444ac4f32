package main

import (
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

// drawChart writes an SVG with a bar for each query's time over DuckDB's.
func drawChart(path, title string, names []string, ratios []float64) error {
	const width, height, left, top, bottom = 760.0, 260.0, 44.0, 36.0, 232.0
	scale := (bottom - top) / max(slices.Max(ratios), 1)
	step := (width - left - 10) / float64(len(ratios))
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%g" y="18" font-size="14">%s: Winnow's time over DuckDB's (lower is faster)</text>
`, width, height, left, html.EscapeString(title))
	for _, level := range []float64{0, 0.5, 1} {
		y := bottom - level*scale
		fmt.Fprintf(&svg, `<path d="M%g %.1fH%g" stroke="#bbb"/><text x="%g" y="%.1f" text-anchor="end">%.1f</text>`+"\n", left, y, width-10, left-6, y+4, level)
	}
	for i, ratio := range ratios {
		x := left + float64(i)*step
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="#3b6ea5"/>`, x+step*0.15, bottom-ratio*scale, step*0.7, ratio*scale)
		if i%(1+len(ratios)/30) == 0 {
			fmt.Fprintf(&svg, `<text x="%.1f" y="%g" text-anchor="middle">%s</text>`, x+step/2, bottom+16, html.EscapeString(names[i]))
		}
		svg.WriteString("\n")
	}
	return os.WriteFile(path, []byte(svg.String()+"</svg>\n"), 0o644)
}
