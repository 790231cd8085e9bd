package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// snapshotReader is the Reader of a lookup table as it stood when it was located. The first Read loads all of it.
type snapshotReader struct {
	lookup *Lookup
	// scan is nil until the table is loaded.
	scan func() (*column.Vector, error)
}

// locateSnapshot is Source.Locate for a lookup table.
func (k *kafkaTable) locateSnapshot(ctx context.Context, env Env) (Open, error) {
	located, err := k.locate(ctx, env, kafka.Point{Mode: kafka.Acknowledged})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, env Env) Reader {
		return &snapshotReader{lookup: startLookup(ctx, located, env)}
	}, nil
}

func (s *snapshotReader) Read(ctx context.Context) (*column.Vector, error) {
	if s.scan == nil {
		if err := s.load(ctx); err != nil {
			return nil, err
		}
		s.scan = s.lookup.Scan()
	}
	return s.scan()
}

// load applies the topic's records, up to the end that was located.
func (s *snapshotReader) load(ctx context.Context) error {
	s.lookup.startWaitTimer()
	defer s.lookup.stopWaitTimer()
	for {
		apply, err := s.lookup.Receive(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := apply(); err != nil {
			return err
		}
	}
}

func (s *snapshotReader) Close() { s.lookup.Close() }
