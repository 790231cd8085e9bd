package format

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// protoRowReader appends a whole message as the given row.
type protoRowReader func(message []byte, row int) error

// protoValueReader appends one value to a column, given the occurrences of its field. With none it appends the default.
type protoValueReader func(values []protobuf.Value) error

// protoPlanner matches the fields of one schema's messages with columns, once, so that reading a message takes no
// reflection. A plan is a tree of functions in the shape of the columns, so it ends even if the schema is recursive.
type protoPlanner struct {
	options protoOptions
	env     Env
	schema  *protobuf.Schema

	// misfit is the first column whose type cannot hold its field. Reading fails only where that field has a value.
	misfit error
	// unfilled names the columns that have no field.
	unfilled []string
	// hasLoggedUnknown keeps the log to one line about unknown fields.
	hasLoggedUnknown bool
}

// planMessage returns the reader of a record's message.
func (p *protoPlanner) planMessage(message protoreflect.MessageDescriptor, columns []Column) protoRowReader {
	var read func(parts []protobuf.Value, row int) error
	if len(columns) == 1 && isOneValue(message, columns[0].Field) {
		c := &columns[0]
		readValue := p.planNested(message, c)
		read = func(parts []protobuf.Value, _ int) error { return readValue(parts) }
	} else {
		read = p.planRow(message, columns)
	}
	whole := make([]protobuf.Value, 1)
	return func(message []byte, row int) error {
		whole[0].Bytes = message
		return read(whole, row)
	}
}

// planRow returns a function that appends a message's fields to the columns of their names.
func (p *protoPlanner) planRow(
	message protoreflect.MessageDescriptor, columns []Column,
) func(parts []protobuf.Value, row int) error {
	scanner := protobuf.NewScanner(message)
	matches := p.env.matchNames(columns, protoFieldNames(message))
	var readers []func() error
	for at := range columns {
		c := &columns[at]
		position := slices.Index(matches, at)
		if position < 0 {
			p.unfilled = append(p.unfilled, c.Name)
			continue
		}
		readers = append(readers, p.planField(&scanner.Fields[position], c))
	}
	return func(parts []protobuf.Value, row int) error {
		if err := scanner.Scan(parts); err != nil {
			return err
		}
		if scanner.Unknown != 0 && !p.hasLoggedUnknown {
			p.hasLoggedUnknown = true
			p.env.Log(fmt.Sprintf("A message has a field with the number %d, which %s does not declare. "+
				"Such fields are left out.", scanner.Unknown, message.FullName()))
		}
		for _, read := range readers {
			if err := read(); err != nil {
				return err
			}
		}
		if len(readers) == len(columns) {
			return nil
		}
		return fillMissing(columns, row, false)
	}
}

func protoFieldNames(message protoreflect.MessageDescriptor) []string {
	names := make([]string, message.Fields().Len())
	for i := range names {
		names[i] = string(message.Fields().Get(i).Name())
	}
	return names
}

// planField returns a function that appends what the last scan has found of a field.
func (p *protoPlanner) planField(field *protobuf.Field, c *Column) func() error {
	var read protoValueReader
	switch descriptor := field.Descriptor; {
	case descriptor.IsMap() && c.Type.Kind == sqltype.Map:
		read = p.planMap(descriptor.Message(), c)
	case descriptor.Cardinality() != protoreflect.Repeated:
		read = p.planValue(field, c)
	case c.Type.Kind == sqltype.List:
		read = p.planList(field, c)
	default:
		read = p.planMisfit(descriptor, c)
	}
	unsetIsNull := p.isNullIfUnset(field.Descriptor, c)
	return func() error {
		row := c.Values.Len()
		err := field.Err
		switch {
		case err != nil:
		case unsetIsNull && len(field.Values) == 0:
			err = c.appendNull()
		default:
			err = read(field.Values)
		}
		if err == nil {
			return nil
		}
		return inField(c.Name, c.settle(row, err))
	}
}

// isNullIfUnset reports whether a field that a message lacks is NULL, and not its default.
func (p *protoPlanner) isNullIfUnset(field protoreflect.FieldDescriptor, c *Column) bool {
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return p.options.emptyIsNull && !c.NotNull
	case field.Message() != nil && c.Type.Kind != sqltype.Struct:
		// A Timestamp or a wrapper that is not set is no year 1970 and no zero.
		return true
	}
	return field.HasPresence() && !p.options.readsDefaults
}

// planValue returns the reader of a field's single value, or of one element if it is repeated.
func (p *protoPlanner) planValue(field *protobuf.Field, c *Column) protoValueReader {
	if message := field.Descriptor.Message(); message != nil {
		return p.planNested(message, c)
	}
	if !scalarFits(field.Descriptor.Kind(), c.Type.Kind) {
		return p.planMisfit(field.Descriptor, c)
	}
	appendValue := protoScalarAppender(field.Descriptor, c)
	return func(values []protobuf.Value) error { return appendValue(field.Scalar(values)) }
}

// planNested returns the reader of a message as a ROW, as the one value that it stands for, or as JSON.
func (p *protoPlanner) planNested(message protoreflect.MessageDescriptor, c *Column) protoValueReader {
	if c.Type.Kind == sqltype.Struct {
		readRow := p.planRow(message, c.Children)
		return func(parts []protobuf.Value) error {
			if err := readRow(parts, c.Values.Len()); err != nil {
				return err
			}
			c.Values.EndRow()
			return nil
		}
	}
	if read, fits := p.planWellKnown(message, c); fits {
		return read
	}
	if c.Type.Kind != sqltype.String {
		return p.planMisfit(message, c)
	}
	isQuoted := hasTextAsJSON(message)
	return func(parts []protobuf.Value) error {
		text, _, err := p.schema.JSON(message, parts...)
		if err != nil {
			return err
		}
		if isQuoted {
			// Such text has no escapes.
			text = text[1 : len(text)-1]
		}
		c.Values.AppendBytes(text)
		return nil
	}
}

func (p *protoPlanner) planList(field *protobuf.Field, c *Column) protoValueReader {
	element := &c.Children[0]
	read := p.planValue(field, element)
	return func(values []protobuf.Value) error {
		for i := range values {
			row := element.Values.Len()
			if err := element.settle(row, read(values[i:i+1])); err != nil {
				return err
			}
		}
		c.Values.EndRow()
		return nil
	}
}

// planMap returns the reader of a map's entries. Of those with the same key the last counts, as Protobuf demands.
func (p *protoPlanner) planMap(entry protoreflect.MessageDescriptor, c *Column) protoValueReader {
	scanner := protobuf.NewScanner(entry)
	key, value := &scanner.Fields[0], &scanner.Fields[1]
	keys, items := &c.Children[0], &c.Children[1]
	if keyKind := key.Descriptor.Kind(); keyKind == protoreflect.StringKind && keys.Type.Kind != sqltype.String {
		// Two strings may spell one number, and a map's keys must differ.
		return p.planMisfit(key.Descriptor, keys)
	}
	readKey, readValue := p.planValue(key, keys), p.planValue(value, items)
	var entryKeys []any
	return func(entries []protobuf.Value) error {
		entryKeys = entryKeys[:0]
		lastWithKey := make(map[any]int)
		for i := range entries {
			if err := scanner.ScanAll(entries[i : i+1]); err != nil {
				return err
			}
			entryKeys = append(entryKeys, comparableKey(scanner.Scalar(0)))
			lastWithKey[entryKeys[i]] = i
		}
		for i := range entries {
			if lastWithKey[entryKeys[i]] != i {
				continue
			}
			_ = scanner.Scan(entries[i : i+1]) // It has passed above.
			if err := readKey(key.Values); err != nil {
				return err
			}
			row := items.Values.Len()
			if err := items.settle(row, readValue(value.Values)); err != nil {
				return err
			}
		}
		c.Values.EndRow()
		return nil
	}
}

// comparableKey returns the key of an entry in a form that can be the key of a Go map.
func comparableKey(key protoreflect.Value) any {
	value := key.Interface()
	if text, isText := value.([]byte); isText {
		return string(text)
	}
	return value
}

// planMisfit returns the reader for a column whose type cannot hold a field or a message.
func (p *protoPlanner) planMisfit(source protoreflect.Descriptor, c *Column) protoValueReader {
	err := misfitError(source, c.Type)
	if p.misfit == nil {
		p.misfit = inField(c.Name, err)
	}
	return func([]protobuf.Value) error { return err }
}
