package duckdb

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/internal/worker"
)

// CheckHealth fails while a tenant's database cannot be opened again. It passes while a worker is only being replaced,
// or any tenant could take the server away from the others' load balancer.
func (t *tenants) CheckHealth(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, held := range t.open {
		proxy, isInWorker := held.Engine.(*worker.Engine)
		if !isInWorker {
			continue
		}
		if err := proxy.StartError(); err != nil {
			return err
		}
	}
	return nil
}
