// Package clients plays one scenario with every real client, over each of its transports: five JDBC drivers, beeline,
// PyHive, SQLAlchemy, impyla, gohive and hive-driver. It needs Java 17, Python and Node, and starts a Kafka broker; run
// it with `make interop RUN=TestInteropClients`.
//
// Start reading at clients_test.go. A client's program in testdata prints a line "@step: outcome" for each step, and
// scenario_test.go has what these must be. It stops at the fetch timeout until a record has been produced, and after
// its cancel until its input is closed.
package clients
