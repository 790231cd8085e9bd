package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

const fullIdentityAdvice = "set REPLICA IDENTITY FULL on PostgreSQL's table"

// changelog turns Debezium's events into changes of rows, and applies those to the table's current rows.
// upserts.go does so for an upsert-kafka table, and changereader.go and changesource.go have the readers.
type changelog struct {
	table   *kafkaTable
	decoder *rowDecoder
	// event and decoder.rows are the current record's.
	event    *format.Event
	envelope *envelope
	// physical are the positions of the fields that are no metadata.
	physical []int
	// partitions has those that are read.
	partitions map[kafka.Partition]bool

	// current is nil if a table without a primary key is followed untracked, which needs no memory of its rows.
	current *currentRows
	// out gets the changes. It is nil if only current is wanted.
	out *changeBatch
	// truncating is the next row of current that a truncate has yet to delete, or noRow.
	truncating int
}

// noRow stands for the position of a row that is not there.
const noRow = -1

// newChangelog returns a changelog that keeps no rows, and gives no changes.
func newChangelog(located locatedTable, env Env) *changelog {
	k := located.table
	c := &changelog{
		table:      k,
		decoder:    newRowDecoder(k, located.cluster, env),
		envelope:   newEnvelope(k),
		physical:   k.PhysicalFields(),
		partitions: map[kafka.Partition]bool{},
		truncating: noRow,
	}
	c.event = c.decoder.formatEnv.Event
	c.event.Envelope = c.envelope.columns()
	return c
}

// startAt is told where reading starts.
func (c *changelog) startAt(offsets kafka.Offsets) {
	for partition := range offsets {
		c.partitions[partition] = true
	}
}

// add applies a record. After a truncate the caller must first call finishTruncate until that reports true.
func (c *changelog) add(ctx context.Context, record *kafka.Record) error {
	if c.decoder.isLookup {
		return c.upsert(ctx, record)
	}
	c.partitions[record.Partition] = true
	if record.Value == nil {
		c.applyTombstone(record)
		return nil
	}
	rows := c.decoder.rows
	rows.Truncate(0)
	c.envelope.clear()
	c.event.Op = format.OpNone
	added, err := c.decoder.add(ctx, record)
	var problem error
	switch {
	case err != nil:
		return err
	case c.event.Op == format.OpTruncate:
		problem = c.startTruncate()
	case added:
		c.envelope.fill(rows, c.event)
		problem = c.apply(record)
	}
	if problem == nil {
		return nil
	}
	return c.refuse(ctx, record, problem)
}

// refuse returns the error for an event that cannot be applied, or counts it as skipped if the table allows that.
func (c *changelog) refuse(ctx context.Context, record *kafka.Record, problem error) error {
	d := c.decoder
	d.record = record
	defer d.forgetRecord()
	if !d.value.skipsMalformed {
		return engine.Errorf(engine.Data, "Cannot apply the change at %s: %w", d.place(), problem)
	}
	d.countSkipped(ctx, d.value, "a change", problem)
	return nil
}

// apply applies the current event. If it returns a problem, it has changed nothing.
func (c *changelog) apply(record *kafka.Record) error {
	before, after := noRow, noRow
	switch last := c.decoder.rows.Len() - 1; {
	case c.event.Op == format.OpDelete:
		before = last
	case last == 0:
		after = last
	default:
		before, after = 0, last
	}
	if len(c.table.PrimaryKey) == 0 {
		return c.applyByValue(record, before, after)
	}
	if err := c.applyByKey(before, after); err != nil {
		return err
	}
	c.current.noteRecordKey(record.Key, c.decoder.rows, after)
	return nil
}

// applyByKey takes the old row from current where it can, since the event's may have only its key, or be missing.
// An insert for a key that is there, as in a second snapshot, counts as an update.
func (c *changelog) applyByKey(before, after int) error {
	rows, held := c.decoder.rows, c.current.rows
	// The old row names the key, unless it lacks a part of that.
	keyed := after
	if before != noRow && c.current.hasKey(rows, before) {
		keyed = before
	}
	if keyed == noRow {
		return errors.New(`the delete's field "before" lacks the primary key. ` +
			"Declare the key that the database's table has, or " + fullIdentityAdvice)
	}
	old := c.current.find(rows, keyed)
	if after != noRow {
		if err := c.restoreUnchanged(old, before, after); err != nil {
			return err
		}
	}
	removal, addition := engine.UpdateBefore, engine.UpdateAfter
	if after == noRow {
		removal = engine.Delete
	}
	switch {
	case old != noRow:
		c.out.add(removal, held, old, rows)
		c.current.remove(old)
	case c.table.wanted.IsTracked:
		// The reader has not been given the old row, so there is nothing to retract.
		addition = engine.Insert
	case before != noRow:
		c.out.add(removal, rows, before, rows)
	case c.event.Op == format.OpInsert:
		addition = engine.Insert
	}
	if after == noRow {
		return nil
	}
	// An update that changes the key takes the place of any row that has the new one.
	if keyed != after {
		if replaced := c.current.find(rows, after); replaced != noRow {
			c.out.add(engine.Delete, held, replaced, rows)
			c.current.remove(replaced)
		}
	}
	c.out.add(addition, rows, after, rows)
	c.current.put(rows, after)
	return nil
}

// applyByValue is apply for a table without a primary key, whose events must have whole old rows.
func (c *changelog) applyByValue(record *kafka.Record, before, after int) error {
	rows := c.decoder.rows
	if c.event.Op != format.OpInsert && !c.event.HasBefore {
		return errors.New(`its field "before" has no row. Declare the table's PRIMARY KEY, or ` + fullIdentityAdvice)
	}
	if after != noRow {
		if err := c.restoreUnchanged(noRow, before, after); err != nil {
			return err
		}
	}
	// With one partition the row cannot come later, so the reader can stop before the event. See unmatched.go.
	isLastChance := c.table.wanted.IsTracked && len(c.partitions) == 1 && !c.decoder.value.skipsMalformed
	if before != noRow && isLastChance && !c.current.hasEqual(rows, before) {
		return errUnmatched
	}
	removal, addition := engine.Delete, engine.Insert
	if c.event.Op == format.OpUpdate {
		removal, addition = engine.UpdateBefore, engine.UpdateAfter
	}
	if before != noRow {
		if c.current == nil {
			c.out.add(removal, rows, before, rows)
		} else if old := c.current.retract(rows, before, record); old != noRow {
			c.out.add(removal, c.current.rows, old, nil)
		}
	}
	if after != noRow && (c.current == nil || c.current.insert(rows, after)) {
		c.out.add(addition, rows, after, rows)
	}
	return nil
}

// restoreUnchanged gives the new row the values that Debezium has left out because they did not change. It takes
// them from a row of current, or else from the event's old row. Either may be noRow.
func (c *changelog) restoreUnchanged(old, before, after int) error {
	for _, position := range c.physical {
		values := c.decoder.rows.Children[position]
		if !isUnavailable(values, after) {
			continue
		}
		from, row := values, before
		if old != noRow {
			from, row = c.current.rows.Children[position], old
		}
		if row == noRow || from.Nulls[row] || isUnavailable(from, row) {
			return fmt.Errorf("the column %s has %s in place of a large (TOAST) value that did not change, and no "+
				"earlier row has that value. Declare the table's PRIMARY KEY and read from the earliest offset, or %s",
				c.table.Fields[position].Name, unavailableValue, fullIdentityAdvice)
		}
		values.Truncate(after)
		values.AppendRow(from, row)
	}
	return nil
}
