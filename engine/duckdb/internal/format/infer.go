package format

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

const (
	maxInferredDepth = 16
	// An object with more names than this uses them as data, and becomes a map.
	maxInferredFields = 200
)

// shape is what the values at one place in a sample have been.
type shape struct {
	kinds   []column.Kind
	names   []string
	members map[string]*shape
	element *shape
	// These are the most digits that a number has had on each side of its point.
	wholeDigits, scale int
	// hasLongInteger means one that a DOUBLE would round, and hasExponent a number whose digits are not counted.
	hasLongInteger, hasExponent bool
}

func (s *shape) saw(kind column.Kind) {
	if !slices.Contains(s.kinds, kind) {
		s.kinds = append(s.kinds, kind)
	}
}

func (s *shape) member(name string) *shape {
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	if s.members[name] == nil {
		s.names, s.members[name] = append(s.names, name), &shape{}
	}
	return s.members[name]
}

func (s *shape) addText(text string) {
	_, dateErr := time.Parse(time.DateOnly, text)
	switch _, zoned, isTimestamp := parseTimestamp(text); {
	case dateErr == nil:
		s.saw(column.Date)
	case isTimestamp && zoned:
		s.saw(column.TimestampZoned)
	case isTimestamp:
		s.saw(column.Timestamp)
	default:
		s.saw(column.String)
	}
}

// addNumber takes a DECIMAL for what a DOUBLE would round.
func (s *shape) addNumber(text string) {
	const doubleDigits, exactInDouble = 17, 1 << 53
	integer, notInteger := strconv.ParseInt(text, 10, 64)
	s.hasExponent = s.hasExponent || strings.ContainsAny(text, "eE")
	switch digits := len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")); {
	case notInteger == nil:
		s.saw(column.BigInt)
		s.hasLongInteger = s.hasLongInteger || integer > exactInDouble || integer < -exactInDouble
	case !strings.ContainsAny(text, "eE") && (digits > doubleDigits || !strings.Contains(text, ".")):
		s.saw(column.Decimal)
	default:
		s.saw(column.Double)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	s.wholeDigits, s.scale = max(s.wholeDigits, len(whole)), max(s.scale, len(fraction))
}

// A leading zero makes a code of it, such as a postal one.
var numberCell = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

func (s *shape) addCell(cell string) {
	switch {
	case numberCell.MatchString(cell):
		s.addNumber(cell)
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		s.saw(column.Boolean)
	default:
		s.addText(cell)
	}
}

// addJSON takes a valid value.
func (s *shape) addJSON(tokens *jsontext.Decoder) {
	token, _ := tokens.ReadToken()
	switch token.Kind() {
	case 't', 'f':
		s.saw(column.Boolean)
	case '0':
		s.addNumber(token.String())
	case '"':
		s.addText(token.String())
	case '[':
		if s.saw(column.List); s.element == nil {
			s.element = &shape{}
		}
		for tokens.PeekKind() != ']' {
			s.element.addJSON(tokens)
		}
		_, _ = tokens.ReadToken()
	case '{':
		for s.saw(column.Struct); tokens.PeekKind() != '}'; {
			name, _ := tokens.ReadToken()
			s.member(name.String()).addJSON(tokens)
		}
		_, _ = tokens.ReadToken()
	}
}

// fields leaves out a name that SQL could not tell from an earlier one.
func (s *shape) fields(depth int) (fields []column.Field) {
	taken := map[string]bool{"": true}
	for _, name := range s.names {
		if !taken[strings.ToLower(name)] && !strings.Contains(name, "\x00") {
			taken[strings.ToLower(name)] = true
			fields = append(fields, column.Field{Name: name, Type: s.members[name].typeAt(depth + 1)})
		}
	}
	return fields
}

// typeAt is STRING, which takes any value, where the values disagree or there were none.
func (s *shape) typeAt(depth int) column.Type {
	text := column.Type{Kind: column.String}
	within := func(kinds ...column.Kind) bool {
		return !slices.ContainsFunc(s.kinds, func(kind column.Kind) bool { return !slices.Contains(kinds, kind) })
	}
	switch {
	case len(s.kinds) == 0 || depth > maxInferredDepth:
	case within(column.List):
		return column.Type{Kind: column.List, Fields: []column.Field{{Type: s.element.typeAt(depth + 1)}}}
	case within(column.Struct):
		if fields := s.fields(depth); len(fields) > 0 && len(fields) <= maxInferredFields {
			return column.Type{Kind: column.Struct, Fields: fields}
		}
		return column.Type{Kind: column.Map, Fields: []column.Field{{Type: text}, {Type: text}}}
	case slices.Contains(s.kinds, column.Decimal), s.hasLongInteger && len(s.kinds) > 1:
		if within(column.BigInt, column.Double, column.Decimal) && !s.hasExponent && s.wholeDigits+s.scale <= column.MaxDecimalDigits {
			return column.Type{Kind: column.Decimal, Precision: column.MaxDecimalDigits, Scale: s.scale}
		}
	case len(s.kinds) == 1:
		return column.Type{Kind: s.kinds[0]}
	case within(column.BigInt, column.Double):
		return column.Type{Kind: column.Double}
	case within(column.Timestamp, column.TimestampZoned):
		return column.Type{Kind: column.TimestampZoned}
	}
	return text
}

// Infer passes over the messages that are no JSON, and over values that are no objects.
func (f jsonFormat) Infer(_ context.Context, _ Env, _ string, sample func() ([][]byte, error)) ([]column.Field, error) {
	messages, err := sample()
	row := &shape{}
	for _, message := range messages {
		if value := jsontext.Value(message); !value.IsValid() {
			continue
		} else if tokens := jsontext.NewDecoder(bytes.NewBuffer(message)); value.Kind() == '{' {
			row.addJSON(tokens)
		} else if f.takesScalar {
			row.member(partName(true)).addJSON(tokens)
		}
	}
	return row.fields(0), err
}
