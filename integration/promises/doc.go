// Package promises checks that this tree keeps what each release has promised. Run it with `make promises`.
//
// The first promise is that what people have written against a release keeps working: Go programs (api_test.go), and
// scripts, configurations, URLs and dashboards (the tests of the CLI, the configuration, the variables and the server).
// The second is that a data directory which a release wrote still opens, with the same rows (data_test.go).
//
// No list of names is kept here. A test takes likely names from the release's source, asks the release's binary which
// of them it knows, and asks the current binary the same. So a new release needs only its commit in promises.mk.
// Start reading at release_test.go.
package promises
