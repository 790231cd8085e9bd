package sparksql

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// This file has the functions that take one of Java's date patterns, and writes a timestamp by one.

func datePatternFunctions() table {
	standard := optional(constantText, stringLiteral("yyyy-MM-dd HH:mm:ss"))
	strict, try := conversion{}, conversion{isTry: true}
	unixTime := takes(where(Type.isDatetime, exactly(String)), standard).withText(BigInt, unixTimestamp)
	return table{
		"date_format": takes(Timestamp, constantText).withText(String, func(c *call, pattern string) expr {
			return formatTimestamp(c.args[0], pattern)
		}),
		"from_unixtime": takes(BigInt, standard).withText(String, func(c *call, pattern string) expr {
			return formatTimestamp(cast(c.args[0], Timestamp), pattern)
		}),
		"to_unix_timestamp": unixTime,
		"unix_timestamp": either(unixTime, takes().with(func(*call) expr {
			return sinceEpoch(currentInstant, microsPerSecond)
		})),
		"to_date":                       strict.toDatetime(Date),
		"try_to_date":                   try.toDatetime(Date),
		"to_timestamp to_timestamp_ltz": strict.toDatetime(Timestamp),
		"try_to_timestamp":              try.toDatetime(Timestamp),
		"to_timestamp_ntz":              strict.toDatetime(TimestampNTZ),
	}
}

// toDatetime is a cast, or with a pattern reads a string by that.
func (c conversion) toDatetime(to Type) function {
	source := where(Type.isDatetime, String)
	alone := source
	if to.is(Timestamp) {
		alone = where(Type.isNumeric, source)
	}
	return either(
		takes(alone).with(func(made *call) expr { return c.apply(made.args[0], to) }),
		takes(source, constantText).withText(to, func(made *call, pattern string) expr {
			if made.args[0].typ.isDatetime() {
				return cast(made.args[0], to)
			}
			return c.parseDatetime(made.args[0], pattern, to)
		}))
}

// unixTimestamp rounds toward 1970, and takes a wall time for one in UTC.
func unixTimestamp(c *call, pattern string) expr {
	value := c.args[0]
	switch {
	case value.typ.is(String):
		value = conversion{}.parseDatetime(value, pattern, Timestamp)
	case value.typ.is(Date):
		value = cast(value, Timestamp)
	}
	return sql(BigInt, "epoch_us($1) // 1000000", value)
}

// patternPart is a run of one letter, a bracket, or else text.
type patternPart struct{ letters, text string }

// quotedInPattern matches text in quotes at the start.
var quotedInPattern = regexp.MustCompile(`^'(?:[^']|'')*'`)

func splitDatePattern(pattern string) (parts []patternPart, _ error) {
	depth := 0
	for rest := pattern; rest != ""; {
		part := patternPart{text: rest[:1]}
		length := 1
		switch first := rest[0]; {
		case isASCIILetter(rune(first)):
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			part = patternPart{letters: rest[:length]}
		case first == '[':
			depth++
			part = patternPart{letters: "["}
		case first == ']' && depth > 0:
			depth--
			part = patternPart{letters: "]"}
		case quotedInPattern.MatchString(rest):
			length = len(quotedInPattern.FindString(rest))
			part.text = cmp.Or(strings.ReplaceAll(rest[1:length-1], "''", "'"), "'")
		case strings.ContainsRune("']{}#", rune(first)):
			return nil, invalidf("The date pattern %q has a %c out of place", pattern, first)
		}
		if last := len(parts) - 1; part.letters == "" && last >= 0 && parts[last].letters == "" {
			parts[last].text += part.text
		} else {
			parts = append(parts, part)
		}
		rest = rest[length:]
	}
	return parts, nil
}

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// strftimeLetters has the letters that strftime can write.
var strftimeLetters = map[string]string{
	"M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "L": "%-m", "LL": "%m", "d": "%-d", "dd": "%d",
	"D": "%-j", "DDD": "%j", "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A", "a": "%p",
	"H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S",
	"[": "", "]": "",
	// Spark has this one only with its legacy patterns. Tools that speak to Hive send it.
	"u": "%u",
}

// numberLetters has the other letters that write a number, which is padded to one digit or to two.
var numberLetters = map[byte]string{
	'D': "dayofyear($1)", 'Q': "quarter($1)", 'q': "quarter($1)", 'K': "hour($1) % 12", 'k': "(hour($1) + 23) % 24 + 1",
}

// yearTemplate writes the year of $1 with at least so many digits. From four on, a longer year gets a plus sign.
func yearTemplate(digits int) string {
	tooLong := "false"
	if digits >= 4 {
		tooLong = "year($1) >= 1" + strings.Repeat("0", digits)
	}
	return fmt.Sprintf("CASE WHEN year($1) < 0 THEN '-' WHEN %s THEN '+' ELSE '' END || printf('%%0%dd', abs(year($1)))",
		tooLong, digits)
}

// lettersTemplate writes a run of letters that strftime lacks. $1 is the wall time, and $2 the offset in seconds.
// It is empty for letters that are not supported.
func lettersTemplate(letters string) string {
	switch letter, count := letters[0], len(letters); {
	case letters == "yy":
		return "printf('%02d', abs(year($1)) % 100)"
	case letter == 'y' && count <= 6:
		return yearTemplate(count)
	case numberLetters[letter] != "" && count <= 2:
		return fmt.Sprintf("printf('%%0%dd', %s)", count, numberLetters[letter])
	case letters == "QQQ":
		return "'Q' || quarter($1)"
	case letters == "QQQQ":
		return "['1st', '2nd', '3rd', '4th'][quarter($1)] || ' quarter'"
	case letter == 'S' && count <= 9:
		return fmt.Sprintf("(strftime($1, '%%f') || '000')[:%d]", count)
	case letter == 'Z' && count <= 3:
		return offsetTemplate("xx")
	case (letter == 'X' || letter == 'x') && count <= 3:
		return offsetTemplate(letters)
	}
	return ""
}

// offsetTemplate writes +01 or +0130 for x, +0100 for xx and +01:00 for xxx. In upper case, no offset is Z.
func offsetTemplate(letters string) string {
	minutes := []string{"CASE WHEN abs($2) // 60 % 60 = 0 THEN '' ELSE printf('%02d', abs($2) // 60 % 60) END",
		"printf('%02d', abs($2) // 60 % 60)", "printf(':%02d', abs($2) // 60 % 60)"}[len(letters)-1]
	offset := "CASE WHEN $2 < 0 THEN '-' ELSE '+' END || printf('%02d', abs($2) // 3600) || " + minutes
	if letters[0] == 'X' {
		return "CASE WHEN $2 = 0 THEN 'Z' ELSE " + offset + " END"
	}
	return offset
}

// formatTimestamp writes an instant by the session's clock.
func formatTimestamp(timestamp expr, pattern string) expr {
	parts, err := splitDatePattern(pattern)
	if err != nil {
		return expr{err: err}
	}
	// The formats of strftime become arguments, since the user's text must not be read as a template.
	var templates []string
	var formats []expr
	format := ""
	endFormat := func() {
		if format != "" {
			formats = append(formats, stringLiteral(format))
			templates = append(templates, fmt.Sprintf("strftime($1, $%d)", 2+len(formats)))
			format = ""
		}
	}
	for _, part := range parts {
		specifier, isKnown := strftimeLetters[part.letters]
		switch {
		case isKnown || part.letters == "":
			format += specifier + strings.ReplaceAll(part.text, "%", "%%")
		case lettersTemplate(part.letters) == "":
			return refuse("%s in a date pattern", part.letters)
		default:
			endFormat()
			templates = append(templates, lettersTemplate(part.letters))
		}
	}
	endFormat()
	if templates == nil {
		return sql(String, "CASE WHEN $1 IS NOT NULL THEN '' END", timestamp)
	}
	return share(func(v ...expr) expr {
		wall := wallTime(v[0])
		offset := sql(Int, "(epoch_us($1) - epoch_us($2)) // 1000000", wall, v[0])
		return sql(String, strings.Join(templates, " || "), append([]expr{wall, offset}, formats...)...)
	}, timestamp)
}
