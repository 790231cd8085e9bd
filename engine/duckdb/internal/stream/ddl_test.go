package stream

import (
	"errors"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
)

func FuzzDDL(f *testing.F) {
	f.Add("(id BIGINT NOT NULL COMMENT 'c', m MAP<STRING, ARRAY<ROW<`a b` DECIMAL(10,2)>>>, ts TIMESTAMP(3) WITH LOCAL TIME ZONE METADATA FROM 'timestamp' VIRTUAL, " +
		"WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH ('connector'='kafka', 'topic'='t', 'properties.bootstrap.servers'='broker:1', 'format'='json', " +
		"'scan.startup.mode'='specific-offsets', 'scan.startup.specific-offsets'='partition:0,offset:42')")
	clusters := Clusters{"kafka": {Name: "kafka", Brokers: []string{"broker:1"}}}
	f.Fuzz(func(t *testing.T, ddl string) {
		err := clusters.CheckDDL(ddl)
		if failure, ok := errors.AsType[*engine.Error](err); err != nil && (!ok || failure.Class == engine.Internal) {
			t.Fatalf("want an error that blames the statement, got %v", err)
		}
	})
}
