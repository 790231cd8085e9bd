package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
)

// Reload calls load, and takes over the logins, access rules, limits, defaults and pools of what it gives.
// After an error nothing has changed. Keys that need a restart keep their values, and the log names them.
func (s *Server) Reload(ctx context.Context, load func() (*config.Config, error)) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	c, err := load()
	if err == nil {
		err = s.reload(ctx, c)
	}
	event := audit.Event{Kind: audit.Control, Call: "reload", Outcome: audit.OK}
	if err != nil {
		event.Outcome, event.Reason = audit.Failed, err.Error()
		s.logger.Error("the configuration was not reloaded, and the old one stays", "error", err)
	} else {
		s.logger.Info("configuration reloaded")
	}
	s.metrics.Reloaded(err == nil)
	s.audit.Record(event)
	return err
}

func (s *Server) reload(ctx context.Context, wanted *config.Config) error {
	options, old := s.options, s.current.Load()
	// The next start must not fail on what is passed over now.
	options.Config = wanted
	if err := Check(options); err != nil {
		return err
	}
	var kept []string
	options.Config, kept = s.keepFixedKeys(*wanted, old.config)
	next, starters, err := configure(options)
	switch {
	case err != nil:
		return fmt.Errorf("it does not hold without the changes to %v, which need a restart: %w", kept, err)
	case next.gate.IsOn() != old.gate.IsOn():
		return errors.New("auth: turning logins on or off needs a restart, since open connections have been let in under the other rule")
	}
	pools := map[engine.Pool]engine.Engine{}
	defer func() {
		for _, started := range pools {
			_ = started.Close(ctx) // It has no sessions.
		}
	}()
	for name, running := range s.engines {
		if pool, isPool := running.(engine.Pool); isPool {
			started, err := starters[name](ctx)
			if err != nil {
				return fmt.Errorf("engine %s: %w", name, err)
			}
			pools[pool] = started
		}
	}

	for pool, started := range pools {
		pool.Adopt(started)
	}
	next.gate.Succeed(old.gate)
	s.current.Store(next)
	s.sessions.Reconfigure(s.sessionOptions(next))
	s.health.Invalidate()
	if kept != nil {
		s.logger.Warn("some changes need a restart", "keys", kept)
	}
	return nil
}

// keepFixedKeys returns c with the old values of the keys that only a start can change, and the names of those that differ.
func (s *Server) keepFixedKeys(c config.Config, old *config.Config) (_ *config.Config, kept []string) {
	keep := func(key string, wanted, running any) {
		if target, value := reflect.ValueOf(wanted).Elem(), reflect.ValueOf(running); !reflect.DeepEqual(target.Interface(), running) {
			target.Set(value)
			kept = append(kept, key)
		}
	}
	keep("listen", &c.Listen, old.Listen)
	keep("admin.listen", &c.Admin.Listen, old.Admin.Listen)
	keep("data_dir", &c.DataDir, old.DataDir)
	keep("log", &c.Log, old.Log)
	keep("tls", &c.TLS, old.TLS)
	keep("audit", &c.Audit, old.Audit)
	keep("zookeeper", &c.ZooKeeper, old.ZooKeeper)
	keep("fetch.memory", &c.Fetch.Memory, old.Fetch.Memory)
	keep("fetch.disk", &c.Fetch.Disk, old.Fetch.Disk)
	keep("fetch.idle_flush", &c.Fetch.IdleFlush, old.Fetch.IdleFlush)

	wanted := c.Engines
	c.Engines = maps.Clone(old.Engines)
	for name := range maps.Keys(wanted) {
		if _, runs := old.Engines[name]; !runs {
			kept = append(kept, "engines."+name)
		}
	}
	for name, running := range old.Engines {
		if _, isPool := s.engines[name].(engine.Pool); isPool && wanted[name].Type == running.Type {
			c.Engines[name] = wanted[name]
		} else if !sameEngine(wanted[name], running) {
			kept = append(kept, "engines."+name)
		}
	}
	slices.Sort(kept)
	return &c, kept
}

func sameEngine(a, b config.Engine) bool {
	first, second := map[string]any{}, map[string]any{}
	return a.Type == b.Type && a.Decode("", &first) == nil && b.Decode("", &second) == nil && reflect.DeepEqual(first, second)
}
