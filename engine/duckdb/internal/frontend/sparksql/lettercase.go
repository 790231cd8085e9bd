package sparksql

import "unicode/utf8"

// DuckDB changes the case of each character by itself, into one other. Spark follows Unicode's special cases too.
func letterCaseFunctions() table {
	replacement := func(fallback expr) parameter { return optional(exactly(String), fallback) }
	return table{
		"upper ucase": takes(String).keeps(upperCase),
		"lower lcase": takes(String).keeps(lowerCase),
		"initcap":     takes(String).keeps(titleCase),
		"mask": takes(exactly(String), replacement(stringLiteral("X")), replacement(stringLiteral("x")),
			replacement(stringLiteral("n")), replacement(nullOf(String))).with(mask),
	}
}

const (
	// expandingLetters become several in upper case. They are ligatures, and letters of ancient Greek.
	expandingLetters = `\x{149}\x{1F0}\x{587}\x{1E96}-\x{1E9A}\x{1F50}\x{1F52}\x{1F54}\x{1F56}\x{1F80}-\x{1FAF}` +
		`\x{1FB2}-\x{1FB7}\x{1FBC}\x{1FC2}-\x{1FC7}\x{1FCC}\x{1FD2}-\x{1FD7}\x{1FE2}-\x{1FE4}\x{1FE6}\x{1FE7}` +
		`\x{1FF2}-\x{1FF7}\x{1FFC}\x{FB00}-\x{FB17}`
	// untitledLetters have a title case that is not the upper case of their lower case.
	untitledLetters = expandingLetters + `ßẞİ\x{390}\x{3B0}\x{3F4}\x{1C4}-\x{1CC}\x{1F1}-\x{1F3}\x{2126}\x{212A}\x{212B}` +
		`\p{Georgian}`

	casedLetters = `\p{Lu}\p{Ll}\p{Lt}`
	caseIgnoring = `\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}''.:·‘’`
	// finalSigma matches a Σ at the end of a word, between two groups.
	finalSigma = `([` + casedLetters + `][` + caseIgnoring + `]*)Σ` +
		`([` + caseIgnoring + `]*(?:[^` + casedLetters + caseIgnoring + `]|$))`

	ifASCII   = "CASE WHEN strlen($1) = length($1) THEN "
	lowerCase = ifASCII + "lower($1) " +
		`ELSE lower(regexp_replace(replace($1, 'İ', 'i' || chr(775)), '` + finalSigma + `', '\1ς\2', 'g')) END`
)

var (
	upperCase = ifASCII + "upper($1) ELSE " + failIf("regexp_matches($1, '["+expandingLetters+"]')",
		"upper does not support ligatures and some letters of ancient Greek",
		"upper(replace(replace(replace($1, 'ß', 'SS'), chr(912), 'ι' || chr(776) || chr(769)), "+
			"chr(944), 'υ' || chr(776) || chr(769)))") + " END"
	titleCase = failIf("regexp_matches($1, '(^| )["+untitledLetters+"]')",
		"initcap does not support a word that starts with a ligature or with a letter that has a special title case",
		"list_aggregate(list_transform(string_split("+lowerCase+", ' '), "+
			"lambda _word: upper(_word[1]) || _word[2:]), 'string_agg', ' ')")
)

// mask replaces upper-case letters, lower-case ones, digits and the rest. NULL keeps them.
// As in Java, a character beyond U+FFFF is two of the rest.
func mask(c *call) expr {
	for _, replacement := range c.args[1:] {
		text, _ := replacement.text()
		if !replacement.isNull() && (utf8.RuneCountInString(text) != 1 || len(text) == utf8.UTFMax) {
			return invalid("mask takes one constant character or NULL for each kind of character")
		}
	}
	const replaced = `CASE WHEN unicode(_c) > 65535 THEN $5 || $5 WHEN regexp_matches(_c, '\p{Lu}') THEN $2 ` +
		`WHEN regexp_matches(_c, '\p{Ll}') THEN $3 WHEN regexp_matches(_c, '\p{Nd}') THEN $4 ELSE $5 END`
	characters := "list_transform(regexp_extract_all($1, '(?s).'), lambda _c: coalesce(" + replaced + ", _c))"
	return sql(String, ifPresent(1, glued(characters, "''")), c.args...)
}
