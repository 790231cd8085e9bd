package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Growth returns about how many bytes Substitute would add to the text. It takes no memory for them.
func Growth(text string, lookUp LookUp) (bytes int) {
	for bytes < maxGrowth {
		place := reference.FindStringIndex(text)
		if place == nil {
			return bytes
		}
		name := strings.Trim(text[place[0]:place[1]], "${}")
		value, _ := lookUp(sqltext.BareKey(name))
		bytes += len(value)
		text = text[place[1]:]
	}
	return maxGrowth
}
