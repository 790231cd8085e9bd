package stream

import (
	"errors"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func FuzzDDL(f *testing.F) {
	f.Add("(id BIGINT NOT NULL COMMENT 'c', m MAP<STRING, ARRAY<ROW<`a b` DECIMAL(10,2)>>>, " +
		"ts TIMESTAMP(3) WITH LOCAL TIME ZONE METADATA FROM 'timestamp' VIRTUAL, " +
		"WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) " +
		"WITH ('connector'='kafka', 'topic'='t', 'properties.bootstrap.servers'='broker:1', 'format'='json', " +
		"'scan.startup.mode'='specific-offsets', 'scan.startup.specific-offsets'='partition:0,offset:42')")
	f.Add("(id INT, twice AS id * 2 COMMENT 'c', CONSTRAINT k PRIMARY KEY (id) NOT ENFORCED) " +
		"WITH ('connector'='upsert-kafka', 'topic'='t', 'properties.bootstrap.servers'='broker:1', " +
		"'key.format'='raw', 'value.format'='csv', 'value.csv.field-delimiter'=';')")
	f.Add("(id INT, s STRING, a ARRAY<DOUBLE>) WITH ('connector'='datagen', 'fields.id.kind'='sequence', " +
		"'fields.id.start'='1', 'fields.id.end'='9', 'fields.s.length'='3')")
	f.Fuzz(func(t *testing.T, ddl string) {
		// Resolve makes the checks of a declaration, and never dials what the fuzzer has made up.
		_, err := Clusters{}.Resolve(Definition{DDL: ddl}.Encode())
		if failure, ok := errors.AsType[*engine.Error](err); err != nil && (!ok || failure.Class == engine.Internal) {
			t.Fatalf("want an error that blames the statement, got %v", err)
		}
	})
}

func TestDeclarationIsStoredAsItWasWritten(t *testing.T) {
	const ddl = "( `id`\tint COMMENT 'it\\'s', -- a note\n  twice as id*2 )\r\n" +
		"/* and */ with ('connector' = \"datagen\")"
	definition, err := Clusters{}.Declare(t.Context(), ddl, nil)
	testkit.Must(t, err)
	testkit.Equal(t, definition, Definition{DDL: ddl})
}
