package format

import (
	"errors"
	"math/big"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var (
	errMissing = errors.New("is missing")
	errNull    = errors.New("expected a value, since the column is NOT NULL, but found null")
)

// Appender collects the values of one column. It keeps no slice that it is given.
type Appender interface {
	// Len returns the number of values so far.
	Len() int
	AppendNull()
	// AppendInt adds an integer, a Boolean as 0 or 1, an unscaled Decimal, a date or time in the unit of its kind,
	// or the bits of a Float or a Double.
	AppendInt(value int64)
	// AppendBigInt adds an unscaled Decimal.
	AppendBigInt(value *big.Int)
	AppendFloat(value float64)
	// AppendBytes adds a String, which must be UTF-8, or Bytes.
	AppendBytes(value []byte)
	// EndRow adds a List, a Map or a Struct whose contents have been appended to the column's children.
	EndRow()
	// Truncate keeps the first rows, and drops the rest along with the contents of an unfinished one.
	Truncate(rows int)
}

// Column is a field of a message, with the place where its values go.
type Column struct {
	sqltype.Field
	Values Appender
	// Children has a column for each of Type.Fields.
	Children []Column
	// OnBadValue is told of a value that does not fit, and reports whether NULL may take its place. It may be nil.
	OnBadValue func(cause error) (makeNull bool)
	// OnMissing is told that a message has no field for the column, and reports whether it has appended a value
	// from elsewhere. It may be nil.
	OnMissing func() (appended bool)
}

// hasRow reports whether the column has a value for the row already.
func (c *Column) hasRow(row int) bool { return c.Values.Len() > row }

// appendNull appends a null that the message holds. It fails if the column is NOT NULL.
func (c *Column) appendNull() error {
	if c.NotNull {
		return errNull
	}
	c.Values.AppendNull()
	return nil
}

// settle takes the outcome of appending a value to a column that had row values before. If that failed and the table
// allows it, settle puts NULL in place of whatever was appended, and returns nil. Otherwise it returns err.
//
// A decoder calls it for each field, element and map value, so the innermost one that may be NULL becomes so.
// It must not get an error after which the rest of the message cannot be read.
func (c *Column) settle(row int, err error) error {
	if err == nil || c.OnBadValue == nil {
		return err
	}
	if _, isOtherFault := errors.AsType[*engine.Error](err); isOtherFault || !c.OnBadValue(err) {
		return err
	}
	c.Values.Truncate(row)
	c.Values.AppendNull()
	return nil
}

// fillMissing ends a row, by giving a value to each column for which the message had no field. That is NULL, unless
// Column.OnMissing has a better one. It is an error if the column is NOT NULL, or if areRequired.
func fillMissing(columns []Column, row int, areRequired bool) error {
	for i := range columns {
		c := &columns[i]
		if c.hasRow(row) || c.OnMissing != nil && c.OnMissing() {
			continue
		}
		if !c.NotNull && !areRequired {
			c.Values.AppendNull()
		} else if err := c.settle(row, errMissing); err != nil {
			return inField(c.Name, err)
		}
	}
	return nil
}
