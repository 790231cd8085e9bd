// Package kafka tests the embedded engine on real Kafka brokers and a real schema registry, read through the stock
// Hive JDBC driver and beeline. It needs Java 17; run it with `make interop RUN='TestInterop(Kafka)?$$'`.
//
// TestInterop (basics_test.go, the place to start) has one plain broker. TestInteropKafka (cluster_test.go) has two
// secured ones, which it also stops and kills.
//
// once_test.go kills a server under materialized views. For a longer run of it:
//
//	ONCE_KILLS=60 ONCE_SEED=2 make interop RUN='TestInterop$$/ViewsCount' INTEROP_PACKAGES=./integration/interop/kafka
package kafka
