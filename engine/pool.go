package engine

import "context"

// Pool is an optional interface of an Engine that spreads its sessions over servers.
type Pool interface {
	// Backends asks each server whether it answers, for as long as ctx lasts.
	Backends(ctx context.Context) []Backend
	// SetMode changes the mode of a server.
	// It returns an error of the class NotFound for an address that the pool does not have.
	SetMode(address string, mode BackendMode) error
	// Adopt takes over the configuration of an engine that the same Factory has just started, and that is closed
	// afterwards. Open sessions go on. Since two engines exist for that moment, the Starter of a Pool must not claim
	// anything that a second one could not have.
	Adopt(next Engine)
}

// Backend is one server of a pool.
type Backend struct {
	Address string
	Mode    BackendMode
	// Problem is why the server does not answer, or nil if it does.
	Problem error
	// Sessions counts the open sessions on the server.
	Sessions int
}

// BackendMode is what an admin has decided for a backend.
type BackendMode string

// The modes. Only an active backend gets new sessions.
const (
	Active BackendMode = "active"
	// Draining keeps its sessions until they close.
	Draining BackendMode = "draining"
	// Masked loses each session at its next statement.
	Masked BackendMode = "masked"
)
