package hive

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

type client = tcli.TCLIServiceClient

// session is what is kept here of a user's session, to open it again on another server.
type session struct {
	*driver
	info    engine.SessionInfo
	journal pool.Journal
}

func (d *driver) NewBinder(info engine.SessionInfo) (pool.Binder, error) {
	info.Settings = withoutProxyUser(info.Settings)
	s := &session{driver: d, info: info}
	if info.Database != "" && info.Database != "default" {
		s.journal.Record(useSubject(info.Database), "USE "+sqltext.Hive.QuoteName(strings.Split(info.Database, ".")...))
	}
	return s, nil
}

const (
	sparkIncremental = "spark.sql.thriftServer.incrementalCollect"
	// resultFormat is never passed on. Kyuubi would answer in Arrow, which is not read here, and its driver takes either format.
	resultFormat = "kyuubi.operation.result.format"
)

// settings puts back the prefixes by which a server tells settings from variables.
func (s *session) settings() map[string]string {
	all, prefixed := map[string]string{}, map[string]string{}
	maps.Copy(all, s.Properties)
	maps.Copy(all, s.info.Settings)
	if incremental, asked := all["kyuubi.operation.incremental.collect"]; asked && all[sparkIncremental] == "" {
		all[sparkIncremental] = incremental
	}
	for key, value := range all {
		switch {
		case key == resultFormat:
		case key == proxyUser || strings.HasPrefix(key, "kyuubi.client."):
			prefixed[key] = value
		case slices.Contains(s.info.Variables, key):
			prefixed["set:hivevar:"+key] = value
		default:
			prefixed["set:hiveconf:"+key] = value
		}
	}
	if s.info.Catalog != "" {
		prefixed["use:catalog"] = s.info.Catalog
	}
	return prefixed
}

func (s *session) open(ctx context.Context, backend, database string) (*link, error) {
	l, err := s.dial(ctx, backend)
	if err != nil {
		return nil, err
	}
	settings := s.settings()
	if database != "" {
		settings["use:database"] = database
	}
	// A client that gives no name must not become the engine's account.
	if s.impersonates() {
		settings[proxyUser] = cmp.Or(s.info.User, "anonymous")
	}
	opened, err := call(ctx, l, (*client).OpenSession, openRequest(l.endpoint, settings))
	if err == nil && (opened.ServerProtocolVersion < tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6 || opened.SessionHandle == nil) {
		err = engine.Errorf(engine.Unsupported, "%s opened no session of protocol V6 or later", backend)
	}
	if err != nil {
		l.hangUp()
		return nil, s.explainOpen(l.endpoint, err)
	}
	l.handle = opened.SessionHandle
	return l, nil
}

func (s *session) Bind(ctx context.Context, backend string) (pool.Link, error) {
	return s.open(ctx, backend, s.info.Database)
}

// Rebind leaves the database to the journal, so that a server without it can still be used.
func (s *session) Rebind(ctx context.Context, backend string) (pool.Link, pool.Damage, error) {
	l, err := s.open(ctx, backend, "")
	if err != nil {
		return nil, pool.Damage{}, err
	}
	// Kyuubi starts its engine only now. If that fails, every entry of the journal would be refused and forgotten.
	if err := l.getInfo(ctx); err != nil {
		l.Abandon()
		return nil, pool.Damage{}, err
	}
	damage, err := s.journal.Replay(ctx, "Lost with it", func(sql string) error {
		result, err := l.run(ctx, pool.OwnRequest(sql, nil))
		if err != nil {
			return err
		}
		return result.Close(ctx)
	})
	if err != nil {
		l.Abandon()
	}
	return l, damage, err
}

func (*session) HasOrphans() bool { return false }

func (l *link) getInfo(ctx context.Context) error {
	info, err := call(ctx, l, (*client).GetInfo, &tcli.TGetInfoReq{SessionHandle: l.handle, InfoType: tcli.TGetInfoType_CLI_SERVER_NAME})
	if err == nil && info.InfoValue != nil {
		l.serverName.Store(new(info.InfoValue.GetStringValue()))
	}
	return asLostSession(err)
}

// isSpark holds for Kyuubi's Spark engine too.
func (l *link) isSpark(ctx context.Context) (bool, error) {
	if l.serverName.Load() == nil {
		if err := l.Check(ctx); err != nil {
			return false, err
		}
	}
	return l.knownAsSpark(), nil
}

func (l *link) knownAsSpark() bool {
	name := l.serverName.Load()
	return name != nil && *name == sparkServerName
}

// Check finds a connection that has died while idle. Sent into that, a statement could not be known not to have run.
func (l *link) Check(ctx context.Context) error {
	if l.anchorLost.Load() {
		return &pool.Loss{Cause: errors.New("the session's connection has dropped"), NotRun: true}
	}
	if err := l.getInfo(ctx); pool.IsLoss(err) || ctx.Err() != nil {
		return pool.WithNotRun(err, true)
	}
	return nil
}

func (l *link) Abandon() { pool.CloseSoon(l) }

func (l *link) Close(ctx context.Context) error {
	defer l.hangUp()
	_, err := call(ctx, l, (*client).CloseSession, &tcli.TCloseSessionReq{SessionHandle: l.handle})
	return err
}
