// Package security tests logins, TLS, share levels and the audit log with real clients, a real OpenLDAP server and a
// Kafka broker. It needs Java 17 and Python; run it with `make interop RUN=TestInteropSecurity`.
//
// Start reading at security_test.go, which lists the scenarios.
package security
