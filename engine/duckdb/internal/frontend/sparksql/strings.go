package sparksql

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// bytesOnly takes bytes, and no string in their place.
var bytesOnly = exactly(Binary)

func stringFunctions() table {
	stringOrBytes := where(Binary.equals, String)
	measure := func(ofString, ofBytes string) function {
		return either(takes(String).gives(Int, ofString), takes(bytesOnly).gives(Int, ofBytes))
	}
	// Bytes are searched in their hexadecimal digits, with a space after each pair.
	search := func(name string) function {
		const spaced = `regexp_replace(hex($1), '..', '\0 ', 'g')`
		return either(takes(String, String).gives(Boolean, name+"($1, $2)"),
			takes(bytesOnly, bytesOnly).gives(Boolean, name+"("+spaced+", "+strings.Replace(spaced, "$1", "$2", 1)+")"))
	}
	trim := func(name string) function {
		return either(takes(String).keeps(name+"($1, ' ')"), takes(String, String).keeps(name+"($2, $1)"))
	}
	pad := func(name, bytes string) function {
		return either(
			takes(String, Int, optional(String, stringLiteral(" "))).keeps(
				ifPresent(3, "CASE WHEN $3 = '' THEN left($1, greatest($2, 0)) ELSE "+name+"($1, $2, $3) END")),
			takes(bytesOnly, Int, optional(bytesOnly, bytesLiteral("00"))).keeps(
				ifPresent(3, "array_slice("+bytes+", 1, greatest($2, 0))")))
	}
	const padding = "array_slice(repeat($3, $2), 1, greatest($2 - octet_length($1), 0))"
	return table{
		"length len char_length character_length": measure("length($1)", "octet_length($1)"),

		"octet_length": measure("strlen($1)", "octet_length($1)"),
		"bit_length":   measure("8 * strlen($1)", "8 * octet_length($1)"),
		"ascii":        takes(String).gives(Int, "ascii($1)"),
		"chr char":     takes(BigInt).gives(String, "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END"),

		"contains":   search("contains"),
		"startswith": search("starts_with"),
		"endswith":   search("ends_with"),
		"instr":      takes(String, String).gives(Int, "instr($1, $2)"),
		"locate position": either(takes(String, String).gives(Int, "instr($2, $1)"),
			takes(String, String, Int).gives(Int, locate)),
		"find_in_set": takes(String, String).gives(Int, ifPresent(2, findInSet)),
		"levenshtein": takes(String, String, optional(Int)).with(levenshtein),
		"luhn_check":  takes(String).gives(Boolean, luhnCheck),

		"substring substr": takes(stringOrBytes, Int, optional(Int, intLiteral(math.MaxInt32))).with(substring),
		"left":             takes(stringOrBytes, Int).with(leftmost),
		"right":            takes(String, Int).keeps("right($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)"),
		"substring_index":  takes(String, String, Int).with(substringIndex),
		"split_part":       takes(String, String, Int).keeps(ifPresent(3, splitPart)),
		"trim":             trim("trim"),
		"ltrim":            trim("ltrim"),
		"rtrim":            trim("rtrim"),
		"btrim":            takes(String, optional(String, stringLiteral(" "))).keeps("trim($1, $2)"),

		"lpad":      pad("lpad", padding+" || $1"),
		"rpad":      pad("rpad", "$1 || "+padding),
		"repeat":    takes(String, Int).keeps("repeat($1, $2)"),
		"space":     takes(Int).gives(String, "repeat(' ', $1)"),
		"replace":   takes(String, String, optional(String, stringLiteral(""))).keeps("replace($1, $2, $3)"),
		"translate": takes(String, String, String).keeps("translate($1, $2, $3)"),
		"overlay":   takes(stringOrBytes, stringOrBytes, Int, optional(Int, intLiteral(-1))).with(overlay),
		"quote":     takes(String).keeps(`'''' || replace($1, '''', '\''') || ''''`),
		"reverse":   either(takes(String).keeps(reversed), takes(AnyArray).keeps("list_reverse($1)")),

		"concat_ws":  takes(String, repeated(where(Type.isArray, String))).with(concatWithSeparator),
		"array_join": takes(arrayOf(String), String, optional(String)).with(arrayJoin),
	}
}

const (
	// locate takes what to find, where, and from which position.
	locate = "CASE WHEN $3 IS NULL THEN 0 WHEN $1 IS NULL OR $2 IS NULL THEN NULL WHEN $3 < 1 THEN 0 " +
		"WHEN $1 = '' THEN 1 ELSE coalesce(nullif(instr(substring($2, $3), $1), 0) + $3 - 1, 0) END"
	findInSet = "coalesce(list_position(string_split($2, ','), $1), 0)"
	splitPart = "CASE WHEN $3 = 0 THEN error('split_part counts from 1 or from -1, and has no part 0') " +
		"ELSE coalesce(list_extract(CASE WHEN $2 = '' THEN [$1] ELSE string_split($1, $2) END, $3), '') END"
	luhnCheck = `CASE WHEN NOT regexp_full_match($1, '\d+') THEN false ELSE list_sum(list_transform(` +
		"string_split(reverse($1), ''), lambda _digit, _place: CAST(CASE WHEN _place % 2 = 1 THEN _digit " +
		"ELSE translate(_digit, '123456789', '246813579') END AS INTEGER))) % 10 = 0 END"
	// reversed goes by code points. DuckDB's reverse keeps an accent behind its letter.
	reversed = "CASE WHEN strlen($1) = length($1) THEN reverse($1) " +
		"ELSE list_aggregate(list_reverse(string_split($1, '')), 'string_agg', '') END"
)

// substring takes the position 0 for 1. A negative one may lie before the start, and the length counts from there.
func substring(c *call) expr {
	value := c.args[0]
	position, _ := c.args[1].integer()
	if length, ok := c.args[2].integer(); ok && length >= 0 && position > 0 && value.typ.is(String) {
		return sql(String, "substring($1, $2, $3)", c.args...)
	}
	skipped := "CASE WHEN $2 > 0 THEN $2 - 1 WHEN $2 < 0 THEN length($1) + $2 ELSE 0 END"
	if value.typ.is(Binary) {
		skipped = strings.Replace(skipped, "length", "octet_length", 1)
	}
	slice := "array_slice($1, greatest(" + skipped + ", 0) + 1, greatest(" + skipped + " + $3, 0))"
	return sql(value.typ, ifPresent(3, slice), c.args...)
}

func leftmost(c *call) expr { return c.invoke("substring", c.args[0], intLiteral(1), c.args[1]) }

func overlay(c *call) expr {
	if !c.args[0].typ.is(c.args[1].typ) {
		return refuse("overlay of a string and bytes")
	}
	return share(func(x ...expr) expr {
		value, replacement, position := x[0], x[1], x[2]
		end := sql(Int, "$1 + CASE WHEN $2 < 0 THEN $3 ELSE $2 END", position, x[3], c.invoke("length", replacement))
		before := c.invoke("left", value, sql(Int, "$1 - 1", position))
		return c.invoke("concat", before, replacement, c.invoke("substring", value, end))
	}, c.args...)
}

// substringIndex also counts the separators that overlap, which only those of several characters can.
func substringIndex(c *call) expr {
	if separator, _ := c.args[1].text(); utf8.RuneCountInString(separator) == 1 {
		parts := "CASE WHEN $3 >= 0 THEN string_split($1, $2)[:$3] ELSE string_split($1, $2)[$3:] END"
		return sql(String, ifPresent(3, glued(parts, "$2")), c.args...)
	}
	const found = "list_filter(range(1, length($1) + 1), lambda _at: substring($1, _at, length($2)) = $2)[$3]"
	return sql(String, ifPresent(3, "CASE WHEN $2 = '' OR $3 = 0 THEN '' "+
		"WHEN $3 > 0 THEN coalesce(left($1, "+found+" - 1), $1) "+
		"ELSE coalesce(substring($1, "+found+" + length($2)), $1) END"), c.args...)
}

// levenshtein first gives each character a code of one byte, since DuckDB counts bytes.
func levenshtein(c *call) expr {
	const alphabet = "list_sort(list_distinct(string_split($1 || $2, '')))"
	recoded := func(text string) string {
		return "translate(" + text + ", " + glued(alphabet, "''") + ", " +
			glued("list_transform(range(128), lambda _code: chr(CAST(_code AS INTEGER)))", "''") + ")"
	}
	distance := sql(Int, "CASE WHEN strlen($1 || $2) = length($1 || $2) THEN levenshtein($1, $2) ELSE "+
		failIf("len("+alphabet+") > 128", "levenshtein takes at most 128 different characters",
			"levenshtein("+recoded("$1")+", "+recoded("$2")+")")+" END", c.args[:2]...)
	if len(c.args) == 2 {
		return distance
	}
	return sql(Int, failIf("$2 IS NULL", "The threshold of levenshtein is NULL", "CASE WHEN $1 > $2 THEN -1 ELSE $1 END"),
		distance, c.args[2])
}

func concatWithSeparator(c *call) expr {
	separator, parts := c.args[0], c.args[1:]
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(e expr) bool { return e.typ.isArray() }) {
		return sql(String, "concat_ws($*)", c.args...)
	}
	arrays := mapped(parts, func(part expr) expr {
		if !part.typ.isArray() {
			return newArray([]expr{part})
		}
		if part.typ.element().isNested() {
			return invalid("concat_ws takes strings and arrays of them, and not %s", part.typ)
		}
		return cast(part, arrayOf(String))
	})
	return c.invoke("array_join", sql(arrayOf(String), "flatten(CAST([$*] AS VARCHAR[][]))", arrays...), separator)
}

func arrayJoin(c *call) expr {
	texts := "$1"
	if len(c.args) == 3 {
		texts = "list_transform($1, lambda _text: coalesce(_text, $3))"
	}
	template := glued(texts, "$2")
	if !c.args[1].has(isLiteral) {
		template = "substring(" + glued("list_transform("+texts+", lambda _part: $2 || _part)", "''") + ", length($2) + 1)"
	}
	return sql(String, ifPresent(len(c.args), template), c.args...)
}
