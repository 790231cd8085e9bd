package parsed

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func TestNamesThatMayMeanATable(t *testing.T) {
	for _, c := range []struct{ sql, inKafka, unqualified string }{
		{"SELECT 1", "", ""},
		{"FROM t", "", "t"},
		{"SELECT * FROM KAFKA . /* here */ `web-logs` JOIN u USING (id), v", "web-logs", "u v"},
		{"INSERT INTO tailgate.kafka.t SELECT kafka.* FROM `kafka`.u kafka", "t u", ""},
		{"SELECT 'kafka.t' FROM other.t, range(3), (TABLE u) -- kafka.v", "", "u"},
		{"DESCRIBE t", "", "t"},
	} {
		names := NamesIn(sqltext.Hive.Scan(c.sql).All())
		if got := names.QualifiedBy("kafka"); !slices.Equal(got, strings.Fields(c.inKafka)) {
			t.Errorf("%s: the names in kafka are %q, want %q", c.sql, got, c.inKafka)
		}
		if got, want := names.HasQualifier("kafka"), c.inKafka != ""; got != want {
			t.Errorf("%s: HasQualifier is %t, want %t", c.sql, got, want)
		}
		if got := names.Unqualified(); !slices.Equal(got, strings.Fields(c.unqualified)) {
			t.Errorf("%s: the unqualified names are %q, want %q", c.sql, got, c.unqualified)
		}
	}
}
