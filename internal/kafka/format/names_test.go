package format

import (
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

func TestNamesMatchInAnyCaseUnlessThatIsAmbiguous(t *testing.T) {
	var columns []Column
	for _, name := range []string{"id", "name", "note"} {
		columns = append(columns, Column{Field: sqltype.NewField(name, sqltype.String)})
	}
	var log strings.Builder
	env := Env{Log: func(line string) { log.WriteString(line) }}
	fields := []string{"ID", "id", "NAME", "Note", "NOTE", "other"}

	testkit.Equal(t, env.matchNames(columns, fields), []int{noColumn, 0, 1, noColumn, noColumn, noColumn})
	testkit.Equal(t, log.String(), ambiguityNote("note"))

	env.CaseSensitive = true
	testkit.Equal(t, env.matchNames(columns, fields[:3]), []int{noColumn, 0, noColumn})
	testkit.Contains(t, log.String(), `"NAME" does not fill the column "name"`)
}
