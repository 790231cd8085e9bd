package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// partDecoder decodes the keys or the values of a table's records. It tells the format what to do about a bad or a
// missing value, and notes those of the current message.
type partDecoder struct {
	*part
	columns []format.Column
	decode  format.Decoder
	// makesNulls means that a bad value becomes NULL. With skipsWhole none does: its whole message is malformed.
	makesNulls, skipsWhole bool
	// loggedEmptyRow means that the log has told of a message that fills no column.
	loggedEmptyRow bool

	// message is the current one, and found what was wrong with it.
	message []byte
	found   findings
}

// findings are the faults of one message that did not keep it from being read.
type findings struct {
	// nulls counts the bad values that became NULL, and firstNull is what was wrong with the first.
	nulls     int
	firstNull error
	// firstBadRow is what was wrong with the first row that was left out.
	firstBadRow error
	// missing counts the columns that had no field, in all rows. fillsNoColumn means that those were all.
	missing       int
	fillsNoColumn bool
	// couldBeNull means that a bad value has failed the message, where ignoring errors would have made it NULL.
	couldBeNull bool
}

// formatColumns pairs fields with the vectors that a format's decoder is to fill, at every depth.
func formatColumns(fields []sqltype.Field, vectors []*column.Vector) []format.Column {
	columns := make([]format.Column, len(fields))
	for i, field := range fields {
		children := formatColumns(field.Type.Fields, vectors[i].Children)
		columns[i] = format.Column{Field: field, Values: vectors[i], Children: children}
	}
	return columns
}

// newPartDecoder returns a decoder that is ready after start.
func newPartDecoder(k *kafkaTable, of *part, columns []format.Column) *partDecoder {
	p := &partDecoder{
		part:       of,
		columns:    columns,
		makesNulls: of.skipsMalformed,
		skipsWhole: k.options[badFieldOption] == skipMessage,
	}
	for i := range columns {
		p.watchBadValues(&columns[i], "")
		columns[i].OnMissing = func() bool {
			p.found.missing++
			return false
		}
	}
	return p
}

// watchBadValues sets OnBadValue in a column and in all below it. path names the fields above it.
func (p *partDecoder) watchBadValues(c *format.Column, path string) {
	if c.Name != "" {
		path += fmt.Sprintf("field %q: ", c.Name)
	}
	for i := range c.Children {
		p.watchBadValues(&c.Children[i], path)
	}
	if c.NotNull || p.skipsWhole {
		return
	}
	c.OnBadValue = func(cause error) bool {
		if !p.makesNulls {
			p.found.couldBeNull = true
			return false
		}
		if p.found.nulls == 0 {
			p.found.firstNull = fmt.Errorf("%s%w", path, cause)
		}
		p.found.nulls++
		return true
	}
}

// shareWithKey lets one of the value's columns, whose vector is values, take the key's where the value lacks the field.
// If the key overrides the value anyway, a bad value does not matter either.
func (p *partDecoder) shareWithKey(at int, values, key *column.Vector, keyOverrides bool) {
	c := &p.columns[at]
	c.OnMissing = func() bool {
		p.found.missing++
		hasKey := key.Len() > 0 && (keyOverrides || !key.Nulls[0])
		if hasKey {
			values.AppendRow(key, 0)
		}
		return hasKey
	}
	if keyOverrides {
		usual := c.OnBadValue
		c.OnBadValue = func(cause error) bool { return key.Len() > 0 || usual != nil && usual(cause) }
	}
}

// start makes the format's decoder.
func (p *partDecoder) start(env format.Env) {
	if p.skipsMalformed && !p.skipsWhole && !p.isKey {
		env.OnBadRow = func(cause error) bool {
			if p.found.firstBadRow == nil {
				p.found.firstBadRow = cause
			}
			return true
		}
	}
	env.OnRestart = func() { p.found = findings{} }
	p.decode = p.format.NewDecoder(env, p.columns)
}

// hasFaults reports whether there is something to tell about the current message.
func (p *partDecoder) hasFaults() bool {
	return p.found.nulls > 0 || p.found.firstBadRow != nil || p.found.fillsNoColumn
}

// read appends a message's rows to columns that have first rows, and counts them. An absent message has none.
func (p *partDecoder) read(ctx context.Context, topic string, message []byte, first int) (count int, _ error) {
	p.message = message
	p.found = findings{}
	if message == nil {
		return 0, nil
	}
	err := p.decode(ctx, topic, message, first)
	switch {
	case err == nil && len(p.columns) == 0:
		return 1, nil
	case err == nil:
		count = p.columns[0].Values.Len() - first
		p.found.fillsNoColumn = p.found.missing == count*len(p.columns)
		return count, nil
	case errors.Is(err, format.ErrNoRow) && p.found.firstBadRow != nil:
		return 0, p.found.firstBadRow
	}
	return 0, err
}
