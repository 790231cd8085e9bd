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
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// The share levels. Each but the first is also the name of a directory in users' data.
const serverLevel, groupLevel, userLevel, connectionLevel = "server", "group", "user", "connection"

// tenants gives each group, user or connection an instance of its own, because DuckDB does not keep the users of one apart.
// Every instance gets the same fixed part of the memory, so that no tenant's work can take another's.
type tenants struct {
	site
	sharing
	// turn is held while an instance is opened or closed, so that no file is open twice.
	turn await.Turn

	mu sync.Mutex
	// open is keyed by directory.
	open map[string]*tenant
}

type tenant struct {
	*embedded
	// These are guarded by tenants.mu.
	sessions  int
	idleSince time.Time
	idleTimer *time.Timer
}

func startTenants(ctx context.Context, s site, c sharing) (_ *tenants, err error) {
	if s.memory == 0 {
		if s.memory, err = defaultMemory(ctx); err != nil {
			return nil, err
		}
	}
	if c.MaxInstances, err = c.instancesIn(s.memory); err != nil {
		return nil, err
	}
	s.memory, s.tempSpace = s.memory/bytesize.Bytes(c.MaxInstances), s.tempSpace/bytesize.Bytes(c.MaxInstances)
	return &tenants{site: s, sharing: c, turn: await.NewTurn(), open: map[string]*tenant{}}, nil
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9_-]+`)

// directoryOf is part of the data format. The hash keeps apart the names that a file system would not.
func (t *tenants) directoryOf(info engine.SessionInfo) string {
	level, name := t.ShareLevel, info.User
	switch level {
	case connectionLevel:
		name = rand.Text()
	case groupLevel:
		candidates := info.Groups
		if t.ShareGroups != nil {
			candidates = t.ShareGroups
		}
		if i := slices.IndexFunc(candidates, func(group string) bool { return slices.Contains(info.Groups, group) }); i >= 0 {
			name = candidates[i]
		} else {
			level = userLevel
		}
	}
	hash := sha256.Sum256([]byte(name))
	return filepath.Join(t.stateDir, level, fmt.Sprintf("%.40s-%x", notInFileNames.ReplaceAllString(strings.ToLower(name), "_"), hash[:16]))
}

func (t *tenants) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	held, err := t.acquire(ctx, t.directoryOf(info))
	if err != nil {
		return nil, err
	}
	s, err := held.open(ctx, info)
	if err != nil {
		t.release(held)
		return nil, err
	}
	s.closed = func() { t.release(held) }
	return s, nil
}

func (t *tenants) acquire(ctx context.Context, directory string) (*tenant, error) {
	if held := t.hold(directory); held != nil {
		return held, nil
	}
	if err := t.turn.Lock(ctx); err != nil {
		return nil, err
	}
	defer t.turn.Unlock()
	if held := t.hold(directory); held != nil {
		return held, nil
	}
	if evicted, hasRoom := t.makeRoom(); !hasRoom {
		return nil, engine.Errorf(engine.Exhausted, "The engine has %d databases in use, which is its max_instances. Try again when one of them has no session left", t.MaxInstances)
	} else if evicted != nil {
		t.shut(evicted)
	}
	own := t.site
	own.stateDir = directory
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	instance, err := start(ctx, own)
	if err != nil {
		t.clear(directory)
		return nil, err
	}
	t.logger.Info("database opened", "directory", directory)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[directory] = &tenant{embedded: instance, sessions: 1}
	return t.open[directory], nil
}

func (t *tenants) hold(directory string) *tenant {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.open[directory]
	if held != nil {
		held.sessions++
	}
	return held
}

// makeRoom takes out the instance that has been idle longest, if there is no room without that.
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
	if evicted != nil {
		t.remove(evicted)
	}
	return evicted, evicted != nil
}

// remove needs t.mu and the turn.
func (t *tenants) remove(leaving *tenant) {
	if delete(t.open, leaving.stateDir); leaving.idleTimer != nil {
		leaving.idleTimer.Stop()
	}
}

func (t *tenants) release(held *tenant) {
	t.mu.Lock()
	held.sessions--
	if held.idleSince = time.Now(); held.idleTimer != nil {
		held.idleTimer.Stop()
	}
	if held.sessions == 0 && t.ShareLevel != connectionLevel {
		held.idleTimer = time.AfterFunc(t.IdleTimeout, func() { t.retire(held) })
	}
	t.mu.Unlock()
	if t.ShareLevel == connectionLevel {
		t.retire(held)
	}
}

// retire does nothing if a session has come meanwhile. Close waits for it through the turn.
func (t *tenants) retire(idle *tenant) {
	_ = t.turn.Lock(context.Background()) // That never ends.
	defer t.turn.Unlock()
	t.mu.Lock()
	isIdle := t.open[idle.stateDir] == idle && idle.sessions == 0
	if isIdle {
		t.remove(idle)
	}
	t.mu.Unlock()
	if isIdle {
		t.shut(idle)
	}
}

func (t *tenants) shut(leaving *tenant) {
	_ = leaving.Close(context.Background()) // It fails only when its context ends.
	t.clear(leaving.stateDir)
	t.logger.Info("database closed", "directory", leaving.stateDir)
}

// clear removes a connection's database, which nobody can come back to.
func (t *tenants) clear(directory string) {
	if t.ShareLevel != connectionLevel {
		return
	}
	if err := os.RemoveAll(directory); err != nil {
		t.logger.Warn("a connection's database could not be removed", "error", err)
	}
}

func (t *tenants) Close(ctx context.Context) error {
	if err := t.turn.Lock(ctx); err != nil {
		return err
	}
	defer t.turn.Unlock()
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.open))
	for _, leaving := range all {
		t.remove(leaving)
	}
	t.mu.Unlock()
	for _, leaving := range all {
		t.shut(leaving)
	}
	return nil
}
