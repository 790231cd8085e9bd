// Package integration is the root of the black-box tests, which start the built binary and use it as its users do.
//
//   - harness starts the binary, and the real servers and clients. Start reading there.
//   - smoke has the tests that plain `go test ./...` runs.
//   - interop has a package for each family of real servers or clients. `make interop` runs them.
//   - manual runs the examples in the manual, and layout checks which package may import which.
//   - promises compares this commit with the last release. `make promises` runs it.
//   - bench has the benchmarks.
//   - tools pins the versions of the real servers, clients and linters.
package integration
