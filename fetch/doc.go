// Package fetch holds a result between the engine that makes it and the client that reads it, in bounded memory.
//
// It keeps the fetch contract: rows at once when there are any, a wait when there are none, and an empty page only at
// the end. A Go client of the gateway needs only [ErrTimeout]. The rest is for a program that serves results:
//
//   - One [Budget] bounds the memory and disk of all results together.
//   - Each result has a [Buffer]. One goroutine runs [Buffer.Fill], clients call [Buffer.Fetch],
//     and [Buffer.Abort] frees it.
//   - A [Log] keeps the newest lines of an operation's log, on the same budget.
//
// Start reading at buffer.go, then fill.go for the engine's side and fetch.go for the client's.
// flusher.go decides which rows leave memory, and spill.go moves them.
package fetch
