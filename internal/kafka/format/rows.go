package format

import (
	"errors"
	"fmt"
)

// maxRowsInMessage bounds the memory that one message can take, since a row of NULLs needs only three bytes of it.
const maxRowsInMessage = 100_000

var errTooManyRows = fmt.Errorf("it holds more than %d rows", maxRowsInMessage)

// messageRows counts the rows of one message, for a format in which it may hold several.
type messageRows struct {
	columns []Column
	env     Env
	// first is the message's first row in the columns, and next the one that is being read.
	first, next int
}

// start begins a message.
func (m *messageRows) start(row int) { m.first, m.next = row, row }

// restart takes back all that has been read of the message.
func (m *messageRows) restart() {
	m.next = m.first
	m.dropUnfinished()
	if m.env.OnRestart != nil {
		m.env.OnRestart()
	}
}

// dropUnfinished takes back the values of the rows from next on.
func (m *messageRows) dropUnfinished() {
	for i := range m.columns {
		m.columns[i].Values.Truncate(m.next)
	}
}

// end takes the outcome of reading a row. It returns nil if the next row may be read.
func (m *messageRows) end(err error) error {
	switch {
	case err == nil && m.next-m.first == maxRowsInMessage:
		return errTooManyRows
	case err == nil:
		m.next++
	case errors.Is(err, ErrNoRow):
	case m.env.OnBadRow != nil && m.env.OnBadRow(err):
		m.dropUnfinished()
	default:
		return err
	}
	return nil
}

// abandonRest ends a message that cannot be read any further. The rows so far stay, if the table allows that.
func (m *messageRows) abandonRest(cause error) error {
	if m.next == m.first || errors.Is(cause, errTooManyRows) {
		return cause
	}
	if err := m.end(fmt.Errorf("after its row %d: %w", m.next-m.first, cause)); err != nil {
		return err
	}
	return m.finish()
}

// finish ends a message, and returns ErrNoRow if it has given none.
func (m *messageRows) finish() error {
	if m.next == m.first {
		return ErrNoRow
	}
	return nil
}
