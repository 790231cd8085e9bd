// Package session runs clients' sessions and statements on engines. It knows no protocol, and no engine by name.
//
// It owns what is the same for all of them: handles, the states of an operation, settings, timeouts,
// admission and expiry. A front end, such as the gateway's HiveServer2 calls or its REST API, only translates:
//
//   - A [Manager] holds the engines and all the sessions.
//   - A [Client] stands for one connection. It opens sessions, and finds them again by their handles.
//   - A [Session] has one user's settings, and a session on each engine that it has used.
//   - An [Operation] is one statement. Its rows are fetched by the contract of package fetch.
//
// The example shows the whole path. In the source, start at execute.go, and go on to run.go.
//
// # Lifetimes
//
// Contexts nest: a session's holds its operations'. The context of a call bounds only that call's wait.
// Cancelling a context starts the teardown, and the owner one level up waits for it.
//
// The lock order is Session.mu, Operation.mu, Manager.mu, and then those of admission and fetch.
// None is held across a call into an engine.
package session
