// Package smoke holds the black-box tests that plain `go test ./...` runs. They start the built binary, and use its
// shell, the Go client and gohive against it, with a fake Kafka cluster. They need only Go and a C compiler.
//
// Start reading at serve_test.go.
package smoke
