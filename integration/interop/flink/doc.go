// Package flink tests the flink engine on a real Flink cluster with SQL Gateways and a Kafka broker. It needs Java 17;
// run it with `make interop RUN=TestInteropFlink`.
//
// Start reading at flink_test.go, which starts what the scenarios share and lists them.
package flink
