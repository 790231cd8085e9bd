package valuetext

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// NullTest returns a function that reports whether value i is NULL, or nil if no value is.
// Unlike the array's own IsNull, it finds the NULLs that Arrow keeps outside the array's bitmap.
func NullTest(values arrow.Array) func(i int) bool {
	switch values := values.(type) {
	case *array.Null:
		return func(int) bool { return true }
	case *array.Dictionary:
		return func(i int) bool { return values.IsNull(i) || values.Dictionary().IsNull(values.GetValueIndex(i)) }
	case array.Union:
		return func(i int) bool { return values.Field(values.ChildID(i)).IsNull(memberIndex(values, i)) }
	}
	if values.NullN() == 0 {
		return nil
	}
	return values.IsNull
}
