package shell

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	// frameLines is how many lines a table has besides its rows: three rules and the header.
	frameLines = 4
	// minColumnWidth is as far as a column is narrowed to make room for others.
	minColumnWidth = 12
	// columnGap is the width of what stands between two cells, and before the first.
	columnGap = len(" | ")
	ellipsis  = "…"
)

// fitScreen widens the columns for some rows, and returns the part of the grid that fits a screen's width.
// The grid's own widths only grow, so that the columns do not jump from one frame to the next.
func (g grid) fitScreen(rows [][]string, width int) grid {
	g.widen(textsOf(namesOf(g.columns)))
	for _, cells := range rows {
		for c, cell := range cells {
			cells[c] = cut(cell, maxColumnWidth)
		}
		g.widen(cells)
	}
	return g.within(width)
}

// frame returns the lines of a table. It cuts the cells to the grid, in place.
func (g grid) frame(rows [][]string) []string {
	line := func(cells []string) string {
		for c, width := range g.widths {
			cells[c] = cut(cells[c], width)
		}
		return g.row(cells[:len(g.widths)])
	}
	lines := []string{g.rule(), line(textsOf(namesOf(g.columns))), g.rule()}
	for _, cells := range rows {
		lines = append(lines, line(cells))
	}
	return append(lines, g.rule())
}

// within returns a grid that is no wider than width. It has as many of the first columns as fit when they are
// narrowed, and narrows the widest only as far as it must. A number is never cut, unless it is all there is.
func (g grid) within(width int) grid {
	room := width - len("|")
	var widths []int
	for c, wanted := range g.widths {
		if !isNumber(g.columns[c].Type.ID) {
			wanted = min(wanted, minColumnWidth)
		}
		if c == 0 {
			wanted = max(min(wanted, room-columnGap), 1)
		} else if wanted+columnGap > room {
			break
		}
		widths = append(widths, wanted)
		room -= wanted + columnGap
	}
	// The room that is left goes round, one position at a time.
	for ; room > 0; room-- {
		narrowest := -1
		for c, has := range widths {
			if has < g.widths[c] && (narrowest < 0 || has < widths[narrowest]) {
				narrowest = c
			}
		}
		if narrowest < 0 {
			break
		}
		widths[narrowest]++
	}
	return grid{columns: g.columns, widths: widths}
}

// crop cuts a frame to a screen that is too small even for one row. The rules go first.
func crop(lines []string, width, height int) []string {
	if len(lines) > height {
		rule := lines[0]
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == rule })
	}
	lines = lines[:min(len(lines), height)]
	for i, line := range lines {
		lines[i] = cut(line, width)
	}
	return lines
}

// cut shortens a text to a width on the screen. It does not measure all of a huge one.
func cut(text string, width int) string {
	const maxBytesAPosition = 32
	if most := maxBytesAPosition * max(width, 1); len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + ellipsis
	}
	return runewidth.Truncate(text, width, ellipsis)
}
