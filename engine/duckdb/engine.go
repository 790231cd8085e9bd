package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// These names are in users' stored databases.
const (
	catalogName    = "tailgate"
	defaultSchema  = "default"
	demoSchema     = "demo"
	streamFunction = "tailgate_stream"
)

// site is what an instance is made from.
type site struct {
	logger      *slog.Logger
	stateDir    string
	directories []string
	private     *privatePaths
	clusters    stream.Clusters
	threads     int
	// A zero memory is the default.
	memory, tempSpace bytesize.Bytes
}

// embedded is one DuckDB instance. At the share level server it is the whole engine.
type embedded struct {
	site
	db         *duck.Database
	spoolLimit int64
	// catalogVersion changes with any DDL, after which a running stream checks its plan again.
	catalogVersion atomic.Int64
	overwrites     *tableTurns
	// admin makes the views of topics, outside any user's transaction. builtIns belongs to whoever has its turn.
	admin    *connection
	builtIns map[sandbox.Kind][]string
}

func start(ctx context.Context, s site) (*embedded, error) {
	db, err := duck.Open(filepath.Join(s.stateDir, catalogName+".duckdb"), map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_community_extensions":   "false",
		"allow_persistent_secrets":     "false",
		"temp_directory":               filepath.Join(s.stateDir, "tmp"),
		"threads":                      strconv.Itoa(s.threads),
	})
	if err != nil {
		return nil, err
	}
	e := &embedded{site: s, db: db, spoolLimit: defaultSpoolLimit, overwrites: newTableTurns(), builtIns: map[sandbox.Kind][]string{}}
	if e.admin, err = e.connect(ctx, ""); err != nil {
		db.Close()
		return nil, err
	}
	if err := cmp.Or(e.limit(ctx), e.setUp(ctx)); err != nil {
		_ = e.Close(context.WithoutCancel(ctx))
		return nil, err
	}
	return e, nil
}

func (e *embedded) limit(ctx context.Context) (err error) {
	if e.memory == 0 {
		if e.memory, err = halfOfMemory(ctx, e.admin.Conn); err != nil {
			return err
		}
	}
	// Given when the database is opened, the second has no effect.
	return e.admin.execAll(ctx, fmt.Sprintf("SET memory_limit = '%dB'", int64(e.memory)), fmt.Sprintf("SET max_temp_directory_size = '%dB'", int64(e.tempSpace)))
}

// halfOfMemory works that out from DuckDB's default, which is 80% of the machine's or the container's and leaves the gateway too little.
func halfOfMemory(ctx context.Context, conn *duck.Conn) (memory bytesize.Bytes, _ error) {
	rows, err := conn.Strings(ctx, "SELECT system.main.current_setting('memory_limit')")
	if err == nil {
		err = memory.UnmarshalText([]byte(rows[0][0]))
	}
	return memory / 80 * 50, err
}

// defaultMemory is halfOfMemory before any database is open.
func defaultMemory(ctx context.Context) (bytesize.Bytes, error) {
	db, err := duck.Open("", map[string]string{"threads": "1"})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return halfOfMemory(ctx, conn)
}

func (e *embedded) setUp(ctx context.Context) error {
	err := e.admin.RegisterSource(streamFunction, func(definition string) ([]column.Field, bool, error) {
		source, err := e.clusters.Resolve(definition)
		return source.Fields, source.IsLookup(), err
	})
	if err != nil {
		return err
	}
	quoted := make([]string, len(e.directories))
	for i, directory := range e.directories {
		quoted[i] = sqltext.QuoteString(directory)
	}
	script := []string{
		"SET GLOBAL TimeZone = 'UTC'",
		"SET allowed_directories = [" + strings.Join(quoted, ", ") + "]",
		"SET enable_external_access = false",
		"SET allowed_configs = ['TimeZone', 'streaming_buffer_size', 'delim_join_as_cte', 'enable_progress_bar', 'enable_progress_bar_print']",
		"SET lock_configuration = true",
		createSchema(defaultSchema),
		createSchema(demoSchema),
		createStreamView(demoSchema, stream.Ticks.Demo, stream.Ticks),
	}
	for name := range e.clusters {
		script = append(script, createSchema(name))
	}
	if err := e.admin.execAll(ctx, script...); err != nil {
		return err
	}
	e.defineMacros(ctx)
	return context.Cause(ctx)
}

// defineMacros tries one transaction first, to write to the disk once. Nothing that users have stored may stop the start.
func (e *embedded) defineMacros(ctx context.Context) {
	if e.admin.execAll(ctx, slices.Concat([]string{"BEGIN"}, hivesql.Macros(), []string{"COMMIT"})...) == nil {
		return
	}
	_ = e.admin.Exec(ctx, "ROLLBACK") // A failed COMMIT has done that.
	for _, sql := range hivesql.Macros() {
		// DuckDB cannot replace a macro that a table's default, check or index uses, so that one stays as it was.
		if err := e.admin.Exec(ctx, sql); err != nil && !duck.IsDependencyError(err) {
			e.logger.Warn("one of Hive's functions could not be defined", "error", err)
		}
	}
}

func createSchema(name string) string {
	return "CREATE SCHEMA IF NOT EXISTS " + sqltext.QuoteName(catalogName, name)
}

func checkCatalog(name string) error {
	if !strings.EqualFold(name, catalogName) {
		return engine.Errorf(engine.NotFound, "Catalog %q does not exist; the only one is %s", name, catalogName)
	}
	return nil
}

func (e *embedded) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	s, err := e.open(ctx, info)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (e *embedded) open(ctx context.Context, info engine.SessionInfo) (*session, error) {
	if err := checkCatalog(cmp.Or(info.Catalog, catalogName)); err != nil {
		return nil, err
	}
	s := &session{engine: e, user: strings.ToValidUTF8(info.User, "\uFFFD"), state: initialState, loginZone: initialState.timeZone}
	s.isAdmin, s.clusters = info.Admin, e.clusters.SeenBy(info.MayUseTopic)
	err := s.applyLogin(ctx, info.Settings)
	if err == nil && info.Database != "" && !strings.EqualFold(info.Database, defaultSchema) {
		if err = s.changeState(ctx, "USE "+sqltext.QuoteName(catalogName, info.Database), false); err != nil {
			err = engine.Errorf(engine.NotFound, "Cannot use the database %q: %w", info.Database, err)
		}
	}
	if err != nil {
		_ = s.Close(ctx)
		return nil, err
	}
	return s, nil
}

// CheckHealth fails once DuckDB has invalidated the database after a fatal error.
func (e *embedded) CheckHealth(ctx context.Context) error {
	return e.admin.use(ctx, connectionState{}, func() error { return e.admin.Exec(ctx, "SELECT 1") })
}

func (e *embedded) Close(ctx context.Context) error {
	if err := e.admin.turn.Lock(ctx); err != nil {
		return err
	}
	e.admin.close()
	e.db.Close()
	return nil
}
