package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Each end of a sample stops with the fetch that reaches one of these.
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
	// sampled has the offset after the last of records in each partition.
	sampled kafka.Offsets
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
	var messages [][]byte
	sample := func() ([][]byte, error) {
		if err := in.readSample(ctx); err != nil {
			return nil, err
		}
		for _, record := range in.records {
			if message := bytesOf(record); message != nil {
				messages = append(messages, message)
			}
		}
		return messages, nil
	}
	env := in.table.formatEnv(in.cluster, in.log)
	fields, err := p.format.Infer(ctx, env, topic, sample)
	if err != nil {
		return nil, err
	}
	advice := ""
	if len(messages) > 0 {
		advice = p.advise(format.Identify(ctx, env, topic, messages[len(messages)-1], p.isKey))
	}
	if len(fields) == 0 {
		return nil, engine.Errorf(engine.Invalid, "No columns can be inferred from the %d records of topic %q "+
			"in that format; list them in CREATE TABLE.%s", len(in.records), in.table.label(), advice)
	}
	if advice != "" {
		in.log(fmt.Sprintf("Check the format of topic %q.%s", in.table.label(), advice))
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

// readSample takes the oldest records, where reading starts, and then the newest, which show what the producers write
// today.
func (in *inference) readSample(ctx context.Context) error {
	if in.sampled != nil {
		return nil
	}
	in.sampled = kafka.Offsets{}
	if err := in.readFrom(ctx, kafka.Open); err != nil {
		return err
	}
	return in.readFrom(ctx, kafka.NearLatest)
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
	count, size := 0, 0
	for count < sampleRecords && size < sampleBytes {
		batch, err := consumer.Next(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, record := range batch.Records {
			// The two ends of a short topic overlap.
			if record.Offset < in.sampled[record.Partition] {
				continue
			}
			in.sampled[record.Partition] = record.Offset + 1
			in.records = append(in.records, record)
			count++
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
		if k.isLookup() || k.isChangelog() {
			primaryKey = keyNames
		}
		if !k.isLookup() {
			options[keyFieldsOption] = strings.Join(keyNames, ";")
		}
		if len(onlyInKey) == len(keys) {
			options[includeOption] = "EXCEPT_KEY"
		}
	}
	return flinkddl.Spell(slices.Concat(onlyInKey, values), primaryKey, k.Comments[""], options)
}
