package stream

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// A sample ends with the fetch that reaches one of these.
const (
	sampleRecords = 1000
	sampleBytes   = 16 << 20
)

// inference finds the columns of a table that was declared without any.
type inference struct {
	table   *kafkaTable
	cluster Cluster
	log     func(string)
	// records is the sample. It is read once, and only if a format asks for it.
	records []kafka.Record
}

// inferDDL returns the table's declaration with columns that fit its topic.
func (c Clusters) inferDDL(ctx context.Context, t table, log func(string)) (string, error) {
	k, err := checkOptions(t, c)
	if err != nil {
		return "", err
	}
	cluster, err := k.findCluster()
	if err != nil {
		return "", err
	}
	in := &inference{table: k, cluster: cluster, log: log}
	values, err := in.fieldsOf(ctx, k.value, func(r kafka.Record) []byte { return r.Value })
	if err != nil {
		return "", err
	}
	var keys []sqltype.Field
	if k.hasKey() && k.options[keyFieldsOption] == "" {
		keys, err = in.fieldsOf(ctx, k.key, func(r kafka.Record) []byte { return r.Key })
		if err != nil {
			return "", err
		}
	}
	log("The table's columns were inferred. SHOW CREATE TABLE gives them, to copy and correct.")
	return k.spellInferred(keys, values), nil
}

// fieldsOf infers the fields of the key or the value, which bytesOf takes from a record.
func (in *inference) fieldsOf(ctx context.Context, p part, bytesOf func(kafka.Record) []byte) ([]sqltype.Field, error) {
	topic, err := in.firstTopic(ctx)
	if err != nil {
		return nil, err
	}
	sample := func() ([][]byte, error) {
		if err := in.readSample(ctx); err != nil {
			return nil, err
		}
		var messages [][]byte
		for _, record := range in.records {
			if message := bytesOf(record); message != nil {
				messages = append(messages, message)
			}
		}
		return messages, nil
	}
	fields, err := p.format.Infer(ctx, in.cluster.formatEnv(in.log), topic, sample)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, engine.Errorf(engine.Invalid, "No columns can be inferred from the %d records of topic %q "+
			"in that format; list them in CREATE TABLE", len(in.records), in.table.label())
	}
	return fields, nil
}

// firstTopic returns the topic whose schema stands for all of the table's.
func (in *inference) firstTopic(ctx context.Context) (string, error) {
	wanted := in.table.wanted
	if wanted.Pattern == nil {
		return wanted.Topics[0], nil
	}
	topics, err := in.cluster.Topics(ctx)
	if err != nil {
		return "", err
	}
	topics = slices.DeleteFunc(topics, func(topic string) bool { return !wanted.Pattern.MatchString(topic) })
	if len(topics) == 0 {
		return "", engine.Errorf(engine.NotFound, "No topic matches %q, so no columns can be inferred",
			in.table.label())
	}
	return slices.Min(topics), nil
}

// readSample takes the newest records, which show the shape that the producers write today.
// If the last offsets hold none, it takes the oldest.
func (in *inference) readSample(ctx context.Context) error {
	for _, start := range []kafka.Mode{kafka.NearLatest, kafka.Open} {
		if len(in.records) > 0 {
			break
		}
		if err := in.readFrom(ctx, start); err != nil {
			return err
		}
	}
	return nil
}

func (in *inference) readFrom(ctx context.Context, start kafka.Mode) error {
	extent, err := in.cluster.Locate(ctx, kafka.Range{
		Selection: in.table.wanted.Selection,
		Start:     kafka.Point{Mode: start},
		End:       kafka.Point{Mode: kafka.Latest},
	})
	if err != nil {
		return err
	}
	consumer := extent.Consume(ctx, in.log, new(atomic.Int64))
	defer consumer.Close()
	size := 0
	for len(in.records) < sampleRecords && size < sampleBytes {
		batch, err := consumer.Next(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		in.records = append(in.records, batch.Records...)
		for _, record := range batch.Records {
			size += len(record.Key) + len(record.Value)
		}
	}
	return nil
}

// spellInferred writes the DDL with the inferred columns, and with what says which of them are the key's.
// A field that is in both the key and the value becomes one column.
func (k *kafkaTable) spellInferred(keys, values []sqltype.Field) string {
	var onlyInKey []sqltype.Field
	var keyNames []string
	for _, key := range keys {
		key.Name = k.options[keyPrefixOption] + key.Name
		at := slices.IndexFunc(values, func(f sqltype.Field) bool { return strings.EqualFold(f.Name, key.Name) })
		if at >= 0 {
			keyNames = append(keyNames, values[at].Name)
		} else {
			keyNames = append(keyNames, key.Name)
			onlyInKey = append(onlyInKey, key)
		}
	}
	options := maps.Clone(k.Options)
	var primaryKey []string
	if len(keys) > 0 {
		if k.isLookup() {
			primaryKey = keyNames
		} else {
			options[keyFieldsOption] = strings.Join(keyNames, ";")
		}
		if len(onlyInKey) == len(keys) {
			options[includeOption] = "EXCEPT_KEY"
		}
	}
	return flinkddl.Spell(slices.Concat(onlyInKey, values), primaryKey, k.Comments[""], options)
}
