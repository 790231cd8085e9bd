package filecheck

import "strings"

// These match, in DuckDB's regular expressions, the text of a time that its type would change.
const (
	// nanoseconds are more than a TIME or a TIMESTAMP holds.
	nanoseconds = `:\d\d\.\d{6}0*[1-9]`
	// zone is an offset other than zero, or a zone's name. A TIMESTAMP drops it.
	zone = `\d:\d\d[:.\d]*\s*(?:[-+][0:]*[1-9]|[A-Za-z]{3})`
	// dateWord is a word that DuckDB takes for a date. If it reads dates by a format, it makes 1900-01-01 of that.
	dateWord = `\s*(?i:-?infinity|epoch)\s*`
)

// isChangedAs returns the SQL condition that a type changes the value of a text, or "" if it holds any that it takes.
// For a DOUBLE, the text must have a decimal point and no separators.
func isChangedAs(duckDBType, text string) string {
	switch duckDBType {
	case "BIGINT", "HUGEINT":
		// 0x1F and 0b11 would pass for 31 and 3.
		return matches(text, "[xXbB]")
	case "DOUBLE":
		return losesDigits(text)
	case "TIMESTAMP":
		return matches(text, nanoseconds+"|"+zone)
	case "TIME", "TIMESTAMP WITH TIME ZONE":
		return matches(text, nanoseconds)
	}
	return ""
}

// losesDigits returns the SQL condition that the digits of a number cannot be had back from its DOUBLE.
// Any 15 digits can. So can more if a program has printed them from a DOUBLE, as with 0.10000000000000001.
func losesDigits(text string) string {
	return strings.NewReplacer("$text", text, "$double", "TRY_CAST("+text+" AS DOUBLE)").Replace(`CASE
		WHEN strlen($text) <= 15 AND NOT contains($text, 'e') AND NOT contains($text, 'E') THEN false
		WHEN $double::VARCHAR = $text THEN false
		WHEN ` + digits("$double::VARCHAR") + ` = ` + digits("$text") + ` THEN false
		ELSE ` + digits(`printf('%.*e', least(strlen(`+digits("$text")+`), 800)::INT - 1, $double)`) +
		` <> ` + digits("$text") + ` END`)
}

// digits returns the SQL for the significant digits of a number's text.
func digits(text string) string {
	return `trim(regexp_replace(` + text + `, '[eE].*|\D', '', 'g'), '0')`
}
