package duckdb

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
)

// catalogSession is all that a session of this engine can do, in a worker or not.
type catalogSession interface {
	engine.Session
	engine.Catalog
	engine.FunctionCatalog
	engine.KeyCatalog
}

// tenantSession is a session that keeps its tenant's instance open.
type tenantSession struct {
	catalogSession
	release func()
}

func (s tenantSession) Close(ctx context.Context) error {
	defer s.release()
	return s.catalogSession.Close(ctx)
}
