package format

import (
	"fmt"
	"slices"
	"strings"
)

// noColumn stands for the column of a field that fills none.
const noColumn = -1

// matchNames returns the position of the column that each of a record's fields fills, or noColumn.
//
// A column takes the field of exactly its name. Without one it takes a field whose name is in another letter case,
// unless that is ambiguous or the table forbids it, which the log then says. Names must not repeat.
func (e Env) matchNames(columns []Column, names []string) []int {
	matches := make([]int, len(names))
	isTaken := make([]bool, len(columns))
	for i, name := range names {
		matches[i] = slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
		if matches[i] != noColumn {
			isTaken[matches[i]] = true
		}
	}
	// candidates has the fields that are left over and fit each column but for their case.
	candidates := make([][]int, len(columns))
	for i, name := range names {
		if matches[i] != noColumn {
			continue
		}
		if at := columnInAnyCase(columns, name); at != noColumn && !isTaken[at] {
			candidates[at] = append(candidates[at], i)
		}
	}
	for at, fields := range candidates {
		switch {
		case len(fields) == 0:
		case e.CaseSensitive:
			e.Log(wrongCaseNote(names[fields[0]], columns[at].Name))
		case len(fields) > 1:
			e.Log(ambiguityNote(columns[at].Name))
		default:
			matches[fields[0]] = at
		}
	}
	return matches
}

// columnInAnyCase returns the position of the only column that has a name in some letter case, or noColumn.
func columnInAnyCase(columns []Column, name string) int {
	found := noColumn
	for i := range columns {
		if !strings.EqualFold(columns[i].Name, name) {
			continue
		}
		if found != noColumn {
			return noColumn
		}
		found = i
	}
	return found
}

func wrongCaseNote(field, column string) string {
	return fmt.Sprintf("The field %q does not fill the column %q: letter case must match in this table.", field, column)
}

func ambiguityNote(column string) string {
	return fmt.Sprintf("Several fields differ from the column %q only in letter case, so none of them fills it. "+
		"Spell the column exactly as the one that you want.", column)
}
