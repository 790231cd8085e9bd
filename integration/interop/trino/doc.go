// Package trino tests the trino engine on real Trino coordinators. It needs Java 17; run it with
// `make interop RUN=TestInteropTrino`.
//
// Start reading at trino_test.go, which starts what the scenarios share and lists them.
package trino
