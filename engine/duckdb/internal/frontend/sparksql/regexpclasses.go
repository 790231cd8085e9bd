package sparksql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file reads the characters and the classes of one of Java's regular expressions.

var (
	// codeEscape captures the digits of a character's number, which are octal in the last group.
	codeEscape = regexp.MustCompile(
		`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4})|0([0-3]?[0-7]{1,2}))`)
	propertyName = regexp.MustCompile(`^([pP])(?:\{(\w+)\}|([A-Z]))`)
)

// escapedClasses has what stands inside a class for \d and its kin.
var escapedClasses = map[byte]string{
	'd': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`, 's': `[:space:]`, 'S': `[:^space:]`,
	'h': ` \t\xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`, 'v': `\x0B\f` + lineEnds,
}

// posixClasses are those of \p{...} that have only ASCII.
var posixClasses = regexp.MustCompile(
	`^(?:Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$`)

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
