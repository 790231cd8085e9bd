package sparksql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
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
	groupStart = regexp.MustCompile(`^\((?:\?<([a-zA-Z][a-zA-Z0-9]*)>|\?([ims]*)(?:-([ims]+))?([:)])|\?)?`)
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?`)
	// codeEscape captures the digits of a character's number, which are octal in the last group.
	codeEscape    = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4})|0([0-3]?[0-7]{1,2}))`)
	propertyName  = regexp.MustCompile(`^([pP])(?:\{(\w+)\}|([A-Z]))`)
	endsWithSpace = regexp.MustCompile(regexp.QuoteMeta("["+escapedClasses['s']+"]") + `[*+]$`)
)

// escapedClasses has what stands inside a class for \d and its kin.
var escapedClasses = map[byte]string{
	'd': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`, 's': `[:space:]`, 'S': `[:^space:]`,
	'h': ` \t\xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`, 'v': `\x0B\f` + lineEnds,
}

// posixClasses are those of \p{...} that have only ASCII.
var posixClasses = regexp.MustCompile(`^(?:Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$`)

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
		if count := strings.Trim(repeat[0], "{}?"); strings.Contains(","+count, ",0") && count != "0" &&
			!strings.HasPrefix(count, "0,") {
			r.refuse("the count " + repeat[0]) // RE2 takes one with a leading zero for text.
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

// class reads what follows a [.
func (r *regexpReader) class() string {
	out := "["
	if r.accept("^") {
		out += "^"
	}
	for isFirst := true; isFirst || !r.accept("]"); isFirst = false {
		if r.rest == "" || r.accept("[") || r.accept("&&") {
			r.refuse("a class that is open, nested or has &&")
			break
		}
		low, class := r.member()
		high := low
		if class == "" && !strings.HasPrefix(r.rest, "-]") && !strings.HasPrefix(r.rest, "-[") && r.accept("-") {
			if high, class = r.member(); class != "" {
				r.refuse("a range that ends in a class")
			}
		}
		if class == "" {
			class = r.span(low, high)
		}
		out += class
	}
	return out + "]"
}

// span writes a range of a class. Java ignores the case of ASCII letters only, so RE2's flag will not do.
func (r *regexpReader) span(low, high rune) string {
	spell := func(low, high rune) string { return fmt.Sprintf(`\x{%x}-\x{%x}`, low, high) }
	out := spell(low, high)
	for _, first := range "aA" {
		if from, to := max(low, first), min(high, first+'z'-'a'); r.ignoresCase && from <= to {
			out += spell(from^('a'^'A'), to^('a'^'A'))
		}
	}
	return out
}

// member reads a character, or else a class such as \d, which it returns as the inside of one.
func (r *regexpReader) member() (char rune, class string) {
	if !r.accept(`\`) {
		return r.next(), ""
	}
	if code := r.match(codeEscape); code != nil {
		number, _ := strconv.ParseInt(code[1]+code[2]+code[3], 16, 32)
		if code[4] != "" {
			number, _ = strconv.ParseInt(code[4], 8, 32)
		}
		if !utf8.ValidRune(rune(number)) {
			r.refuse(`\` + code[0])
		}
		return rune(number), ""
	}
	if property := r.match(propertyName); property != nil {
		return 0, r.property(property[1], property[2]+property[3])
	}
	if r.rest == "" {
		r.refuse(`a \ at the end`)
	}
	char = r.next()
	switch control := strings.IndexRune("tnrfae", char); {
	case control >= 0:
		return rune("\t\n\r\f\a\x1b"[control]), ""
	case isASCIILetter(char) && escapedClasses[byte(char)] != "":
		return 0, escapedClasses[byte(char)]
	case isASCIILetter(char) || '0' <= char && char <= '9':
		r.refuse(`\` + string(char))
	}
	return char, ""
}

func (r *regexpReader) property(letter, name string) string {
	isCased := name == "Lower" || name == "Upper" || len(name) == 2 && name[0] == 'L'
	switch {
	case r.ignoresCase && isCased:
	case posixClasses.MatchString(name) && letter == "p":
		return "[:" + strings.ToLower(name) + ":]"
	case posixClasses.MatchString(name):
		return "[:^" + strings.ToLower(name) + ":]"
	case unicode.Categories[name] != nil && name != "C" && name != "Cn":
		return `\` + letter + "{" + name + "}"
	}
	r.refuse(`\` + letter + "{" + name + "}")
	return ""
}
