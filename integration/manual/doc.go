// Package manual tests the README and the pages under docs. It runs their examples against the built binary, checks
// their configurations, and follows their links.
//
// Start reading at examples_test.go. CONTRIBUTING.md tells writers what the tests do with each kind of code block.
package manual
