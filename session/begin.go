package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// takeLoginSettings acts on the settings that count only at connect, and takes them out of the engines' sight.
func (s *Session) takeLoginSettings() error {
	s.name = fmt.Sprintf("%.200s", s.take("kyuubi.session.name"))
	if strings.EqualFold(s.take("kyuubi.session.close.on.disconnect"), "false") {
		s.lifetime.disconnected = 0
	}
	return cmp.Or(
		s.shorten(&s.lifetime.idle, "kyuubi.session.idle.timeout"),
		s.shorten(&s.lifetime.operationIdle, "kyuubi.operation.idle.timeout"))
}

func (s *Session) take(key string) string {
	defer delete(s.info.Settings, key)
	return strings.TrimSpace(s.info.Settings[key])
}

// shorten never lets a client hold resources for longer than the server allows.
func (s *Session) shorten(timeout *time.Duration, key string) error {
	text := s.take(key)
	wanted, err := parseDuration(cmp.Or(text, "0"))
	if err != nil {
		return invalidValue(key, text, err)
	}
	*timeout = shorter(*timeout, wanted)
	return nil
}

// shorter takes zero for no timeout.
func shorter(a, b time.Duration) time.Duration { return cmp.Or(min(a, b), a, b) }

// takeInitialSQL prefers the script for the first engine's type to the general one.
func (s *Session) takeInitialSQL() ([]sqltext.Tokens, error) {
	keys := map[string]string{"hive": "kyuubi.session.engine.spark.initialize.sql", "flink": "kyuubi.session.engine.flink.initialize.sql"}
	general := s.take("kyuubi.engine.session.initialize.sql")
	script, err := sqltext.Parse(cmp.Or(s.take(keys[s.manager.options().Engines[s.loginSettings.engine].Type]), general))
	if err != nil {
		return nil, engine.Errorf(engine.Invalid, "The session's initialize.sql cannot be read: %w", err)
	}
	return script, nil
}

// begin opens the first engine's session, and runs the statements that the login asks for.
func (s *Session) begin(ctx context.Context, client *Client) error {
	script, err := s.takeInitialSQL()
	if err == nil {
		_, err = s.backend(ctx, s.loginSettings.engine)
	}
	if err != nil {
		return err
	}
	for _, statement := range script {
		if err := s.runToEnd(ctx, client, statement.Text()); err != nil {
			return fmt.Errorf("The session's initialize.sql failed at %.100q: %w", parsed.New(statement.Text()).Masked(), err)
		}
	}
	unread := slices.DeleteFunc(slices.Sorted(maps.Keys(s.info.Settings)), func(key string) bool { return slices.Contains(readByEngines, key) })
	if note := unheededNote(unread...); note != "" {
		s.logger.Info(note)
		s.loginNote.Store(&note)
	}
	return nil
}

// initialSQLTimeout is Kyuubi's for starting an engine. It ends an endless query, which would never let the session open.
const initialSQLTimeout = 3 * time.Minute

func (s *Session) runToEnd(ctx context.Context, client *Client, sql string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, initialSQLTimeout, fmt.Errorf("%w after %s", errQueryTimeout, initialSQLTimeout))
	defer cancel()
	o, err := s.Execute(client, Statement{SQL: sql, discarded: true})
	for rows := 1; err == nil && rows > 0; {
		err = o.Fetch(ctx, client, fetch.Request{MaxRows: math.MaxInt32}, func(page fetch.Page) (int, error) {
			rows = 0
			for _, batch := range page.Batches {
				rows += int(batch.NumRows())
			}
			return rows, nil
		})
	}
	if err != nil {
		return err
	}
	return o.Close(ctx)
}
