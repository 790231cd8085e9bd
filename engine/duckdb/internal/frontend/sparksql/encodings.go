package sparksql

import (
	"fmt"
	"strings"
)

func encodingFunctions() table {
	format := optional(constant(String), stringLiteral("hex"))
	const decodedOrNull = "invoke(lambda _bytes: try(decode(_bytes)), $1)"
	return table{
		"hex": either(takes(BigInt).gives(String, "hex($1)"), takes(where(isText)).gives(String, "hex($1)")),
		"bin": takes(BigInt).gives(String, "bin($1)"),

		"base64":   takes(Binary).gives(String, base64Lines),
		"unbase64": takes(String).with(fromBase64),
		"unhex":    takes(String).gives(Binary, "CASE WHEN regexp_full_match($1, '[0-9A-Fa-f]*') THEN unhex($1) END"),
		"conv":     takes(String, constant(exactly(Int)), constant(exactly(Int))).with(convertBase),

		"encode": takes(String, utf8Name).gives(Binary, "encode($1)"),
		"decode": either(takes(Binary, utf8Name).gives(String, "decode($1)"),
			takes(Any, Any, Any, repeated(Any)).with(decodeCases)),

		"to_binary try_to_binary": takes(String, format).with(toBinary),

		// A string in DuckDB is always valid, so only bytes need a check.
		"validate_utf8 make_valid_utf8": takes(String).keeps("$1"),
		"try_validate_utf8":             either(takes(String).keeps("$1"), takes(bytesOnly).gives(String, decodedOrNull)),
		"is_valid_utf8": either(takes(String).gives(Boolean, ifPresent(1, "true")),
			takes(bytesOnly).gives(Boolean, ifPresent(1, decodedOrNull+" IS NOT NULL"))),
	}
}

func isText(t Type) bool { return t.is(String, Binary) }

const (
	lineEnd = "chr(13) || chr(10)"
	// base64Lines breaks the lines as an email does, and so does Spark.
	base64Lines = `trim(regexp_replace(to_base64($1), '.{76}', '\0' || ` + lineEnd + `, 'g'), ` + lineEnd + `)`
)

// utf8Name takes the name of the only character set that DuckDB has.
var utf8Name = class(func(argument expr) (expr, bool) {
	name, _ := argument.text()
	return argument, strings.EqualFold(name, "utf-8")
})

// fromBase64 passes over other characters, and needs no padding.
func fromBase64(c *call) expr {
	const wellFormed = `(?:[^=]{4})*(?:[^=]{2}(?:==)?|[^=]{3}=?)?`
	digits := sql(String, "regexp_replace($1, '[^A-Za-z0-9+/=]', '', 'g')", c.args[0])
	return sql(Binary, failIf("NOT regexp_full_match($1, '"+wellFormed+"')", "The text is not Base64",
		"from_base64($1 || repeat('=', - length($1) & 3))"), digits)
}

func toBinary(c *call) expr {
	text := c.args[0]
	switch format := strings.ToLower(c.args[1].literal); {
	case format == "utf-8" || format == "utf8":
		return cast(text, Binary)
	case format == "hex" && c.name == "try_to_binary":
		return c.invoke("unhex", text)
	case format == "hex":
		return sql(Binary, "unhex($1)", text)
	case format == "base64":
		checked := failIf(`regexp_matches($1, '[^A-Za-z0-9+/=\r\n ]')`, "The text is not Base64", "$1")
		return c.invoke("unbase64", sql(String, checked, text))
	}
	return refuse("%s with the format %s", c.name, c.args[1].literal)
}

// convertBase reads digits up to the first other character, as a number of 64 bits without a sign.
// A negative base writes it with one.
func convertBase(c *call) expr {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	from, _ := c.args[1].integer()
	to, _ := c.args[2].integer()
	base := max(to, -to)
	if min(from, base) < 2 || max(from, base) > int64(len(digits)) {
		return sql(String, "CASE WHEN $1 IS NULL THEN NULL END", c.args[0])
	}
	return share(func(text ...expr) expr {
		pattern := "^-?([" + digits[:from] + strings.ToLower(digits[:from]) + "]*)"
		read := sql(arrayOf(String), "regexp_extract_all(upper(regexp_extract($1, '"+pattern+"', 1)), '.')", text[0])
		size := fold(read, literalOf(hugeInt, "0"), func(total, digit expr) expr {
			return sql(hugeInt, fmt.Sprintf("CAST($1 * %d + instr('%s', $2) - 1 AS UBIGINT)", from, digits), total, digit)
		})
		const isHigh, isNegative, wrap = "$2 >= " + twoTo63, "starts_with($1, '-')", twoTo64
		sign := "''"
		value := "CASE WHEN NOT " + isNegative + " THEN $2 WHEN " + isHigh + " THEN " + wrap + " - 1 " +
			"ELSE (" + wrap + " - $2) % " + wrap + " END"
		if to < 0 {
			sign = "CASE WHEN " + isNegative + " OR " + isHigh + " THEN '-' ELSE '' END"
			value = "CASE WHEN " + isHigh + " THEN " + wrap + " - $2 ELSE $2 END"
		}
		// The last digit is written apart, since to_base takes only 63 bits.
		written := fmt.Sprintf("ltrim(to_base(CAST(%[1]s // %[2]d AS BIGINT), %[2]d), '0') || "+
			"to_base(CAST(%[1]s %% %[2]d AS BIGINT), %[2]d)", value, base)
		return sql(String, "CASE WHEN $1 <> '' THEN "+sign+" || "+written+" END", text[0], size)
	}, c.invoke("trim", c.args[0]))
}

const twoTo63, twoTo64 = "9223372036854775808", "18446744073709551616"
