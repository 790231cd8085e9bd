// Package zookeeper tests that replicas register in a real ZooKeeper, and that JDBC drivers and gohive find them there.
// It needs Java 17; run it with `make interop RUN=TestInteropReplicas`. The rolling restart is in the package spark.
package zookeeper
