package stream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const sampleRecords, sampleBytes = 1000, 16 << 20

// Declare checks the text after CREATE TABLE's name, and returns what to store. A table without columns gets them now, for good.
func (c Clusters) Declare(ctx context.Context, ddl string, log func(string)) (Definition, error) {
	t, err := parseTable(ddl)
	if err == nil && len(t.fields) == 0 && !t.isGenerated() {
		if ddl, err = c.inferDDL(ctx, t, log); err == nil {
			t, err = parseTable(ddl)
		}
	}
	d := Definition{DDL: ddl}
	if err == nil {
		_, err = c.Resolve(d.Encode())
	}
	if err != nil || t.isGenerated() {
		return d, err
	}
	k, err := t.unbound(c)
	if err == nil {
		_, err = k.findCluster()
	}
	return d, err
}

// inference reads its sample once, and only if a format asks for it.
type inference struct {
	*kafkaTable
	from    Cluster
	log     func(string)
	records []kafka.Record
}

func (c Clusters) inferDDL(ctx context.Context, t *table, log func(string)) (string, error) {
	k, err := t.unbound(c)
	if err != nil {
		return "", err
	}
	i := &inference{kafkaTable: k, log: log}
	if i.from, err = k.findCluster(); err != nil {
		return "", err
	}
	values, err := i.fieldsOf(ctx, k.value, func(r kafka.Record) []byte { return r.Value })
	if err != nil {
		return "", err
	}
	var keys []column.Field
	if k.key.Format != nil && k.options[keyFieldsOption] == "" {
		if keys, err = i.fieldsOf(ctx, k.key, func(r kafka.Record) []byte { return r.Key }); err != nil {
			return "", err
		}
	}
	ddl := i.spell(keys, values)
	log("The table's columns were inferred. SHOW CREATE TABLE gives them, to copy and correct.")
	return ddl, nil
}

func (i *inference) fieldsOf(ctx context.Context, p part, bytesOf func(kafka.Record) []byte) ([]column.Field, error) {
	topic, err := i.firstTopic(ctx)
	if err != nil {
		return nil, err
	}
	fields, err := p.Infer(ctx, i.from.formatEnv(i.log), topic, func() (sample [][]byte, err error) {
		err = i.sample(ctx)
		for _, record := range i.records {
			if message := bytesOf(record); message != nil {
				sample = append(sample, message)
			}
		}
		return sample, err
	})
	if err == nil && len(fields) == 0 {
		err = engine.Errorf(engine.Invalid, "No columns can be inferred from the %d records of topic %q in that format; list them in CREATE TABLE", len(i.records), i.label())
	}
	return fields, err
}

func (i *inference) firstTopic(ctx context.Context) (string, error) {
	if i.wanted.Pattern == nil {
		return i.wanted.Topics[0], nil
	}
	topics, err := i.from.Topics(ctx)
	if topics = slices.DeleteFunc(topics, func(topic string) bool { return !i.wanted.Pattern.MatchString(topic) }); len(topics) == 0 {
		return "", cmp.Or[error](err, engine.Errorf(engine.NotFound, "No topic matches %q, so no columns can be inferred", i.label()))
	}
	return slices.Min(topics), nil
}

// sample takes the newest records, which show the shape that the producers write today.
func (i *inference) sample(ctx context.Context) error {
	for _, start := range []kafka.Mode{kafka.NearLatest, kafka.Open} {
		if len(i.records) > 0 {
			break
		}
		extent, err := i.from.Locate(ctx, kafka.Range{Selection: i.wanted.Selection, Start: kafka.Point{Mode: start}, End: kafka.Point{Mode: kafka.Latest}})
		if err != nil {
			return err
		}
		consumer := extent.Consume(ctx, i.log, new(atomic.Int64))
		for size := 0; err == nil && len(i.records) < sampleRecords && size < sampleBytes; {
			var batch kafka.Batch
			batch, err = consumer.Next(ctx)
			for _, record := range batch.Records {
				i.records, size = append(i.records, record), size+len(record.Key)+len(record.Value)
			}
		}
		if consumer.Close(); err != nil && !eof.Is(err) {
			return err
		}
	}
	return nil
}

// spell writes the DDL with its columns, and with the options that say which of them are the key's.
func (i *inference) spell(keys, values []column.Field) string {
	options, quote := maps.Clone(i.table.options), sqltext.Hive.QuoteString
	var lines, keyNames, quotedKeys, optionLines []string
	shared := 0
	for _, key := range keys {
		key.Name = i.options[keyPrefixOption] + key.Name
		if at := slices.IndexFunc(values, func(f column.Field) bool { return strings.EqualFold(f.Name, key.Name) }); at >= 0 {
			key.Name, shared = values[at].Name, shared+1
		} else {
			lines = append(lines, spellField(key))
		}
		keyNames, quotedKeys = append(keyNames, key.Name), append(quotedKeys, sqltext.Hive.QuoteName(key.Name))
	}
	for _, value := range values {
		lines = append(lines, spellField(value))
	}
	if keys != nil && i.isLookup() {
		lines = append(lines, "PRIMARY KEY ("+strings.Join(quotedKeys, ", ")+") NOT ENFORCED")
	} else if keys != nil {
		options[keyFieldsOption] = strings.Join(keyNames, ";")
	}
	if keys != nil && shared == 0 {
		options[includeOption] = "EXCEPT_KEY"
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		optionLines = append(optionLines, quote(key)+" = "+quote(options[key]))
	}
	comment := ""
	if i.comments[""] != "" {
		comment = "COMMENT " + quote(i.comments[""]) + " "
	}
	return fmt.Sprintf("(\n  %s\n) %sWITH (\n  %s\n)", strings.Join(lines, ",\n  "), comment, strings.Join(optionLines, ",\n  "))
}
