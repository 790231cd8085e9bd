// Package spark tests the hive engine on real Spark Thrift Servers, and compares the embedded engine's values with
// Spark's. One scenario restarts replicas that ZooKeeper lists. It needs Java 17; run it with
// `make interop RUN=TestInteropSpark`.
//
// Start reading at spark_test.go, which starts what the scenarios share and lists them.
package spark
