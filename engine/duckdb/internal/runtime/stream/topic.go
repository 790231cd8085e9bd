package stream

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

const maxBatchRows = 16 << 10

// source returns the source that reads the table's topics.
func (k *kafkaTable) source() Source {
	source := Source{Name: fmt.Sprintf("topic %q", k.label()), Label: k.label(), Fields: k.Fields}
	if k.isLookup() {
		source.Bounded = true
		source.Locate = k.locateSnapshot
		source.Follow = k.follow
	} else {
		source.Bounded = k.wanted.Bounded()
		source.Locate = k.locateEvents
		source.Metadata = k.Metadata
	}
	return source
}

// locatedTable is a table whose offsets have been fixed.
type locatedTable struct {
	table   *kafkaTable
	cluster Cluster
	extent  *kafka.Extent
}

// locate fixes the offsets from the table's start to the given end.
func (k *kafkaTable) locate(ctx context.Context, env Env, end kafka.Point) (locatedTable, error) {
	cluster, err := k.findCluster()
	if err != nil {
		return locatedTable{}, err
	}
	wanted := k.wanted
	wanted.End = end
	wanted.Wanted = env.Wanted
	extent, err := cluster.Locate(ctx, wanted)
	return locatedTable{table: k, cluster: cluster, extent: extent}, err
}

// locateEvents is Source.Locate for a table of the connector kafka.
func (k *kafkaTable) locateEvents(ctx context.Context, env Env) (Open, error) {
	located, err := k.locate(ctx, env, k.wanted.End)
	if err != nil {
		return nil, err
	}
	located.extent.LogOpenTransactions(env.Log)
	return func(ctx context.Context, env Env) Reader {
		return &eventReader{
			decoder:  newRowDecoder(k, located.cluster, env),
			consumer: located.extent.Consume(ctx, env.Log, &env.Meter.Lag),
			meter:    env.Meter,
		}
	}, nil
}

// eventReader is the Reader that gives a row for each record.
type eventReader struct {
	consumer *kafka.Consumer
	decoder  *rowDecoder
	meter    *engine.Meter
	// pending has the records that were fetched and did not fit the last batch of rows.
	pending []kafka.Record
	// err is why reading has ended. Read returns it after the rows before it.
	err error
}

func (r *eventReader) Read(ctx context.Context) (*column.Vector, error) {
	rows := r.decoder.rows
	rows.Truncate(0)
	for rows.Len() == 0 && r.err == nil {
		r.err = r.decodeMore(ctx)
		if r.err != nil {
			r.decoder.reportSkipped()
		} else {
			r.decoder.reportSkippedIfDue()
		}
	}
	if rows.Len() == 0 {
		return nil, r.err
	}
	r.meter.Rows.Add(int64(rows.Len()))
	return rows, nil
}

// decodeMore makes rows of the pending records, and first waits for some if there are none.
func (r *eventReader) decodeMore(ctx context.Context) error {
	if len(r.pending) == 0 {
		// An empty slice would keep the last reply in memory during the wait.
		r.pending = nil
		batch, err := r.consumer.Next(ctx)
		if err != nil {
			return err
		}
		r.pending = batch.Records
	}
	for len(r.pending) > 0 && r.decoder.rows.Len() < maxBatchRows {
		if _, err := r.decoder.add(ctx, &r.pending[0]); err != nil {
			return err
		}
		r.pending = r.pending[1:]
	}
	return nil
}

func (r *eventReader) Close() {
	r.consumer.Close()
	r.decoder.reportSkipped()
}
