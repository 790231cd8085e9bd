package duckdb

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// tenants gives each group, user or connection an instance of its own, because DuckDB does not keep the users of one
// apart. Every instance gets the same fixed part of the memory, so that no tenant's work can take another's.
//
// Lock order: openMu, then mu.
type tenants struct {
	sharing
	// config is each instance's, except that its stateDir holds the directories of all of them.
	config       instanceConfig
	openInstance opener
	// openMu is held while an instance is opened or closed, so that no file is open twice.
	openMu await.Mutex

	mu sync.Mutex
	// open is keyed by directory.
	open map[string]*tenant
}

// tenant is an open instance, or the proxy of one in a worker.
type tenant struct {
	engine.Engine
	stateDir string

	// These are guarded by tenants.mu.
	sessions  int
	idleSince time.Time
	idleTimer *time.Timer
}

func (t *tenant) stopIdleTimer() {
	if t.idleTimer != nil {
		t.idleTimer.Stop()
	}
}

// startTenants divides the engine's memory and temporary space among the instances. It opens none yet.
func startTenants(
	ctx context.Context, shared sharing, open opener, config instanceConfig,
) (_ engine.Engine, err error) {
	if config.memory == 0 {
		config.memory, err = runtime.DefaultMemory(ctx)
		if err != nil {
			return nil, err
		}
	}
	shared.MaxInstances, err = shared.instancesIn(config.memory)
	if err != nil {
		return nil, err
	}
	config.memory /= bytesize.Bytes(shared.MaxInstances)
	config.tempSpace /= bytesize.Bytes(shared.MaxInstances)
	return &tenants{
		sharing:      shared,
		config:       config,
		openInstance: open,
		openMu:       await.NewMutex(),
		open:         map[string]*tenant{},
	}, nil
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9_-]+`)

// directoryOf returns where a session's database is. That is part of the data format.
func (t *tenants) directoryOf(info engine.SessionInfo) string {
	level, name := t.ownerOf(info)
	readable := notInFileNames.ReplaceAllString(strings.ToLower(name), "_")
	// The hash keeps apart the names that a file system would not.
	hash := sha256.Sum256([]byte(name))
	return filepath.Join(t.config.stateDir, level, fmt.Sprintf("%.40s-%x", readable, hash[:16]))
}

// ownerOf returns whose database a session gets. A user who is in none of the groups has one of their own.
func (t *tenants) ownerOf(info engine.SessionInfo) (level, name string) {
	switch t.ShareLevel {
	case connectionLevel:
		return connectionLevel, rand.Text()
	case groupLevel:
		candidates := info.Groups
		if t.ShareGroups != nil {
			candidates = t.ShareGroups
		}
		for _, group := range candidates {
			if slices.Contains(info.Groups, group) {
				return groupLevel, group
			}
		}
	}
	return userLevel, info.User
}

func (t *tenants) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	held, err := t.acquire(ctx, t.directoryOf(info))
	if err != nil {
		return nil, err
	}
	opened, err := held.Open(ctx, info)
	if err != nil {
		t.release(held)
		return nil, err
	}
	return tenantSession{catalogSession: opened.(catalogSession), release: func() { t.release(held) }}, nil
}

// acquire counts one more session of the instance in directory, and opens that instance if it must.
func (t *tenants) acquire(ctx context.Context, directory string) (*tenant, error) {
	if held, ok := t.acquireIfOpen(directory); ok {
		return held, nil
	}
	if err := t.openMu.Lock(ctx); err != nil {
		return nil, err
	}
	defer t.openMu.Unlock()
	if held, ok := t.acquireIfOpen(directory); ok {
		return held, nil
	}
	evicted, hasRoom := t.makeRoom()
	if !hasRoom {
		return nil, engine.Errorf(engine.Exhausted, "The engine has %d databases in use, which is its max_instances. "+
			"Try again when one of them has no session left", t.MaxInstances)
	}
	if evicted != nil {
		t.closeInstance(evicted)
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	config := t.config
	config.stateDir = directory
	opened, err := t.openInstance(ctx, config)
	if err != nil {
		t.deleteIfTransient(directory)
		return nil, err
	}
	t.config.logger.Info("database opened", "directory", directory)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[directory] = &tenant{Engine: opened, stateDir: directory, sessions: 1}
	return t.open[directory], nil
}

func (t *tenants) acquireIfOpen(directory string) (*tenant, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held, ok := t.open[directory]
	if ok {
		held.sessions++
	}
	return held, ok
}

// makeRoom takes out the instance that has been idle longest, if there is no room without that. The caller closes it.
func (t *tenants) makeRoom() (evicted *tenant, hasRoom bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.open) < t.MaxInstances {
		return nil, true
	}
	for _, other := range t.open {
		if other.sessions == 0 && (evicted == nil || other.idleSince.Before(evicted.idleSince)) {
			evicted = other
		}
	}
	if evicted == nil {
		return nil, false
	}
	t.remove(evicted)
	return evicted, true
}

// remove takes an instance out of t.open, so that it gets no more sessions. The caller holds both locks.
func (t *tenants) remove(leaving *tenant) {
	delete(t.open, leaving.stateDir)
	leaving.stopIdleTimer()
}

// release counts one session less. An instance with none is closed after the idle timeout, or a connection's at once.
func (t *tenants) release(held *tenant) {
	t.mu.Lock()
	held.sessions--
	held.idleSince = time.Now()
	held.stopIdleTimer()
	if held.sessions == 0 && t.ShareLevel != connectionLevel {
		held.idleTimer = time.AfterFunc(t.IdleTimeout, func() { t.closeIfIdle(held) })
	}
	t.mu.Unlock()
	if t.ShareLevel == connectionLevel {
		t.closeIfIdle(held)
	}
}

// closeIfIdle closes an instance, unless a session has come meanwhile. Close waits for it through openMu.
func (t *tenants) closeIfIdle(idle *tenant) {
	_ = t.openMu.Lock(context.Background()) // Lock fails only if its context ends, and Background never does.
	defer t.openMu.Unlock()
	t.mu.Lock()
	isIdle := t.open[idle.stateDir] == idle && idle.sessions == 0
	if isIdle {
		t.remove(idle)
	}
	t.mu.Unlock()
	if isIdle {
		t.closeInstance(idle)
	}
}

// closeInstance closes an instance that has been removed. The caller holds openMu.
func (t *tenants) closeInstance(leaving *tenant) {
	if err := leaving.Close(context.Background()); err != nil {
		t.config.logger.Warn("a database did not close cleanly", "directory", leaving.stateDir, "error", err)
	}
	t.deleteIfTransient(leaving.stateDir)
	t.config.logger.Info("database closed", "directory", leaving.stateDir)
}

// deleteIfTransient deletes a database if it is a connection's, which nobody can come back to.
func (t *tenants) deleteIfTransient(directory string) {
	if t.ShareLevel != connectionLevel {
		return
	}
	if err := os.RemoveAll(directory); err != nil {
		t.config.logger.Warn("a connection's database could not be removed", "error", err)
	}
}

func (t *tenants) Close(ctx context.Context) error {
	if err := t.openMu.Lock(ctx); err != nil {
		return err
	}
	defer t.openMu.Unlock()
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.open))
	for _, leaving := range all {
		t.remove(leaving)
	}
	t.mu.Unlock()
	for _, leaving := range all {
		t.closeInstance(leaving)
	}
	return nil
}
