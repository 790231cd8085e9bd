package sparksql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// literal rewrites 1L, 'a' 'b', r'\d' and DATE '2024-02-29'.
func (p *preparer) literal() bool {
	first := p.r.Peek()
	if text, ok := p.readString(); ok {
		p.write(stringTokens(text)...)
		return true
	}
	if first.Is("X") && !p.afterOperand {
		p.r.Next()
		if p.r.Peek().Kind != sqltext.String {
			return false
		}
		p.write(first, p.r.Next()) // They must touch.
		return true
	}
	if first.IsAny("DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ") && !p.afterOperand {
		p.r.Next()
		text, ok := p.readString()
		if ok {
			p.writeCast("CAST", stringTokens(text), first.Text)
		}
		return ok
	}
	minus := ""
	if !p.afterOperand && p.r.Accept("-") {
		minus = "-"
	}
	text := readNumber(&p.r)
	parts := numberText.FindStringSubmatch(text)
	switch {
	case text == "", p.previous.Is("."), p.afterOperand && first.Is("."):
		return false
	case parts != nil && parts[3] == "":
		p.writeSQL(minus + text)
	case parts != nil:
		p.writeCall(numberMarker, stringTokens(minus+text))
	case minus == "":
		p.write(nameToken(text)) // A name can start with a digit.
	default:
		return false
	}
	return true
}

// readNumber reads a number and the letters that touch it. It is empty if no number comes next.
func readNumber(r *sqltext.Reader) string {
	rest := r.Rest()
	length := 1
	if len(rest) > 1 && rest[0].Is(".") {
		length++
	}
	if len(rest) == 0 || !startsWithDigit(rest[length-1]) {
		return ""
	}
	// The lexer ends a token at a point and at a sign.
	continues := func(token sqltext.Token) bool {
		last := rest[length-1].Text
		isSign := token.IsAny("+", "-") && exponentStart.MatchString(rest[:length].Text())
		return token.Kind == sqltext.Word || token.Kind == sqltext.Number || isSign || token.Is(".") && isDigits(last)
	}
	for length < len(rest) && continues(rest[length]) {
		length++
	}
	*r = rest[length:].Reader()
	return rest[:length].Text()
}

// nextToken reads a token, or a whole number as one.
func nextToken(r *sqltext.Reader) sqltext.Token {
	if text := readNumber(r); text != "" {
		return sqltext.Token{Kind: sqltext.Number, Text: text, Value: text}
	}
	return r.Next()
}

func startsWithDigit(token sqltext.Token) bool {
	return token.Kind == sqltext.Number || token.Kind == sqltext.Word && isDigits(token.Text[:1])
}

var exponentStart = regexp.MustCompile(`^[\d.]+[eE]$`)

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// readString reads strings that follow each other, which are one.
func (p *preparer) readString() (_ string, ok bool) {
	var text strings.Builder
	for {
		rest := p.r.Rest()
		switch {
		case p.r.Peek().Kind == sqltext.String:
			text.WriteString(withLongEscapes(p.r.Next()))
		case p.r.Peek().Is("r") && len(rest) > 1 && rest[1].Kind == sqltext.String:
			p.r.Next()
			quoted := p.r.Next().Text
			raw := quoted[1 : len(quoted)-1]
			if strings.Contains(raw, quoted[:1]) {
				return "", p.fail(unsupported("a raw string that has a quote, or ends with a backslash"))
			}
			text.WriteString(raw)
		default:
			return text.String(), ok
		}
		ok = true
	}
}

// longEscape matches \U0001F600, and other escapes so as to pass over them.
var longEscape = regexp.MustCompile(`\\U[0-9a-fA-F]{8}|\\.`)

// withLongEscapes returns a string's value with the one escape that Spark has and Hive lacks.
func withLongEscapes(token sqltext.Token) string {
	if !strings.Contains(token.Text, `\U`) {
		return token.Value
	}
	return sqltext.FirstToken(longEscape.ReplaceAllStringFunc(token.Text, func(escape string) string {
		code, err := strconv.ParseInt(strings.TrimPrefix(escape, `\U`), 16, 32)
		if err != nil {
			return escape
		}
		units := utf16.Encode([]rune{rune(code)})
		return joined(units, "", func(unit uint16) string { return fmt.Sprintf(`\u%04x`, unit) })
	})).Value
}

// literalUnits are those that an INTERVAL can have, also with an s.
var literalUnits = append([]string{"week", "millisecond", "microsecond"}, intervalUnits...)

func isUnit(token sqltext.Token) bool {
	singular := sqltext.Token{Kind: token.Kind, Text: strings.TrimSuffix(strings.ToLower(token.Text), "s")}
	return singular.IsAny(literalUnits...)
}

// interval makes a marker of INTERVAL 1 DAY 2 HOURS, INTERVAL '1-2' YEAR TO MONTH or INTERVAL '1 day'.
func (p *preparer) interval() bool {
	if p.afterOperand || !p.r.Accept("INTERVAL") {
		return false
	}
	var parts []sqltext.Tokens
	for {
		ahead := p.r
		minus := ahead.Accept("-")
		if !minus {
			ahead.Accept("+")
		}
		amount := nextToken(&ahead)
		isAmount := amount.Kind == sqltext.Number || amount.Kind == sqltext.String
		if parts == nil && amount.Kind == sqltext.String && !isUnit(ahead.Peek()) && !minus {
			p.r = ahead
			parts = append(parts, stringTokens(amount.Value))
			break
		}
		if !isAmount || !isUnit(ahead.Peek()) {
			break
		}
		unit := ahead.Next().Text
		if ahead.Accept("TO") {
			unit += " to " + ahead.Next().Text
		}
		p.r = ahead
		parts = append(parts, stringTokens(signed(amount.Value, minus)), stringTokens(strings.ToLower(unit)))
	}
	if parts != nil {
		p.writeCall(intervalMarker, parts...)
	}
	return parts != nil
}

func signed(amount string, minus bool) string {
	if !minus {
		return amount
	}
	if positive, wasNegative := strings.CutPrefix(amount, "-"); wasNegative {
		return positive
	}
	return "-" + strings.TrimPrefix(amount, "+")
}

// typeName puts the type of a cast in quotes, so that it reaches the tree as it was written.
// It leaves the nested type of a column to hivesql.
func (p *preparer) typeName() bool {
	start := p.r
	switch first := p.r.Next(); {
	case first.IsAny("CAST", "TRY_CAST") && !p.previous.Is("."):
		inside, _ := p.r.Group()
		r := inside.Reader()
		value := readUntil(&r, "AS")
		if !r.Accept("AS") || r.Done() {
			return false
		}
		p.writeCast(first.Text, p.inside(value), r.Rest().Text())
	case first.Is(":") && p.r.Accept(":"):
		start = p.r
		if _, ok := sparkTypes.read(&p.r, 0); !ok {
			return p.fail(unsupported("the type %s", start.Peek().Text))
		}
		p.write(first, first, nameToken(readSince(start, p.r).Text()))
	case first.IsAny("ARRAY", "MAP", "STRUCT") && p.r.Peek().Is("<") && p.afterOperand:
		for depth := 0; !p.r.Done() && (depth > 0 || p.r.Peek().Is("<")); {
			depth += map[string]int{"<": 1, ">": -1}[p.r.Next().Text]
		}
		p.write(readSince(start, p.r)...)
	default:
		return false
	}
	return true
}

func (p *preparer) writeCast(keyword string, value sqltext.Tokens, typeName string) {
	p.writeSQL(keyword + "(")
	p.write(value...)
	p.writeSQL("AS")
	p.write(nameToken(typeName))
	p.writeSQL(")")
}
