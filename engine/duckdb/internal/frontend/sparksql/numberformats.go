package sparksql

import (
	"fmt"
	"regexp"
	"strings"
)

// numberFormat is the format of to_char and to_number, such as $9,999.99S.
type numberFormat struct {
	// currency is $ or nothing. whole has the digits before the point, with commas between the thousands.
	currency, whole string
	places          int
	hasSign         bool
}

// knownNumberFormat leaves out a sign in front, MI and PR, other groups than of three, and zeros with commas.
var knownNumberFormat = regexp.MustCompile(`^(\$?)(0[09]*|9+|9{1,3}(?:,999)+)(?:\.([09]+))?(S?)$`)

// withNumberFormat reads a call's second argument.
func withNumberFormat(translate func(numberFormat, *call) expr) func(c *call) expr {
	return func(c *call) expr {
		text := strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(c.args[1].literal))
		match := knownNumberFormat.FindStringSubmatch(text)
		if match == nil || len(text) > maxDigits {
			return refuse("the number format %s", c.args[1].literal)
		}
		return translate(numberFormat{match[1], match[2], len(match[3]), match[4] != ""}, c)
	}
}

func (f numberFormat) wholeDigits() int { return len(strings.ReplaceAll(f.whole, ",", "")) }
func (f numberFormat) decimal() Type    { return decimalOf(f.wholeDigits()+f.places, f.places) }

// write fails for a number that does not fit, for which Spark writes #.
func (f numberFormat) write(c *call) expr {
	whole, filler := "CAST(trunc(abs($2)) AS HUGEINT)", "' '"
	if f.whole[0] == '0' {
		filler = "'0'"
	}
	if f.places == 0 {
		whole = "nullif(" + whole + ", 0)"
	}
	if strings.Contains(f.whole, ",") {
		whole = "format('{:,}', " + whole + ")"
	}
	text := fmt.Sprintf(`'%s' || lpad(concat(%s), %d, %s) || regexp_extract(CAST($2 AS VARCHAR), '\..*')`,
		f.currency, whole, len(f.whole), filler)
	if f.hasSign {
		text += " || CASE WHEN $1 < 0 THEN '-' ELSE '+' END"
	}
	if f.hasSign && f.places == 0 && f.whole[0] != '0' { // Spark moves the sign through the blanks.
		text = failIf("$1 = 0", "Zero has no digit in this number format. Start that with 0", text)
	}
	return share(func(x ...expr) expr {
		return sql(String, failIf("$1 <> $2", "The number has more places than its format. Round it first", text),
			x[0], cast(x[0], f.decimal()))
	}, c.args[0])
}

// read takes a number that is written as the format says. Spark takes some others too, so try_to_number gives NULL
// only for a text that has no digit or has a letter.
func (f numberFormat) read(c *call) expr {
	pattern := fmt.Sprintf(`\d{1,%d}`, f.wholeDigits())
	switch first, _, hasCommas := strings.Cut(f.whole, ","); {
	case f.whole[0] == '0':
		pattern = fmt.Sprintf(`\d{%d}`, f.wholeDigits())
	case hasCommas:
		groups := strings.Count(f.whole, ",")
		pattern = fmt.Sprintf(`(?:\d{1,%d}(?:,\d{3}){%d}|\d{1,3}(?:,\d{3}){0,%d})`, len(first), groups, groups-1)
	}
	if f.places > 0 {
		pattern += fmt.Sprintf(`(?:\.\d{1,%d})?`, f.places)
	}
	if f.hasSign {
		pattern += "[+-]?"
	}
	template := failIf("NOT regexp_full_match($1, '"+regexp.QuoteMeta(f.currency)+pattern+"')",
		"The text is not written as its number format says",
		"CASE WHEN ends_with($1, '-') THEN '-' ELSE '' END || translate($1, '$,+-', '')")
	if c.name == "try_to_number" {
		template = `CASE WHEN regexp_matches($1, '\p{Nd}') AND NOT regexp_matches($1, '\pL') THEN ` + template + " END"
	}
	return sql(f.decimal(), template, c.args[0])
}
