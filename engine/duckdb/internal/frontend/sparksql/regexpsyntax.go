package sparksql

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// The characters that end a line in Java, beside \n, and all of them. Both go inside a class.
const (
	otherLineEnds = `\r\x{85}\x{2028}\x{2029}`
	lineEnds      = `\n` + otherLineEnds
)

// regexpReader turns one of Java's regular expressions into RE2's. It knows a list of constructs, and refuses the rest.
type regexpReader struct {
	rest string
	out  strings.Builder
	regexpFlags
	// outerFlags has the flags from before each group that is open.
	outerFlags []regexpFlags
	// onlyTests says that it matters only whether there is a match, and not where that ends.
	onlyTests bool
	// doubts has patterns for the texts on which the translation may give another answer.
	doubts []string
	err    error
}

type regexpFlags struct{ ignoresCase, dotAll, multiline bool }

var (
	groupStart    = regexp.MustCompile(`^\((?:\?<([a-zA-Z][a-zA-Z0-9]*)>|\?([ims]*)(?:-([ims]+))?([:)])|\?)?`)
	quantifier    = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?`)
	leadingZero   = regexp.MustCompile(`[{,]0\d`)
	endsWithSpace = regexp.MustCompile(regexp.QuoteMeta("["+escapedClasses['s']+"]") + `[*+]$`)
)

func (r *regexpReader) refuse(what string) {
	if r.err == nil {
		r.err = unsupported("%s in a regular expression", what)
	}
	r.rest = ""
}

func (r *regexpReader) accept(prefix string) (ok bool) {
	r.rest, ok = strings.CutPrefix(r.rest, prefix)
	return ok
}

// match reads what a pattern matches at the start, and returns its groups or nil.
func (r *regexpReader) match(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(r.rest)
	if groups != nil {
		r.rest = r.rest[len(groups[0]):]
	}
	return groups
}

func (r *regexpReader) next() rune {
	char, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
	return char
}

func (r *regexpReader) read() {
	for r.rest != "" {
		r.out.WriteString(r.construct())
	}
}

// construct reads one, and returns it in RE2's syntax.
func (r *regexpReader) construct() string {
	if repeat := r.match(quantifier); repeat != nil {
		if len(repeat[0]) > 1 && strings.HasSuffix(repeat[0], "+") {
			r.refuse("the possessive " + repeat[0])
		}
		if leadingZero.MatchString(repeat[0]) {
			r.refuse("the count " + repeat[0]) // RE2 takes it for text.
		}
		return repeat[0]
	}
	if start := r.match(groupStart); start != nil {
		return r.group(start)
	}
	switch {
	case r.accept(")"):
		if last := len(r.outerFlags) - 1; last >= 0 {
			r.regexpFlags, r.outerFlags = r.outerFlags[last], r.outerFlags[:last]
		}
		return ")"
	case r.accept("|"):
		return "|"
	case r.accept("{"):
		r.refuse("a { that starts no count")
	case r.accept("["):
		return r.class()
	case r.dotAll && r.accept("."):
		return "(?s:.)"
	case r.accept("."):
		return "[^" + lineEnds + "]"
	case r.multiline && r.accept("^"):
		r.doubts = append(r.doubts, `[`+otherLineEnds+`]|(?:\A|\n)\z`)
		return "(?m:^)"
	case r.multiline && r.accept("$"):
		r.doubts = append(r.doubts, "["+otherLineEnds+"]")
		return "(?m:$)"
	case r.accept("^"), r.accept(`\A`):
		return `\A`
	case r.accept("$"), r.accept(`\Z`):
		return r.end()
	case r.accept(`\z`):
		return `\z`
	case r.accept(`\b`):
		r.doubts = append(r.doubts, `[^\x00-\x7F\pP\pS\pZ]`) // Java takes other letters for a part of a word too.
		return `\b`
	case r.accept(`\Q`):
		var quoted string
		quoted, r.rest, _ = strings.Cut(r.rest, `\E`)
		return joined([]rune(quoted), "", func(char rune) string { return "[" + r.span(char, char) + "]" })
	}
	char, class := r.member()
	switch {
	case class != "":
		return "[" + class + "]"
	case r.ignoresCase && isASCIILetter(char):
		return "[" + r.span(char, char) + "]"
	}
	return regexp.QuoteMeta(string(char))
}

// end translates $, which in Java also matches before a last line break.
func (r *regexpReader) end() string {
	switch {
	case r.onlyTests && (r.rest == "" || r.rest[0] == '|' && len(r.outerFlags) == 0):
		return `(?:\r\n|[` + lineEnds + `])?\z`
	case r.rest == "" && endsWithSpace.MatchString(r.out.String()):
		r.doubts = append(r.doubts, `[\x{85}\x{2028}\x{2029}]\z`) // The blanks have taken any other line break.
	default:
		r.doubts = append(r.doubts, "["+lineEnds+`]\z`)
	}
	return `\z`
}

// group gets the groups of groupStart.
func (r *regexpReader) group(start []string) string {
	name, set, cleared, ending := start[1], start[2], start[3], start[4]
	if start[0] == "(?" {
		r.refuse("(?" + string(r.next()) + ", which looks around, is atomic or sets a rare flag,")
	}
	if ending != ")" {
		r.outerFlags = append(r.outerFlags, r.regexpFlags)
	}
	for letter, flag := range map[string]*bool{"i": &r.ignoresCase, "s": &r.dotAll, "m": &r.multiline} {
		*flag = (*flag || strings.Contains(set, letter)) && !strings.Contains(cleared, letter)
	}
	switch {
	case name != "":
		return "(?P<" + name + ">"
	case ending == ":":
		return "(?:"
	case ending == ")" && quantifier.MatchString(r.rest):
		r.refuse("a count after flags")
	case ending == ")":
		return ""
	}
	return "("
}
