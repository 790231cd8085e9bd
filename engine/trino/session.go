package trino

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// checkProperties fails if a session property is unknown or has a bad value.
const checkProperties = "VALUES 1"

type session struct {
	*driver
	*state
	info engine.SessionInfo
	// asked are the properties that the client connected with.
	asked map[string]string
}

// link is a session with the coordinator that it uses.
type link struct {
	*session
	backend string
}

func (d *driver) NewBinder(info engine.SessionInfo) (pool.Binder, error) {
	info.Catalog = cmp.Or(info.Catalog, info.Settings["kyuubi.session.engine.trino.connection.catalog"])
	asked, err := propertiesIn(info.Settings)
	if err := cmp.Or(err, checkHeader("user", info.User), checkHeader("catalog", info.Catalog), checkHeader("database", info.Database)); err != nil {
		return nil, err
	}
	s := &session{driver: d, state: newState(latin1(cmp.Or(info.User, "anonymous")), info.ID), info: info, asked: asked}
	s.resetProperties()
	return s, nil
}

func (s *session) resetProperties() {
	s.change(func(header http.Header) {
		header.Del(propertyHeader)
		setProperties(header, s.Properties)
		setProperties(header, s.asked)
	})
}

func (s *session) Bind(ctx context.Context, backend string) (pool.Link, error) {
	if err := s.Probe(ctx, backend); err != nil {
		return nil, err
	}
	l := &link{session: s, backend: backend}
	// A bad property would fail every statement, RESET SESSION too.
	if len(s.asked) > 0 {
		if _, err := l.list(ctx, checkProperties, nil, 0); err != nil {
			return nil, err
		}
	}
	return l, l.goToStart(ctx)
}

// goToStart takes a lone name for a schema of the configured catalog, and for a catalog if there is none.
func (l *link) goToStart(ctx context.Context) error {
	catalog, schema := pool.StartingPoint(l.info)
	if catalog == "" && l.Catalog == "" && schema != "default" {
		catalog, schema = schema, ""
	}
	if catalog = cmp.Or(catalog, l.Catalog); catalog == "" {
		return nil
	}
	l.change(func(header http.Header) { header.Set(catalogHeader, latin1(catalog)) })
	if catalog != l.Catalog {
		// This only fails for a catalog that does not exist.
		if _, err := l.list(ctx, "SHOW SCHEMAS LIKE ''", nil, 0); err != nil {
			return err
		}
	} else if l.Schema != "" && (schema == "" || schema == "default") {
		l.change(func(header http.Header) { header.Set(schemaHeader, latin1(l.Schema)) })
		return nil
	}
	if schema == "" {
		return nil
	}
	return l.useSchema(ctx, schema, func(string) {})
}

func (s *session) Rebind(ctx context.Context, backend string) (pool.Link, pool.Damage, error) {
	var damage pool.Damage
	if s.inTransaction() {
		damage.Notes = []string{"A transaction was open. If it was lost, Trino will refuse every statement until ROLLBACK."}
	}
	return &link{session: s, backend: backend}, damage, s.Probe(ctx, backend)
}

func (s *session) inTransaction() bool {
	return s.snapshot(nil).Get(transactionHeader) != noTransaction
}

func (l *link) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement, err := dialect.Read(sqltext.Trino, request)
	if err != nil {
		return nil, err
	}
	if request.Settings, err = propertiesIn(request.Settings); err != nil {
		return nil, err
	}
	if setting, ok := dialect.Setting(request, statement); ok {
		return l.set(ctx, setting, request)
	}
	switch call, catalog := dialect.ReadDriverCall(statement); call {
	case dialect.GetSchema:
		request.SQL = "SELECT current_schema"
	case dialect.GetCatalog:
		request.SQL = "SELECT current_catalog"
	case dialect.SetCatalog:
		return engine.NewUpdateResult(0), l.useCatalog(ctx, catalog)
	default:
		request.SQL = sqltext.Trino.Spell(statement)
	}
	r := statement.Reader()
	if moves := r; moves.Accept("USE") || moves.Accept("SET", "PATH") {
		for !moves.Done() {
			if err := checkHeader("name", moves.Next().Value); err != nil {
				return nil, err
			}
		}
	}
	if use := r; use.Accept("USE") && slices.Equal(use.Path(), []string{"default"}) && use.Done() {
		return engine.NewUpdateResult(0), l.useSchema(ctx, "default", request.Log)
	}
	result, err := l.run(ctx, request)
	// Trino refuses even to end a transaction that it has lost or expired, which would leave the session stuck in it.
	if isNamed(err, "UNKNOWN_TRANSACTION") && (r.Peek().Is("ROLLBACK") || r.Peek().Is("COMMIT")) {
		l.change(func(header http.Header) { header.Set(transactionHeader, noTransaction) })
		if r.Peek().Is("ROLLBACK") {
			return engine.NewUpdateResult(0), nil
		}
	}
	return result, err
}

// useCatalog leaves the session in no schema, unless it was in that catalog already.
func (l *link) useCatalog(ctx context.Context, catalog string) error {
	if err := checkHeader("catalog", catalog); err != nil {
		return err
	}
	if _, err := l.list(ctx, "SHOW SCHEMAS FROM "+sqltext.Trino.QuoteName(catalog)+" LIKE ''", nil, 0); err != nil {
		return err
	}
	l.change(func(header http.Header) {
		if header.Get(catalogHeader) != latin1(catalog) {
			header.Set(catalogHeader, latin1(catalog))
			header.Del(schemaHeader)
		}
	})
	return nil
}

// useSchema forgives a missing `default`, which clients ask for when the user has named no database.
func (l *link) useSchema(ctx context.Context, schema string, log func(string)) error {
	_, err := l.list(ctx, "USE "+sqltext.Trino.QuoteName(schema), nil, 0)
	if schema == "default" && (pool.IsNotFound(err) || isNamed(err, "MISSING_CATALOG_NAME")) {
		log("There is no schema `default` here, so the session stays where it is.")
		return nil
	}
	return err
}

// set takes Hive's forms. A value goes in a header, where Trino takes text for a property of any type.
func (l *link) set(ctx context.Context, setting sqltext.Setting, request engine.Request) (engine.Result, error) {
	name := strings.ToLower(strings.TrimPrefix(setting.Key, "trino."))
	switch {
	case name == "" && setting.Reset:
		l.resetProperties()
		return engine.NewUpdateResult(0), nil
	case name == "" || name == "-v":
		request.SQL = "SHOW SESSION"
		return l.run(ctx, request)
	// The gateway has noted that it does nothing.
	case strings.HasPrefix(name, "kyuubi."):
		return engine.NewUpdateResult(0), nil
	}
	if err := checkProperty(name); err != nil {
		return nil, err
	}
	switch {
	case setting.Reset:
		request.SQL = "RESET SESSION " + sqltext.Trino.QuoteName(strings.Split(name, ".")...)
	case !setting.Assign:
		request.SQL = "SHOW SESSION LIKE " + likePattern(engine.Literal(name))
	default:
		property := map[string]string{name: setting.Value}
		if _, err := l.list(ctx, checkProperties, property, 0); err != nil {
			return nil, err
		}
		l.change(func(header http.Header) { setProperties(header, property) })
		return engine.NewUpdateResult(0), nil
	}
	return l.run(ctx, request)
}

func (*session) HasOrphans() bool { return false }

func (l *link) Check(ctx context.Context) error { return l.Probe(ctx, l.backend) }

// Abandon must leave the transaction alone, or the session's later writes would commit one by one.
func (*link) Abandon() {}

// Close rolls back, so that the transaction's locks are not held until it expires.
func (l *link) Close(ctx context.Context) error {
	if !l.inTransaction() {
		return nil
	}
	_, err := l.list(ctx, "ROLLBACK", nil, 0)
	return err
}
