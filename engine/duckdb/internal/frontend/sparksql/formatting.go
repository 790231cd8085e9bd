package sparksql

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func formattingFunctions() table {
	return table{
		"format_number":        takes(where(Type.isNumeric, exactly(Double)), constant(exactly(Int))).with(formatNumber),
		"format_string printf": takes(constant(String), repeated(Any)).with(formatString),
		"to_char to_varchar": either(
			takes(where(Type.isDatetime), String).with(func(c *call) expr { return c.invoke("date_format", c.args...) }),
			takes(where(Binary.equals), constant(String)).with(bytesAsText),
			takes(exactNumber, constant(String)).with(withNumberFormat(numberFormat.write))),
		"to_number try_to_number": takes(String, constant(String)).with(withNumberFormat(numberFormat.read)),
	}
}

// formatNumber rounds half to even, and puts commas between the thousands.
func formatNumber(c *call) expr {
	const maxPlaces = 18
	value := c.args[0]
	places, _ := c.args[1].integer()
	switch {
	case places < 0:
		return sql(String, "CASE WHEN $1 IS NULL THEN NULL END", value)
	case places > maxPlaces:
		return refuse("format_number with %d places", places)
	case value.typ.isFloating():
		// Beyond a double's digits Java writes zeros, and DuckDB what the bits say.
		return sql(String, failIf(fmt.Sprintf("abs($1) >= 1e%d", exactDigits-places),
			"format_number takes a double only up to 15 digits. Cast it to a decimal",
			fmt.Sprintf("format('{:,.%df}', $1)", places)), cast(value, Double))
	}
	return share(func(x ...expr) expr {
		rounded := sql(decimalOf(maxDigits, int(places)), "abs($1)", halfEven.decimal(x[0], int(places)))
		return sql(String, "CASE WHEN $1 < 0 THEN '-' ELSE '' END || format('{:,}', CAST(trunc($2) AS HUGEINT)) || "+
			`regexp_extract(CAST($2 AS VARCHAR), '\..*')`, x[0], rounded)
	}, cast(value, asDecimal(value.typ)))
}

// formatPart matches plain text, or a specifier with its position, flag, width, precision and letter.
var formatPart = regexp.MustCompile(`(?s)[^%]+|%(?:([1-9]\d?)\$)?([-0]?)([1-9]\d{0,3})?(?:\.(\d\d?))?(.?)`)

// formatString has the common part of Java's Formatter: %s, %d and %f.
func formatString(c *call) expr {
	values := c.args[1:]
	parts := []expr{stringLiteral("")}
	next := 0
	for _, match := range formatPart.FindAllStringSubmatch(c.args[0].literal, -1) {
		if text, isText := map[string]string{"%%": "%", "%n": "\n"}[match[0]]; isText || match[0][0] != '%' {
			parts = append(parts, stringLiteral(cmp.Or(text, match[0])))
			continue
		}
		position, err := strconv.Atoi(match[1])
		if err != nil {
			next++
			position = next
		}
		if position > len(values) {
			return invalid("%s has no argument for %s", c.name, match[0])
		}
		if values[position-1].has(volatile) && match[1] != "" {
			return refuse("%s of a random value (compute that in a subquery)", match[0])
		}
		parts = append(parts, specifier{match[0], match[2], match[3], match[4], match[5]}.format(values[position-1]))
	}
	return sql(String, "concat($*)", parts...)
}

type specifier struct{ text, flag, width, precision, letter string }

func (s specifier) format(value expr) expr {
	var text expr
	switch t := value.typ; {
	case s.flag != "" && s.width == "":
		return invalid("The format %s needs a width", s.text)
	case t.isDecimal() && t.scale > minScale: // Java gives the small ones an exponent.
		return refuse("the format %s for the type %s", s.text, t)
	case s.letter == "s" && s.flag != "0" && s.precision == "" && (t.is(String, Boolean, Void) || t.isNumeric()),
		s.letter == "d" && s.precision == "" && (t.isIntegral() || t.is(Void)):
		text = sql(String, "coalesce($1, 'null')", cast(value, String))
	case s.letter == "f" && t.is(Double):
		places, _ := strconv.Atoi(cmp.Or(s.precision, "6"))
		text = sql(String, "coalesce($1, left('null', "+cmp.Or(s.precision, "4")+"))", fixedPoint(value, places))
	default:
		return refuse("the format %s for the type %s", s.text, t)
	}
	if s.width == "" {
		return text
	}
	// Java counts a character beyond U+FFFF as two.
	missing := s.width + ` - length(regexp_replace($1, '[^\x{0}-\x{FFFF}]', '..', 'g'))`
	return sql(String, map[string]string{
		"":  "repeat(' ', " + missing + ") || $1",
		"-": "$1 || repeat(' ', " + missing + ")",
		"0": `regexp_extract($1, '^-?') || repeat(CASE WHEN regexp_matches($1, '\d') THEN '0' ELSE ' ' END, ` +
			missing + ") || ltrim($1, '-')",
	}[s.flag], text)
}

// fixedPoint writes a double with so many places. It fails for one that is not finite.
func fixedPoint(value expr, places int) expr {
	if places >= maxDigits {
		return refuse("a format with %d places", places)
	}
	digits := withCast(decimalOf(maxDigits, places), "CAST(abs($1) AS VARCHAR)")
	return sql(String, "CASE WHEN signbit($1) THEN '-' ELSE '' END || "+digits, value)
}

func bytesAsText(c *call) expr {
	switch format := strings.ToLower(c.args[1].literal); format {
	case "hex", "base64":
		return c.invoke(format, c.args[0])
	default:
		return c.invoke("decode", c.args...)
	}
}
