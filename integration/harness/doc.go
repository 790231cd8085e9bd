// Package harness runs the built tailgate binary for black-box tests. It needs only Go and a C compiler.
//
// Start reading at [Serve], which starts a server that is killed when its test ends:
//
//	server := harness.ServeYAML(t, "fetch: {max_rows: 2}")
//	csv := server.SQL("SELECT 42 AS answer")     // through `tailgate sql`
//	operation := server.Connect().Run("FROM t") // through the Go client
//	code, output := harness.Run(t, "config", "check", file)
//
// No TestMain is needed: the binary is built at its first use, once for all packages. In tests that are built with
// -race the binary is too, and a race that it reports fails the test that started it.
package harness
