package filecheck

import (
	"fmt"
	"regexp"
	"slices"
)

const maxWarnings = 8

const unsplitLines = "the lines differ in their number of fields, so each would be read whole, as one column. " +
	"Remove the odd ones, such as a line of spaces, or use read_csv(path, delim=',', skip=N, ignore_errors=true)."

var (
	// madeUpName matches what DuckDB calls a column that has no name.
	madeUpName = regexp.MustCompile(`^column\d+$`)
	// dayAndMonth matches a date format that starts with those two, in either order.
	dayAndMonth = regexp.MustCompile(`^%[dm].%[dm].%[yY]`)
	// dateName matches the name of a column of dates.
	dateName      = regexp.MustCompile(`(?i)(^|[\W_])(date|day)($|[\W_])|(?-i:Date$)`)
	withSeparator = regexp.MustCompile(separator)
)

// looksUnsplit reports whether a file has become one column, though most of its lines have a separator.
func (c csvCheck) looksUnsplit(text textSurvey) bool {
	return len(c.columns) == 1 && 2*text.rowsWithSeparator > text.columns[0].values-text.columns[0].blanks
}

// isUnsplit reports whether a table has become one column because of an odd line. DuckDB then picks a delimiter that
// is on no line. A column of sentences looks alike, but has neither a line of blanks nor a separator in its header.
func (c csvCheck) isUnsplit(text textSurvey) bool {
	if c.read.Has("delim", "delimiter", "sep", "separator") {
		return false
	}
	if len(c.columns) > 1 {
		// Among files that are united by name, the whole header of such a file is one more column.
		for i, column := range c.columns {
			if c.read.Has("union_by_name") && withSeparator.MatchString(column.name) && text.columns[i].blanks > 0 {
				return true
			}
		}
		return false
	}
	if c.layout.quote != "" {
		return false
	}
	headerIsUnsplit := withSeparator.MatchString(c.columns[0].name)
	if text.columns[0].blanks > 0 {
		return headerIsUnsplit || c.looksUnsplit(text)
	}
	return headerIsUnsplit && c.looksUnsplit(text)
}

// warnings returns what looks wrong in DuckDB's guess.
func (c csvCheck) warnings(text textSurvey) (warnings []string) {
	if c.looksUnsplit(text) {
		return []string{"the lines differ in their number of fields, so each is read whole, as one column. " +
			"If there are more columns, use read_csv(path, delim=',', skip=N, ignore_errors=true)."}
	}
	if c.layout.skippedLines > 0 {
		warnings = append(warnings, fmt.Sprintf("the first %d lines are left out, as they have another number of "+
			"fields. read_csv(path, skip=N) decides that.", c.layout.skippedLines))
	}
	if c.layout.comment != "" {
		warnings = append(warnings, "what follows a "+c.layout.comment+" is left out as a comment. "+
			"read_csv(path, comment=...) decides that.")
	}
	unnamed := slices.IndexFunc(c.columns, func(c column) bool { return madeUpName.MatchString(c.name) })
	if c.layout.hasHeader && unnamed >= 0 {
		return append(warnings, fmt.Sprintf("the header has no name for column %d. "+
			"If a title stands above the real header, use read_csv(path, skip=N).", unnamed+1))
	}
	if text.emptyRows > 0 {
		warnings = append(warnings,
			fmt.Sprintf("%d lines hold only separators, and become rows of NULLs.", text.emptyRows))
	}
	for i, column := range c.columns {
		if warning := c.columnWarning(column, text.columns[i]); warning != "" && len(warnings) < maxWarnings {
			warnings = append(warnings, "the column "+column.name+" "+warning)
		}
	}
	return warnings
}

// columnWarning returns what looks wrong in a column, or "".
func (c csvCheck) columnWarning(column column, s columnSurvey) string {
	switch {
	case s.values == 0:
		return ""
	case s.withTwoMonths == s.values:
		return "is read as " + c.formatWithDayAndMonth(column) + ", but its days and months could be the other way " +
			"round. read_csv(path, dateformat=...) decides that."
	case s.oddValue != "" && 2*s.typedNumbers > s.values:
		return fmt.Sprintf("is text, because %.40q is no plain number. "+
			"See read_csv's decimal_separator, thousands and nullstr.", s.oddValue)
	case s.dayNumbers == s.values:
		return "holds numbers that look like a spreadsheet's dates. DATE '1899-12-30' + n::INT gives the date of one."
	case s.withLeadingSpace == s.values:
		return "keeps the space after the separator. read_csv(path, delim=', ') drops it."
	}
	return ""
}

// formatWithDayAndMonth returns the format of a DATE or a TIMESTAMP if it starts with those two, or else "".
func (c csvCheck) formatWithDayAndMonth(column column) string {
	formats := map[string]string{"DATE": c.layout.dateFormat, "TIMESTAMP": c.layout.timestampFormat}
	if format := formats[column.duckDBType]; dayAndMonth.MatchString(format) {
		return format
	}
	return ""
}
