package duckdb

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// leastIdleRecheck is the shortest time between two looks at an instance that only its views keep open.
	leastIdleRecheck = time.Second
	// A database with views that does not open is tried again, after a delay that doubles between these.
	shortestResumeDelay = time.Second
	longestResumeDelay  = time.Minute
)

// isIdle reports whether nothing needs an instance open. The caller holds mu.
// Only a session can make a view run, so an idle instance stays idle until it is acquired.
func (t *tenants) isIdle(held *tenant) bool {
	return held.sessions == 0 && !t.views.IsActive(t.nameOf(held.stateDir))
}

// startResuming opens, in the background, the databases that had running views when the server last stopped.
func (t *tenants) startResuming() {
	ctx, stop := context.WithCancel(context.Background())
	t.stopResuming = stop
	waiting := t.views.ActiveDatabases()
	t.resuming.Go(func() {
		for delay := shortestResumeDelay; ; delay = min(2*delay, longestResumeDelay) {
			waiting = slices.DeleteFunc(waiting, func(name string) bool { return t.resume(ctx, name) })
			if len(waiting) == 0 || await.Sleep(ctx, delay) != nil {
				return
			}
		}
	})
}

// resume opens a database for its views, which then keep it open. It reports whether that is done.
func (t *tenants) resume(ctx context.Context, name string) bool {
	if !t.views.IsActive(name) {
		return true
	}
	directory := filepath.Join(t.config.stateDir, name)
	held, err := t.acquire(ctx, directory)
	if err != nil {
		if ctx.Err() == nil {
			t.config.logger.Error("a database with materialized views did not open", "directory", directory, "error", err)
		}
		return false
	}
	t.release(held)
	return true
}
