package stream

import (
	"errors"

	"github.com/tailgate-sql/tailgate/engine"
)

// startTruncate begins to delete all rows.
func (c *changelog) startTruncate() error {
	const wayOut = "To leave truncates out, set skipped.operations=t in the connector"
	switch {
	case len(c.partitions) > 1:
		return errors.New("it is a truncate, and has no order with the changes in other partitions. " + wayOut)
	case c.current == nil:
		return errors.New("it is a truncate, whose rows are known only if the table has a PRIMARY KEY. " + wayOut)
	case c.out == nil:
		c.current.clear()
	default:
		c.truncating = 0
	}
	return nil
}

// finishTruncate deletes as many rows of a truncate as out has room for, and reports whether none is left.
func (c *changelog) finishTruncate() bool {
	if c.truncating == noRow {
		return true
	}
	held := c.current.rows
	for ; c.truncating < held.Len(); c.truncating++ {
		if c.out.isFull() {
			return false
		}
		if !c.current.dead[c.truncating] {
			c.out.add(engine.Delete, held, c.truncating, nil)
		}
	}
	c.truncating = noRow
	c.current.clear()
	return true
}
