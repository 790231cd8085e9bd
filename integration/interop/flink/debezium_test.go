//go:build interop

package flink

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// debeziumOnBothEngines follows one table of Debezium's events, with a filter and metadata, on each engine.
func debeziumOnBothEngines(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "stock", 1)
	s.kafka.Produce(t, "stock",
		`{"before":null,"after":{"id":1,"n":5},"source":{"table":"a"},"op":"r"}`,
		`{"before":null,"after":{"id":2,"n":7},"source":{"table":"b"},"op":"c"}`,
		`{"before":{"id":1,"n":5},"after":{"id":1,"n":6},"source":{"table":"c"},"op":"u"}`,
		`{"before":{"id":1,"n":6},"after":{"id":1,"n":0},"source":{"table":"d"},"op":"u"}`,
		`{"before":{"id":2,"n":7},"after":null,"source":{"table":"e"},"op":"d"}`)
	ddl := s.kafka.Table("stock", "id INT, n INT, origin STRING METADATA FROM 'value.source.table' VIRTUAL",
		"'connector'='kafka', 'topic'='stock', 'format'='debezium-json', 'scan.startup.mode'='earliest-offset'")
	j := s.client.Connect(t, s.URL)
	for _, name := range []string{"flink", "local"} {
		j.Run("SET tailgate.engine="+name, ddl)
		j.Query("SELECT * FROM stock WHERE n > 0")
		testkit.Equal(t, j.Next(6), "+I|1|5|a\n+I|2|7|b\n-U|1|5|c\n+U|1|6|c\n-U|1|6|d\n-D|2|7|e")
		j.Do("close")
	}
}
