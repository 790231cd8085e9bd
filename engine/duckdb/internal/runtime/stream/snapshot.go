package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// snapshot is a lookup table as it stood when it was located. It is loaded at the first read.
type snapshot struct {
	*Lookup
	scan func() (*column.Vector, error)
}

func (k *kafkaTable) locateSnapshot(ctx context.Context, env Env) (Open, error) {
	l, err := k.locate(ctx, env, kafka.Point{Mode: kafka.Acknowledged})
	return func(ctx context.Context, env Env) Reader { return &snapshot{Lookup: l.newLookup(ctx, env)} }, err
}

func (s *snapshot) Read(ctx context.Context) (*column.Vector, error) {
	if s.scan == nil {
		if err := s.load(ctx); !eof.Is(err) {
			return nil, err
		}
		s.scan = s.Scan()
	}
	return s.scan()
}

// load ends with io.EOF.
func (s *snapshot) load(ctx context.Context) error {
	s.startWaiting()
	defer s.stopWaiting()
	for {
		apply, err := s.Receive(ctx)
		if err == nil {
			err = apply()
		}
		if err != nil {
			return err
		}
	}
}
