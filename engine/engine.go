// Package engine is the interface between the gateway and the systems that run SQL.
//
// An engine is synchronous, hands over Arrow record batches, and is cancelled through its contexts.
// Handles, states, paging, timeouts and buffering belong to the gateway.
// Package enginetest checks an implementation against the rules written here.
//
// Start at [Engine], which opens a [Session], which gives a [Result]. A [Factory] makes an engine from its
// configuration. All other interfaces are optional.
package engine

import (
	"context"
	"log/slog"
)

// Engine opens sessions on one backend. Its methods may be called concurrently.
type Engine interface {
	// Open starts a session. ctx covers the call, not the session.
	Open(ctx context.Context, info SessionInfo) (Session, error)
	// Close is called once, after every session has been closed.
	Close(ctx context.Context) error
}

// SessionInfo says who opens a session, and how.
type SessionInfo struct {
	// ID names the session in the gateway's logs. It is no secret.
	ID   string
	User string
	// Groups are the user's, sorted.
	Groups []string
	// Admin means that the user is trusted with the server's own files.
	Admin bool
	// MayUseTopic reports whether the user may read or write a Kafka topic. It is nil unless the user is kept from
	// some topics. The cluster may be empty where it is not known.
	// For a user who may only read, the gateway has already refused whatever might write; but see ReadOnlyEnforcer.
	MayUseTopic func(cluster, topic string, write bool) bool
	// Catalog and Database are where the client wants to start. Either may be empty.
	// JDBC sends "default" when its URL names no database. An engine that a session switches to gets neither.
	Catalog, Database string
	// Settings holds what the client sent, without the prefixes of the protocol and
	// without the gateway's own settings. Clients send keys unasked: ignore unknown ones.
	Settings map[string]string
	// Variables are the keys of Settings that the client sent as Hive variables.
	Variables []string
}

// Session runs one client's statements. Execute may be called concurrently,
// and while earlier results are still open.
type Session interface {
	// Execute returns once the result's schema is known, or, for a statement without rows,
	// once it has taken effect. A finite query may also wait for its first rows, while clients see its progress.
	// ctx stays alive until the result has been closed, unless the statement is cancelled first.
	Execute(ctx context.Context, request Request) (Result, error)
	// Close is called once, after every result has been closed.
	Close(ctx context.Context) error
}

// Request is one statement.
type Request struct {
	// SQL is the text as the client sent it. Hive clients write a quote in a string as \'.
	SQL string
	// Dialect is empty when the user has not said how SQL is quoted.
	Dialect Dialect
	// SparkAnswers means that the user has set tailgate.dialect=spark, and wants Spark's answer or an error.
	// Dialect is HiveDialect then. An engine that does not translate Spark's SQL ignores it.
	SparkAnswers bool
	// StreamMode says whether a query follows its topics. Empty means AutoMode.
	StreamMode StreamMode
	// ReadOnly means that the user may only read. Only a ReadOnlyEnforcer has to act on it.
	ReadOnly bool
	// Settings apply to this statement only.
	Settings map[string]string
	// Log adds a line to the log that the client sees. It is never nil and never blocks.
	// Any goroutine may call it until the result has been closed.
	Log func(line string)
	// Progress replaces the progress that the client sees. Like Log, it is never nil and never blocks,
	// and any goroutine may call it until the result has been closed.
	Progress func(progress Progress)
	// Meter returns a new meter for a stream that the statement reads, given the stream's name.
	// It is nil where nobody keeps metrics, and may otherwise be called as Log may.
	Meter func(stream string) *Meter
}

// Dialect names the lexical rules of a statement. It says nothing of its grammar or its functions.
type Dialect string

// The lexical rules that the setting tailgate.dialect can choose.
const (
	// HiveDialect has backslash escapes, and double quotes around strings.
	HiveDialect Dialect = "hive"
	// NativeDialect has the rules of the engine.
	NativeDialect Dialect = "native"
)

// StreamMode says whether a statement follows a topic, or reads it as it stands when the statement starts.
type StreamMode string

// The values of the setting tailgate.stream.mode.
const (
	// AutoMode follows a topic where the statement allows that, and otherwise reads it as it stands.
	AutoMode StreamMode = "auto"
	// SnapshotMode reads every topic as it stands.
	SnapshotMode StreamMode = "snapshot"
	// FollowMode follows every topic, and refuses a statement that cannot.
	FollowMode StreamMode = "follow"
)

// Progress says how far a running statement has come.
type Progress struct {
	// Fraction runs from 0 to 1.
	Fraction float64
	// Headers and Rows are a table of stages. beeline draws it only with nine columns.
	Headers []string
	Rows    [][]string
	Summary string
}

// HealthChecker is an optional interface of an Engine, which says whether its backend can be used.
// The gateway is not ready while its default engine reports an error.
type HealthChecker interface {
	CheckHealth(ctx context.Context) error
}

// Factory validates one engine's configuration and returns the function that starts it.
// It must have no side effects, because checking a configuration calls it too.
type Factory func(spec Spec) (Starter, error)

// Starter starts a configured engine. ctx covers the call, not the engine.
type Starter func(ctx context.Context) (Engine, error)

// Spec is what the gateway tells a Factory.
type Spec struct {
	// Name is the engine's key under `engines`.
	Name string
	// Decode fills a struct with `yaml` tags from the engine's part of the configuration.
	// Fields that the configuration leaves out keep their values; an unknown key is an error.
	Decode func(into any) error
	// StateDir is for this engine alone, and FilesDir for users' files.
	// Both exist by the time the Starter is called.
	StateDir, FilesDir string
	// Private returns the server's own files and directories, which SQL must not reach. A reload may add to them.
	// A * at the end stands for any rest of a name.
	Private func() []string
	Logger  *slog.Logger
}
