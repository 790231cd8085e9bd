// Package bench holds the benchmarks of the built binary, which CI does not run.
//
// Those in latency_test.go and memory_test.go (`make bench-memory`) need only Go and a C compiler. Those in the peers
// files (`make bench`) have the build tag interop, and run Tailgate in turns with real Spark, Flink and Kafka clients.
// Start reading those at peers_test.go.
package bench
