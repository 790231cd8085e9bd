package avro

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
)

// maxFailedBranches bounds the branches that are tried in vain for one message, since unions can be nested.
const maxFailedBranches = 1 << 20

// Writer encodes Go values: nil, bool, int64, float32, float64, string, []byte, *big.Rat, time.Time, time.Duration for
// a time of day, []any, and map[string]any for a map or a record.
type Writer struct {
	// CaseSensitive keeps a member from filling a field whose name is in another letter case.
	CaseSensitive bool

	failedBranches int
}

// Append appends the encoding of a value.
func (w Writer) Append(dst []byte, s *Schema, value any) ([]byte, error) {
	return w.append(dst, s, value)
}

// FieldFor returns the field of a record that takes the member of a name, or nil. That is the field of this very name,
// or else the only one in another letter case.
func (w Writer) FieldFor(record *Schema, name string) *Field {
	var similar []*Field
	for _, field := range record.Fields {
		if field.Name == name {
			return field
		}
		if !w.CaseSensitive && strings.EqualFold(field.Name, name) {
			similar = append(similar, field)
		}
	}
	if len(similar) == 1 {
		return similar[0]
	}
	return nil
}

func (w *Writer) append(dst []byte, s *Schema, value any) ([]byte, error) {
	items, isList := value.([]any)
	members, isMap := value.(map[string]any)
	switch {
	case s.Kind == Union:
		return w.appendUnion(dst, s, value)
	case s.Kind == Record && isMap:
		return w.appendRecord(dst, s, members)
	case s.Kind == Map && isMap:
		return w.appendMap(dst, s, members)
	case s.Kind == Array && isList:
		return w.appendArray(dst, s, items)
	}
	if encoded, fits := appendScalar(dst, s, value); fits {
		return encoded, nil
	}
	return nil, fmt.Errorf("%s does not fit the Avro type %s", describe(value), s)
}

// appendUnion takes the first branch that fits, among those that are meant for such values and then among the rest.
func (w *Writer) appendUnion(dst []byte, s *Schema, value any) ([]byte, error) {
	var firstErr error
	for _, wantsMeant := range []bool{true, false} {
		for i, branch := range s.Branches {
			if isMeantFor(branch, value) != wantsMeant || branch.Kind == Null && value != nil {
				continue
			}
			encoded, err := w.append(binary.AppendVarint(dst, int64(i)), branch, value)
			if err == nil {
				return encoded, nil
			}
			if firstErr == nil {
				firstErr = err
			}
			if w.failedBranches++; w.failedBranches > maxFailedBranches {
				return nil, firstErr
			}
		}
	}
	// A row of one member may name the branch, as Avro's JSON encoding does.
	if members, _ := value.(map[string]any); len(members) == 1 {
		for i, branch := range s.Branches {
			for _, name := range []string{branch.Kind.String(), branch.Name, shortName(branch.Name)} {
				if member, ok := members[name]; ok {
					return w.append(binary.AppendVarint(dst, int64(i)), branch, member)
				}
			}
		}
	}
	if firstErr == nil {
		return nil, fmt.Errorf("%s does not fit an Avro union of only null", describe(value))
	}
	return nil, firstErr
}

// isMeantFor reports whether a type is the natural one for a value.
func isMeantFor(s *Schema, value any) bool {
	clock, isTime := s.Clock()
	switch value.(type) {
	case int64:
		return s.Kind == Long && !isTime
	case float32:
		return s.Kind == Float
	case float64:
		return s.Kind == Double
	case string:
		return s.Kind == String
	case []byte:
		return s.Kind == Bytes && s.Logical == ""
	case *big.Rat:
		return s.isDecimal()
	case time.Time:
		return isTime && clock.Moment >= Instant
	case time.Duration:
		return isTime
	}
	return true
}

// appendRecord gives a field without a member its default, or else null. A member without a field must be null.
func (w *Writer) appendRecord(dst []byte, s *Schema, members map[string]any) ([]byte, error) {
	var renamed map[*Field]any
	for name, member := range members {
		field := w.FieldFor(s, name)
		if field != nil && field.Name == name || field == nil && member == nil {
			continue
		}
		if field == nil {
			return nil, fmt.Errorf("the Avro %s has no field %.80q", s, name)
		}
		_, isExact := members[field.Name]
		if _, isRenamed := renamed[field]; isExact || isRenamed {
			return nil, fmt.Errorf("several values are for the field %.80q", field.Name)
		}
		if renamed == nil {
			renamed = map[*Field]any{}
		}
		renamed[field] = member
	}
	for _, field := range s.Fields {
		member, isGiven := members[field.Name]
		if !isGiven {
			member, isGiven = renamed[field]
		}
		if !isGiven && field.Default != nil {
			dst = append(dst, field.Default...)
			continue
		}
		var err error
		if dst, err = w.append(dst, field.Type, member); err != nil {
			return nil, fmt.Errorf("field %.80q: %w", field.Name, err)
		}
	}
	return dst, nil
}

func (w *Writer) appendArray(dst []byte, s *Schema, items []any) (_ []byte, err error) {
	dst = appendCount(dst, len(items))
	for _, item := range items {
		if dst, err = w.append(dst, s.Items, item); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

// appendMap writes in the order of the keys, so that equal values are equal bytes, as the keys of records must be.
func (w *Writer) appendMap(dst []byte, s *Schema, entries map[string]any) (_ []byte, err error) {
	dst = appendCount(dst, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if dst, err = w.append(appendBytes(dst, key), s.Items, entries[key]); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string, []byte:
		return fmt.Sprintf("%.80q", value)
	case *big.Rat:
		digits, _ := value.FloatPrec()
		return value.FloatString(digits)
	case []any:
		return "an array"
	case map[string]any:
		return "a row or a map"
	}
	return fmt.Sprint(value)
}

// appendCount starts the only block of an array or a map, unless that is empty.
func appendCount(dst []byte, count int) []byte {
	if count == 0 {
		return dst
	}
	return binary.AppendVarint(dst, int64(count))
}

func appendBoolean(dst []byte, value bool) []byte {
	if value {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendFloat(dst []byte, value float64, kind Kind) []byte {
	if kind == Float {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
}

func appendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// appendBytesOf appends Bytes or a Fixed, whose size must be right.
func appendBytesOf(dst []byte, s *Schema, data []byte) (_ []byte, fits bool) {
	if s.Kind == Fixed {
		return append(dst, data...), len(data) == s.Size
	}
	return appendBytes(dst, data), true
}

func fitsKind(value int64, kind Kind) bool { return kind == Long || value == int64(int32(value)) }
