package format

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file has what Debezium's formats share. Each message is an event that says how one row of a database's table
// has changed. A decoder appends the row as it was before, and then as it is after, as far as the event has those.

// Op says what an Event does.
type Op uint8

// The ops. An Event has OpNone until a message has been read, and for one that changes no row.
const (
	OpNone Op = iota
	// OpInsert gives the new row. A snapshot's rows are inserts too.
	OpInsert
	// OpUpdate gives the old row if the event has one, and the new row.
	OpUpdate
	// OpDelete gives the old row. If the event has none, only Column.OnMissing fills that.
	OpDelete
	// OpTruncate gives no row.
	OpTruncate
)

// debeziumOps has the Op for each of Debezium's codes. "m" is a message that an application has put in the log.
var debeziumOps = map[string]Op{
	"c": OpInsert, "r": OpInsert, "u": OpUpdate, "d": OpDelete, "t": OpTruncate, "m": OpNone,
}

// The fields of Debezium's envelope.
const (
	beforeField = "before"
	afterField  = "after"
	opField     = "op"
)

// Event is where the decoder of a changelog format puts what a message says beside its rows.
type Event struct {
	Op Op
	// HasBefore means that an update or a delete has an old row.
	HasBefore bool
	// Schema is the JSON of Kafka Connect's schema, or nil. It is a part of the message.
	Schema []byte
	// Envelope is set by the caller. Each of its empty columns gets the value of the envelope's field of its name.
	Envelope []Column
}

// changelogFormat is embedded by Debezium's formats.
type changelogFormat struct{ formatName string }

func newChangelogFormat(name string, isKey bool) (changelogFormat, error) {
	if isKey {
		return changelogFormat{}, engine.Errorf(engine.Invalid, "The format '%s' reads only values. "+
			"Debezium's keys are plain 'json' or 'avro-confluent'", name)
	}
	return changelogFormat{name}, nil
}

// IsChangelog reports whether a format's messages are changes of rows. Its decoders need Env.Event.
func IsChangelog(f Format) bool {
	_, is := f.(interface{ isChangelog() })
	return is
}

func (changelogFormat) isChangelog() {}

func (f changelogFormat) Check(fields []sqltype.Field) error {
	if len(fields) == 0 {
		return engine.Errorf(engine.Invalid, "The format '%s' needs a column to fill", f.formatName)
	}
	return nil
}

func (f changelogFormat) NewEncoder(context.Context, Env, string, []sqltype.Field) (Encoder, error) {
	return nil, engine.Errorf(engine.Unsupported, "A table of the format '%s' takes no rows: its topic mirrors "+
		"a database's table, so write to that", f.formatName)
}

var (
	errNoOp    = errors.New(`it has no field "op", so it is not one of Debezium's change events`)
	errNoAfter = errors.New(`its field "after" has no row`)
)

// parseOp returns the Op for the value of an envelope's opField.
func parseOp(code []byte) (Op, error) {
	op, isKnown := debeziumOps[string(code)]
	if !isKnown {
		return OpNone, inField(opField, wrongValue("one of c, r, u, d, t and m", code))
	}
	return op, nil
}

// eventRows finds the rows of the event that a decoder has opened.
type eventRows interface {
	// hasRow reports whether beforeField or afterField is there, and not null.
	hasRow(field string) bool
	// readRow reads one of those into its columns, which have row values so far.
	readRow(field string, row int) error
}

// appendEvent appends the rows of an event, and then sets its Op. before has the columns for beforeField.
func appendEvent(event *Event, op Op, rows eventRows, before []Column, row int) error {
	if op == OpNone || op == OpTruncate {
		event.Op = op
		return ErrNoRow
	}
	event.HasBefore = op != OpInsert && rows.hasRow(beforeField)
	if event.HasBefore {
		if err := rows.readRow(beforeField, row); err != nil {
			return inField(beforeField, err)
		}
		row++
	} else if op == OpDelete {
		if err := fillMissing(before, row, false); err != nil {
			return err
		}
	}
	if op != OpDelete {
		if !rows.hasRow(afterField) {
			return errNoAfter
		}
		if err := rows.readRow(afterField, row); err != nil {
			return inField(afterField, err)
		}
	}
	event.Op = op
	return nil
}

// nullable returns the same columns without NOT NULL, for an old row. PostgreSQL mostly gives only its key.
func nullable(columns []Column) []Column {
	relaxed := slices.Clone(columns)
	for i := range relaxed {
		relaxed[i].NotNull = false
	}
	return relaxed
}

// adviceForUntyped returns what helps if Debezium's encoding of a value fails a column, for want of a schema.
func adviceForUntyped(kind sqltype.Kind) string {
	const withSchema = "set value.converter.schemas.enable=true in the connector and " +
		"'debezium-json." + envelopeOption + "'='true' in the table"
	const template = " Debezium writes %s, and the message has no schema that says so. Either %s, or %s"
	switch {
	case kind == sqltype.Decimal || kind.IsFloat():
		return fmt.Sprintf(template, "a decimal as its unscaled digits in base64", withSchema,
			"set decimal.handling.mode=string in the connector")
	case kind == sqltype.Date:
		return fmt.Sprintf(template, "a date as a number of days", withSchema,
			"set time.precision.mode=isostring in the connector")
	case sqltype.Date < kind && kind <= sqltype.TimestampZoned:
		return fmt.Sprintf(template, "a time as a number whose unit depends on the column", withSchema,
			"set time.precision.mode=isostring in the connector")
	}
	return ""
}
