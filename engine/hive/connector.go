package hive

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// A client that asks Kyuubi to collect a result bit by bit gets the same from Spark Thrift Server.
	kyuubiIncremental = "kyuubi.operation.incremental.collect"
	sparkIncremental  = "spark.sql.thriftServer.incrementalCollect"
	// resultFormat is never passed on. Kyuubi would answer in Arrow, which is not read here,
	// and its driver takes either format.
	resultFormat = "kyuubi.operation.result.format"
)

// connector is the pool.Connector of one user's session. It keeps what is needed to open that on another server.
type connector struct {
	*driver
	info      engine.SessionInfo
	replayLog pool.ReplayLog
}

// NewConnector starts the replay log with the session's database.
func (d *driver) NewConnector(info engine.SessionInfo) (pool.Connector, error) {
	info.Settings = withoutProxyUser(info.Settings)
	c := &connector{driver: d, info: info}
	if info.Database != "" && info.Database != "default" {
		path := strings.Split(info.Database, ".")
		c.replayLog.Record(useSubject(info.Database), "USE "+sqltext.Hive.QuoteName(path...))
	}
	return c, nil
}

// Connect opens the session in the database that the client has named.
func (c *connector) Connect(ctx context.Context, backend string) (pool.BackendSession, error) {
	s, err := c.open(ctx, backend, c.info.Database)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Reconnect opens the session again and replays its statements.
// It leaves the database to the replay log, so that a server without that database can still be used.
func (c *connector) Reconnect(ctx context.Context, backend string) (pool.BackendSession, pool.LostState, error) {
	s, err := c.open(ctx, backend, "")
	if err != nil {
		return nil, pool.LostState{}, err
	}
	// Kyuubi starts its engine only at the first call. If that fails during the replay,
	// every statement would be refused and forgotten.
	if err := s.fetchServerName(ctx); err != nil {
		s.Abandon()
		return nil, pool.LostState{}, err
	}
	lost, err := c.replayLog.Replay(ctx, "Lost with it", func(sql string) error {
		result, err := s.run(ctx, pool.InternalRequest(sql, nil))
		if err != nil {
			return err
		}
		return result.Close(ctx)
	})
	if err != nil {
		s.Abandon()
		return nil, pool.LostState{}, err
	}
	return s, lost, nil
}

// HasOrphanedJobs reports none, since a server ends a session's work when its connection drops.
func (*connector) HasOrphanedJobs() bool { return false }

// open connects to a server and opens a session there. database may be empty.
func (c *connector) open(ctx context.Context, backend, database string) (*session, error) {
	s, err := c.dial(ctx, backend)
	if err != nil {
		return nil, err
	}
	settings := c.openSettings()
	if database != "" {
		settings["use:database"] = database
	}
	if c.impersonates() {
		// A client that gives no name must not become the engine's account.
		settings[proxyUser] = cmp.Or(c.info.User, "anonymous")
	}
	opened, err := call(ctx, s, (*client).OpenSession, openSessionRequest(s.endpoint, settings))
	if err == nil && !isUsable(opened) {
		err = engine.Errorf(engine.Unsupported, "%s opened no session of protocol V6 or later", backend)
	}
	if err != nil {
		s.disconnect()
		return nil, c.explainOpenError(s.endpoint, err)
	}
	s.handle = opened.SessionHandle
	return s, nil
}

// isUsable reports whether a server has opened a session whose rows come in columns, as they do from V6 on.
func isUsable(opened *tcli.TOpenSessionResp) bool {
	return opened.SessionHandle != nil &&
		opened.ServerProtocolVersion >= tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6
}

// openSettings returns the configured properties and, over those, the client's settings, as OpenSession takes them.
// It puts back the prefixes by which a server tells settings from variables.
func (c *connector) openSettings() map[string]string {
	all := map[string]string{}
	maps.Copy(all, c.Properties)
	maps.Copy(all, c.info.Settings)
	delete(all, resultFormat)
	if incremental, isSet := all[kyuubiIncremental]; isSet && all[sparkIncremental] == "" {
		all[sparkIncremental] = incremental
	}

	prefixed := map[string]string{}
	for key, value := range all {
		switch {
		case key == proxyUser || strings.HasPrefix(key, "kyuubi.client."):
			prefixed[key] = value
		case slices.Contains(c.info.Variables, key):
			prefixed["set:hivevar:"+key] = value
		default:
			prefixed["set:hiveconf:"+key] = value
		}
	}
	if c.info.Catalog != "" {
		prefixed["use:catalog"] = c.info.Catalog
	}
	return prefixed
}
