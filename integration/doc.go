// Package integration holds black-box tests of the built binary.
// Those with the build tag interop use real clients and servers; run them with `make interop`.
package integration
