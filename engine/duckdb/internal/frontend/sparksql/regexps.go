package sparksql

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

func regexpFunctions() table {
	group := optional(Int, intLiteral(1))
	return table{
		"rlike regexp regexp_like": searching(testsMatch, Boolean, "regexp_matches($1, $2)"),
		"regexp_count":             searching(readsMatches, Int, "len(regexp_extract_all($1, $2))"),
		"regexp_substr":            searching(readsMatches, String, "nullif(regexp_extract($1, $2), '')"),
		"regexp_extract":           takes(String, String, group).with(extracting(String, "regexp_extract($1, $2, $3)")),
		"regexp_extract_all": takes(String, String, group).with(extracting(arrayOf(String),
			"list_transform(regexp_extract_all($1, $2, $3), lambda _group: coalesce(_group, ''))")),
		"regexp_instr":   takes(String, String, optional(constant(Int))).with(regexpPosition),
		"regexp_replace": takes(String, String, String, optional(constant(Int), intLiteral(1))).with(regexpReplace),
		"split":          takes(String, String, optional(Int, intLiteral(-1))).with(regexpSplit),
	}
}

// searching is a template on the text and the pattern.
func searching(use regexpUse, result Type, template string) function {
	return takes(String, String).with(func(c *call) expr {
		s := newSearch(c.args[0], c.args[1], use)
		return sql(result, template, s.text, s.pattern)
	})
}

// extracting is a template on the text, the pattern and the number of a group.
func extracting(result Type, template string) func(c *call) expr {
	return func(c *call) expr {
		s := newSearch(c.args[0], c.args[1], readsMatches)
		group, isConstant := c.args[2].integer()
		switch {
		case c.args[2].isNull():
			return nullFrom(result, s.text)
		case !isConstant || group > maxRegexpGroup:
			return refuse("%s with a group that is not a constant up to %d", c.name, maxRegexpGroup)
		case group < 0 || s.tree != nil && group > int64(s.tree.MaxCap()):
			return invalid("The regular expression %q has no group %d", c.args[1].literal, group)
		case s.tree == nil && group > 0:
			// DuckDB takes a group that is missing for an empty one, but not in a replacement.
			s.pattern = sql(String, `CASE WHEN regexp_replace('', $1, '\' || $2) IS NOT NULL THEN $1 END`, s.pattern, c.args[2])
		}
		return sql(result, template, s.text, s.pattern, c.args[2])
	}
}

// maxRegexpGroup is the last group that DuckDB can give.
const maxRegexpGroup = 9

// regexpPosition ignores the number of a group, as Spark does.
func regexpPosition(c *call) expr {
	s := newSearch(withoutDoubts(c.args[0], wideCharacters), c.args[1], readsMatches)
	return sql(Int, `CASE regexp_matches($1, $2) WHEN false THEN 0 `+
		`WHEN true THEN length(regexp_extract($1, '\A((?s:.*?))(?:' || $2 || ')', 1)) + 1 END`, s.text, s.pattern)
}

func regexpReplace(c *call) expr {
	position, _ := c.args[3].integer()
	switch {
	case position < 1:
		return invalid("The position of regexp_replace must be positive")
	case position == 1:
		return replaceMatches(c.args[0], c.args[1], c.args[2])
	case !c.args[1].has(isLiteral) || !c.args[2].has(isLiteral):
		return refuse("regexp_replace from a position, unless the pattern and the replacement are constants")
	}
	return share(func(v ...expr) expr {
		replaced := replaceMatches(plain(String, "$1[$2:]", v[0], c.args[3]), c.args[1], c.args[2])
		return sql(String, "CASE WHEN length($1) < $2 THEN $1 ELSE $1[:$2 - 1] || $3 END", v[0], c.args[3], replaced)
	}, withoutDoubts(c.args[0], wideCharacters))
}

// onlyGroups matches a replacement for RE2 that is empty for an empty match.
var onlyGroups = regexp.MustCompile(`^(?:\\\d)*$`)

func replaceMatches(text, pattern, replacement expr) expr {
	if isFoldable(replacement) {
		return refuseUnfolded()
	}
	s := newSearch(text, pattern, cutsMatches)
	if written, isConstant := replacement.text(); isConstant && s.pattern.err == nil {
		replacement = translateReplacement(written, s.tree)
	} else {
		replacement = sql(String, `CASE WHEN regexp_matches($1, '[$\\]') THEN error('tailgate.dialect=spark does not `+
			`support $ or \ in a replacement that is not a constant') ELSE $1 END`, replacement)
	}
	// Java also replaces an empty match that touches the one before it, and RE2 does not.
	canTouch := s.tree != nil && canBeEmpty(s.tree) && hasPart(s.tree, isCharacter) && !isAnchored(s.tree)
	addsNothing := replacement.has(isLiteral) && onlyGroups.MatchString(replacement.literal)
	if canTouch && !addsNothing && replacement.err == nil {
		return refuse("replacing %q, which also matches nothing (use + for *, or start with ^)", pattern.literal)
	}
	return sql(String, "regexp_replace($1, $2, $3, 'g')", s.text, s.pattern, replacement)
}

// replacementPart matches what is special in one of Java's replacements.
var replacementPart = regexp.MustCompile(`(?s)\\.?|\$\{\w*\}|\$\d{0,2}`)

// translateReplacement writes $1 and ${name} as \1. tree is nil for a pattern that is not constant.
func translateReplacement(written string, tree *syntax.Regexp) (result expr) {
	translated := replacementPart.ReplaceAllStringFunc(written, func(part string) string {
		if part[0] == '\\' && len(part) > 1 {
			return strings.ReplaceAll(part[1:], `\`, `\\`)
		}
		group, rest := groupNamedBy(part[1:], tree)
		if group < 0 || group > maxRegexpGroup {
			result = invalid("In the replacement %q, %s is none of the pattern's first nine groups", written, part)
		}
		return `\` + strconv.Itoa(group) + rest
	})
	if result.err != nil {
		return result
	}
	return stringLiteral(translated)
}

// groupNamedBy reads what follows a $. A second digit is text unless there are so many groups. group is -1 for none.
func groupNamedBy(name string, tree *syntax.Regexp) (group int, rest string) {
	number, err := strconv.Atoi(name)
	switch {
	case tree == nil && len(name) == 1:
		return number, ""
	case tree == nil:
	case err != nil:
		for i, known := range tree.CapNames() {
			if known != "" && name == "{"+known+"}" {
				return i, ""
			}
		}
	case number <= tree.MaxCap():
		return number, ""
	case int(name[0]-'0') <= tree.MaxCap():
		return int(name[0] - '0'), name[1:]
	}
	return -1, ""
}

func regexpSplit(c *call) expr {
	text, pattern, limit := c.args[0], c.args[1], c.args[2]
	count, isConstant := limit.integer()
	isUnlimited := isConstant && count <= 0
	if written, ok := pattern.text(); ok && written == "" && isUnlimited {
		return sql(arrayOf(String), "string_split($1, '')", text)
	}
	const parts = "(CASE WHEN $2 IS NOT NULL THEN string_split_regex($1, $2) END)"
	s := newSearch(text, pattern, cutsMatches)
	switch {
	case s.tree != nil && (canBeEmpty(s.tree) || hasPart(s.tree, looksBack)):
		return refuse(`splitting at %q, which matches nothing or has ^ or \b`, pattern.literal)
	case isUnlimited && s.tree != nil && s.tree.Op == syntax.OpLiteral && s.tree.Flags&syntax.FoldCase == 0:
		return sql(arrayOf(String), "string_split($1, $2)", s.text, stringLiteral(string(s.tree.Rune)))
	case isUnlimited:
		return sql(arrayOf(String), parts, s.text, s.pattern)
	}
	// The last part starts after the others, and after the separators that follow them.
	const passed = "list_aggregate(" + parts + "[:$3 - 1] || regexp_extract_all($1, $2)[:$3 - 1], 'string_agg', '')"
	return sql(arrayOf(String), "CASE WHEN $3 <= 0 OR len("+parts+") <= $3 THEN "+parts+" WHEN len("+parts+") > $3 THEN "+
		parts+"[:$3 - 1] || [$1[coalesce(length("+passed+"), 0) + 1:]] END", s.text, s.pattern, limit)
}
