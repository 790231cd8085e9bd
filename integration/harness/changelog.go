package harness

import (
	"fmt"
	"slices"
	"strings"
)

// Folded is the table that a changelog has built so far: how often it has each row, by the row's text.
type Folded map[string]int

// Apply folds in a page of a result. Without isChangelog its rows have no column op, and are all added.
// It is an error if a change takes away a row that is not there.
func (f Folded) Apply(page [][]any, isChangelog bool) error {
	for _, row := range page {
		op := "+I"
		if isChangelog {
			op, row = fmt.Sprint(row[0]), row[1:]
		}
		text := strings.TrimSpace(fmt.Sprintln(row...))
		switch {
		case op == "+I" || op == "+U":
			f[text]++
		case op != "-U" && op != "-D":
			return fmt.Errorf("%q is not a change", op)
		case f[text] == 0:
			return fmt.Errorf("%s takes away the row %q, which is not there", op, text)
		case f[text] == 1:
			delete(f, text)
		default:
			f[text]--
		}
	}
	return nil
}

// Lines returns the rows, sorted as text.
func (f Folded) Lines() (lines []string) {
	for text, count := range f {
		lines = append(lines, slices.Repeat([]string{text}, count)...)
	}
	slices.Sort(lines)
	return lines
}
