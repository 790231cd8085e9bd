package format

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// protoValueType is a message of Google's or Confluent's that stands for one value, such as a Timestamp.
type protoValueType struct {
	// kinds are those of the columns that it goes with. Where STRING is not among them, that has its JSON.
	kinds []sqltype.Kind
	// inferred is the type of an inferred column.
	inferred sqltype.Type
	// read appends the value of a message that has been scanned.
	read func(c *Column, fields *protobuf.Scanner) error
	// write returns the values of the message's fields, in their order, for a value of a column of the type t.
	// The field that has the message is nil for a whole record.
	write func(value any, t sqltype.Type, field protoreflect.FieldDescriptor) ([]any, error)
}

const confluentDecimal = "confluent.type.Decimal"

var protoValueTypes = map[protoreflect.FullName]protoValueType{
	"google.protobuf.Timestamp": {
		[]sqltype.Kind{sqltype.TimestampZoned, sqltype.Timestamp, sqltype.TimestampNanos},
		sqltype.Type{Kind: sqltype.TimestampZoned}, readProtoTimestamp, writeProtoTimestamp,
	},
	// Twelve digits hold the seconds of the longest Duration.
	"google.protobuf.Duration": {
		[]sqltype.Kind{sqltype.Decimal},
		sqltype.Type{Kind: sqltype.Decimal, Precision: 21, Scale: 9}, readProtoDuration, writeProtoDuration,
	},
	"google.type.Date": {
		[]sqltype.Kind{sqltype.Date}, sqltype.Type{Kind: sqltype.Date}, readProtoDate, writeProtoDate,
	},
	"google.type.TimeOfDay": {
		[]sqltype.Kind{sqltype.Time}, sqltype.Type{Kind: sqltype.Time}, readProtoTimeOfDay, writeProtoTimeOfDay,
	},
	// Each value has a scale of its own, so only text holds them all, unless the field's annotation fixes one.
	confluentDecimal: {
		[]sqltype.Kind{sqltype.Decimal, sqltype.String}, stringType, readProtoDecimal, writeProtoDecimal,
	},
}

// valueTypeOf returns a message's entry in protoValueTypes.
func valueTypeOf(message protoreflect.MessageDescriptor) (_ protoValueType, found bool) {
	valueType, found := protoValueTypes[message.FullName()]
	return valueType, found && protobuf.IsBuiltIn(message)
}

// wrappedField returns the only field of a wrapper such as Int64Value, and nil for any other message.
func wrappedField(message protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	isWrapper := message.ParentFile().Path() == "google/protobuf/wrappers.proto"
	if isWrapper || message.FullName() == "google.type.Decimal" && protobuf.IsBuiltIn(message) {
		return message.Fields().Get(0)
	}
	return nil
}

// hasTextAsJSON reports whether a message's JSON is always a string, which a STRING column has without its quotes.
func hasTextAsJSON(message protoreflect.MessageDescriptor) bool {
	switch message.FullName() {
	case "google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.FieldMask":
		return true
	}
	return false
}

// isWellKnownValue reports whether a message is better seen as one value than as a row of its fields.
func isWellKnownValue(message protoreflect.MessageDescriptor) bool {
	_, isValueType := valueTypeOf(message)
	isJSON := message.ParentFile().Path() == "google/protobuf/struct.proto"
	return isValueType || isJSON || hasTextAsJSON(message) || wrappedField(message) != nil
}

// isOneValue reports whether a record's message is the value of a table's only column, as a StringValue may be that
// of a key.
func isOneValue(message protoreflect.MessageDescriptor, column sqltype.Field) bool {
	namesPart := column.Name != "value" && message.Fields().ByName(protoreflect.Name(column.Name)) != nil
	return isWellKnownValue(message) && !namesPart && !column.Type.Kind.IsNested()
}

// planWellKnown returns the reader of a wrapper or of one of the protoValueTypes, if the message is that and fits.
func (p *protoPlanner) planWellKnown(
	message protoreflect.MessageDescriptor, c *Column,
) (_ protoValueReader, fits bool) {
	scanner := protobuf.NewScanner(message)
	valueType, isValueType := valueTypeOf(message)
	var read func() error
	switch {
	case wrappedField(message) != nil:
		readWrapped := p.planValue(&scanner.Fields[0], c)
		read = func() error { return readWrapped(scanner.Fields[0].Values) }
	case isValueType && slices.Contains(valueType.kinds, c.Type.Kind):
		read = func() error { return valueType.read(c, scanner) }
	default:
		return nil, false
	}
	return func(parts []protobuf.Value) error {
		if err := scanner.ScanAll(parts); err != nil {
			return err
		}
		return read()
	}, true
}

func readProtoTimestamp(c *Column, fields *protobuf.Scanner) error {
	stamp := timestamppb.Timestamp{Seconds: fields.Scalar(0).Int(), Nanos: int32(fields.Scalar(1).Int())}
	if !stamp.IsValid() {
		return fmt.Errorf("%d seconds and %d nanoseconds are no Timestamp from the years 1 to 9999",
			stamp.Seconds, stamp.Nanos)
	}
	if c.Type.Kind == sqltype.TimestampNanos {
		return appendProtoText(c, stamp.AsTime().Format(time.RFC3339Nano))
	}
	c.Values.AppendInt(stamp.AsTime().UnixMicro())
	return nil
}

func writeProtoTimestamp(value any, _ sqltype.Type, _ protoreflect.FieldDescriptor) ([]any, error) {
	moment := value.(time.Time)
	return []any{moment.Unix(), int32(moment.Nanosecond())}, nil
}

func readProtoDuration(c *Column, fields *protobuf.Scanner) error {
	span := durationpb.Duration{Seconds: fields.Scalar(0).Int(), Nanos: int32(fields.Scalar(1).Int())}
	if !span.IsValid() {
		return fmt.Errorf("%d seconds and %d nanoseconds are no Duration", span.Seconds, span.Nanos)
	}
	seconds := big.NewRat(int64(span.Nanos), int64(time.Second))
	seconds.Add(seconds, big.NewRat(span.Seconds, 1))
	return appendProtoText(c, seconds.FloatString(nanosecondDigits))
}

func writeProtoDuration(value any, _ sqltype.Type, _ protoreflect.FieldDescriptor) ([]any, error) {
	nanos, isExact := unscaledAt(value.(*big.Rat), nanosecondDigits)
	seconds, fraction := new(big.Int).QuoRem(nanos, big.NewInt(int64(time.Second)), new(big.Int))
	span := durationpb.Duration{Seconds: seconds.Int64(), Nanos: int32(fraction.Int64())}
	if !isExact || !seconds.IsInt64() || !span.IsValid() {
		return nil, errors.New("a Duration has whole nanoseconds, and at most 10,000 years")
	}
	return []any{span.Seconds, span.Nanos}, nil
}

// readProtoDate fails for a date that lacks a part, as a birthday may its year. A ROW reads those.
func readProtoDate(c *Column, fields *protobuf.Scanner) error {
	year, month, day := fields.Scalar(0).Int(), fields.Scalar(1).Int(), fields.Scalar(2).Int()
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if year < 1 || year > 9999 || int64(date.Month()) != month || int64(date.Day()) != day {
		return fmt.Errorf("the year %d, the month %d and the day %d are no whole date", year, month, day)
	}
	c.Values.AppendInt(date.Unix() / secondsPerDay)
	return nil
}

func writeProtoDate(value any, _ sqltype.Type, _ protoreflect.FieldDescriptor) ([]any, error) {
	year, month, day := value.(time.Time).Date()
	return []any{int32(year), int32(month), int32(day)}, nil
}

// readProtoTimeOfDay takes 24:00:00, which both Google and DuckDB allow.
func readProtoTimeOfDay(c *Column, fields *protobuf.Scanner) error {
	hours, minutes := fields.Scalar(0).Int(), fields.Scalar(1).Int()
	seconds, nanos := fields.Scalar(2).Int(), fields.Scalar(3).Int()
	micros := ((hours*60+minutes)*60+seconds)*1e6 + nanos/1e3
	partsFit := min(hours, minutes, seconds, nanos) >= 0 && max(minutes, seconds) < 60 && nanos < 1e9
	if !partsFit || micros > secondsPerDay*1e6 {
		return fmt.Errorf("%d:%d:%d and %d nanoseconds are no time of day", hours, minutes, seconds, nanos)
	}
	c.Values.AppendInt(micros)
	return nil
}

func writeProtoTimeOfDay(value any, _ sqltype.Type, _ protoreflect.FieldDescriptor) ([]any, error) {
	clock := value.(time.Duration)
	return []any{
		int32(clock / time.Hour), int32(clock / time.Minute % 60),
		int32(clock / time.Second % 60), int32(clock % time.Second),
	}, nil
}
