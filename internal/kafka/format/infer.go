package format

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	maxInferredDepth = 16
	// maxInferredFields is the most members of a row. An object with more uses its names as data, and becomes a map.
	maxInferredFields = 200
)

// stringType takes any value, so it is inferred wherever no other type fits.
var stringType = sqltype.Type{Kind: sqltype.String}

// shape sums up the values that a sample of messages has at one place, such as one field, to infer their type.
type shape struct {
	// kinds has each kind that a value has had.
	kinds []sqltype.Kind
	// members has the shapes of an object's members by their names in lower case, since one column takes a field in
	// any case. names has the first spelling of each, in their order.
	members map[string]*shape
	names   []string
	// element is the shape of an array's elements.
	element *shape

	// wholeDigits and scale are the most digits that a number has had before and after its point.
	wholeDigits, scale int
	// hasLongInteger means that there was an integer that a DOUBLE would round.
	hasLongInteger bool
	// hasExponent means that there was a number whose digits cannot be counted from its text.
	hasExponent bool
}

func (s *shape) addKind(kind sqltype.Kind) {
	if !slices.Contains(s.kinds, kind) {
		s.kinds = append(s.kinds, kind)
	}
}

// member returns the shape of an object's member, which it adds if it is new.
func (s *shape) member(name string) *shape {
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	folded := strings.ToLower(name)
	if s.members[folded] == nil {
		s.members[folded] = &shape{}
		s.names = append(s.names, name)
	}
	return s.members[folded]
}

// addText adds a string, which may spell a date, a timestamp or a float that is not finite.
func (s *shape) addText(text string) {
	_, dateErr := time.Parse(time.DateOnly, text)
	_, zoned, isTimestamp := parseTimestamp(text)
	switch {
	case text == "NaN" || text == "Infinity" || text == "-Infinity":
		s.addKind(sqltype.Double)
		s.hasExponent = true
	case dateErr == nil:
		s.addKind(sqltype.Date)
	case isTimestamp && zoned:
		s.addKind(sqltype.TimestampZoned)
	case isTimestamp:
		s.addKind(sqltype.Timestamp)
	default:
		s.addKind(sqltype.String)
	}
}

// addNumber adds a number. It counts as a DECIMAL if a DOUBLE would round it.
func (s *shape) addNumber(text string) {
	const digitsInDouble, largestExactInDouble = 17, 1 << 53
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	s.wholeDigits = max(s.wholeDigits, len(whole))
	s.scale = max(s.scale, len(fraction))

	significantDigits := len(strings.Trim(whole+fraction, "0"))
	integer, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil:
		s.addKind(sqltype.BigInt)
		if integer > largestExactInDouble || integer < -largestExactInDouble {
			s.hasLongInteger = true
		}
	case strings.ContainsAny(text, "eE"):
		s.addKind(sqltype.Double)
		s.hasExponent = true
	case significantDigits > digitsInDouble || !hasPoint:
		s.addKind(sqltype.Decimal)
	default:
		s.addKind(sqltype.Double)
	}
}

// numberCell matches a number in CSV. One with a leading zero is a code, such as a postal one, and stays text.
var numberCell = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// addCell adds a cell of CSV, whose type only its text tells.
func (s *shape) addCell(cell string) {
	switch {
	case numberCell.MatchString(cell):
		s.addNumber(cell)
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		s.addKind(sqltype.Boolean)
	default:
		s.addText(cell)
	}
}

// addJSON adds the next value. The JSON must be valid, so reading it cannot fail.
func (s *shape) addJSON(tokens *jsontext.Decoder) {
	token, _ := tokens.ReadToken()
	switch token.Kind() {
	case 't', 'f':
		s.addKind(sqltype.Boolean)
	case '0':
		s.addNumber(token.String())
	case '"':
		s.addText(token.String())
	case '[':
		s.addKind(sqltype.List)
		if s.element == nil {
			s.element = &shape{}
		}
		for tokens.PeekKind() != ']' {
			s.element.addJSON(tokens)
		}
		_, _ = tokens.ReadToken()
	case '{':
		s.addKind(sqltype.Struct)
		for tokens.PeekKind() != '}' {
			name, _ := tokens.ReadToken()
			s.member(name.String()).addJSON(tokens)
		}
		_, _ = tokens.ReadToken()
	}
}

// fields returns an object's members as fields. It leaves out names that SQL cannot spell.
func (s *shape) fields(depth int) []sqltype.Field {
	var fields []sqltype.Field
	for _, name := range s.names {
		if isColumnName(name) {
			fields = append(fields, sqltype.Field{Name: name, Type: s.member(name).inferType(depth + 1)})
		}
	}
	return fields
}

// isColumnName reports whether SQL can spell a name.
func isColumnName(name string) bool { return name != "" && !strings.Contains(name, "\x00") }

// hasOnly reports whether every value has had one of the kinds.
func (s *shape) hasOnly(kinds ...sqltype.Kind) bool {
	return !slices.ContainsFunc(s.kinds, func(kind sqltype.Kind) bool { return !slices.Contains(kinds, kind) })
}

// inferType returns a type that holds all the values. That is STRING if they disagree, or if there were none.
func (s *shape) inferType(depth int) sqltype.Type {
	needsDecimal := slices.Contains(s.kinds, sqltype.Decimal) || s.hasLongInteger && len(s.kinds) > 1
	switch {
	case len(s.kinds) == 0 || depth > maxInferredDepth:
		return stringType
	case s.hasOnly(sqltype.List):
		return sqltype.ListOf(s.element.inferType(depth + 1))
	case s.hasOnly(sqltype.Struct):
		return s.objectType(depth)
	case needsDecimal:
		return s.decimalType()
	case len(s.kinds) == 1:
		return sqltype.Type{Kind: s.kinds[0]}
	case s.hasOnly(sqltype.BigInt, sqltype.Double):
		return sqltype.Type{Kind: sqltype.Double}
	case s.hasOnly(sqltype.Timestamp, sqltype.TimestampZoned):
		return sqltype.Type{Kind: sqltype.TimestampZoned}
	}
	return stringType
}

// objectType returns a row, or a map of strings for an object with no members or with too many.
func (s *shape) objectType(depth int) sqltype.Type {
	fields := s.fields(depth)
	if len(fields) == 0 || len(fields) > maxInferredFields {
		return sqltype.MapOf(stringType)
	}
	return sqltype.StructOf(fields)
}

// decimalType returns a DECIMAL that holds all the values exactly, or STRING if there is none.
func (s *shape) decimalType() sqltype.Type {
	allNumbers := s.hasOnly(sqltype.BigInt, sqltype.Double, sqltype.Decimal)
	if !allNumbers || s.hasExponent || s.wholeDigits+s.scale > sqltype.MaxDecimalDigits {
		return stringType
	}
	return sqltype.Type{Kind: sqltype.Decimal, Precision: sqltype.MaxDecimalDigits, Scale: s.scale}
}
