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
//
// The packages below this one serve the tests against real software: jvm starts Java programs, servers starts Kafka,
// Spark, Flink, Trino and ZooKeeper, jdbc drives the JDBC drivers and beeline, and remote and values hold the checks
// that several engines must pass.
package harness
