package stream

import (
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// unavailableValue is what Debezium writes for a large value that an update has not changed, and that the database's
// log therefore lacks. unavailableUUID, which is made from its MD5, stands for an array of UUIDs.
const (
	unavailableValue = "__debezium_unavailable_value"
	unavailableUUID  = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

// unavailableTexts has the ways in which a STRING shows the placeholders of all types.
var unavailableTexts = spellUnavailable()

func spellUnavailable() map[string]bool {
	texts := map[string]bool{}
	inBase64 := base64.StdEncoding.EncodeToString([]byte(unavailableValue))
	for _, text := range []string{unavailableValue, inBase64, unavailableUUID} {
		texts[text] = true
		texts[`["`+text+`"]`] = true
	}
	var numbers []string
	for _, b := range []byte(unavailableValue) {
		numbers = append(numbers, strconv.Itoa(int(b)))
	}
	texts["["+strings.Join(numbers, ",")+"]"] = true
	texts[`{"`+unavailableValue+`":"`+unavailableValue+`"}`] = true
	return texts
}

// isUnavailable reports whether a value is Debezium's placeholder, in the form that it has for the value's type.
func isUnavailable(values *column.Vector, row int) bool {
	const longestText = 128
	start, end := values.Offset(row), values.Offset(row+1)
	switch values.Type.Kind {
	case sqltype.String, sqltype.Bytes:
		size := end - start
		return len(unavailableValue) <= size && size <= longestText && unavailableTexts[string(values.Data[start:end])]
	case sqltype.List, sqltype.Map:
		items := values.Children[0]
		return end-start == 1 && isUnavailable(items, start) || spellsUnavailable(items, start, end)
	}
	return false
}

// spellsUnavailable reports whether an array's items are integers, one for each byte of unavailableValue.
func spellsUnavailable(items *column.Vector, start, end int) bool {
	if end-start != len(unavailableValue) || !items.Type.Kind.IsInteger() {
		return false
	}
	for i, b := range []byte(unavailableValue) {
		var number [8]byte
		copy(number[:], items.Data[items.Offset(start+i):items.Offset(start+i+1)])
		if binary.LittleEndian.Uint64(number[:]) != uint64(b) {
			return false
		}
	}
	return true
}
