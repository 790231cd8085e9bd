package engine

// ReadOnlyEnforcer is an optional interface of an Engine that can tell a write from a read better than the gateway,
// which has only the statement's text to go by.
//
// The gateway checks the statements of a user who may only read, unless EnforcesReadOnly returns true. Then it passes
// them on unchecked, with Request.ReadOnly set. The engine must refuse each one that would change anything outside its
// session, with the class Denied and the SQLSTATE 25006. A wrapper may say true only if it passes that field on.
type ReadOnlyEnforcer interface {
	// EnforcesReadOnly is called for each such statement, and must not block.
	EnforcesReadOnly() bool
}
