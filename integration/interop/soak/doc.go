// Package soak does its worst to one server, while other tenants' streams and writes are checked row by row.
// Run it with `make interop RUN=TestInteropSoak`. SOAK_TIME=10m makes it longer, and SOAK_SEED changes its order.
package soak
