// Package spark tests the hive engine on real Spark Thrift Servers, and compares the embedded engine's values with
// Spark's. One scenario restarts replicas that ZooKeeper lists. It needs Java 17; run it with
// `make interop RUN=TestInteropSpark`.
//
// Start reading at spark_test.go, which starts what the scenarios share and lists them.
//
// The scenario Dialect checks tailgate.dialect=spark (dialect_test.go). While you work on a function, keep a Spark
// Thrift Server running in UTC, and try only that function. Spark is asked nothing twice:
//
//	go test -tags interop -v -run TestDialectOnRunningSpark ./integration/interop/spark -args \
//		-spark 127.0.0.1:10000 -answers /tmp/answers.jsonl -functions 'lpad|rpad' -refusals /tmp/refusals.txt
package spark
