package stream

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// infoTable is a table that describes a cluster.
type infoTable struct {
	fields []sqltype.Field
	// narrowedBy is Source.NarrowedBy.
	narrowedBy []string
	// fill asks the brokers, and adds all rows.
	fill func(ctx context.Context, cluster Cluster, env Env, rows *column.Vector) error
}

const (
	topicColumn = "topic"
	groupColumn = "group_id"
)

// infoTables has the tables by Definition.Info.
var infoTables = map[string]infoTable{
	"topics": {
		fields: []sqltype.Field{
			sqltype.NewField(topicColumn, sqltype.String),
			sqltype.NewField("partitions", sqltype.Int),
			sqltype.NewField("replicas", sqltype.Int),
			sqltype.NewField("cleanup_policy", sqltype.String),
			sqltype.NewField("retention_ms", sqltype.BigInt),
			sqltype.NewField("retention_bytes", sqltype.BigInt),
		},
		narrowedBy: []string{topicColumn},
		fill:       fillTopics,
	},
	"partitions": {
		fields: []sqltype.Field{
			sqltype.NewField(topicColumn, sqltype.String),
			sqltype.NewField("partition", sqltype.Int),
			sqltype.NewField("leader", sqltype.Int),
			sqltype.NewField("earliest_offset", sqltype.BigInt),
			sqltype.NewField("latest_offset", sqltype.BigInt),
			sqltype.NewField("replicas", sqltype.Int),
			sqltype.NewField("in_sync_replicas", sqltype.Int),
		},
		narrowedBy: []string{topicColumn},
		fill:       fillPartitions,
	},
	"consumer_groups": {
		fields: []sqltype.Field{
			sqltype.NewField(groupColumn, sqltype.String),
			sqltype.NewField("state", sqltype.String),
			sqltype.NewField(topicColumn, sqltype.String),
			sqltype.NewField("partition", sqltype.Int),
			sqltype.NewField("committed_offset", sqltype.BigInt),
			sqltype.NewField("lag", sqltype.BigInt),
			sqltype.NewField("latest_offset", sqltype.BigInt),
			sqltype.NewField("consumer_id", sqltype.String),
			sqltype.NewField("client_id", sqltype.String),
			sqltype.NewField("host", sqltype.String),
		},
		narrowedBy: []string{groupColumn, topicColumn},
		fill:       fillConsumerGroups,
	},
}

// InfoTables returns the names of the tables that describe a cluster.
func InfoTables() []string { return slices.Sorted(maps.Keys(infoTables)) }

// infoSource returns the source of such a table. Locate asks the brokers, so all scans of a statement agree.
func (c Clusters) infoSource(d Definition) (Source, error) {
	table, known := infoTables[d.Info]
	if !known {
		return Source{}, engine.Errorf(engine.NotFound, "A Kafka cluster has no table of information named %q", d.Info)
	}
	name := d.Cluster + "_info." + d.Info
	if d.Hint != "" {
		return Source{}, engine.Errorf(engine.Unsupported, "%s takes no options", name)
	}
	locate := func(ctx context.Context, env Env) (Open, error) {
		cluster, err := c.byName(d.Cluster)
		if err != nil {
			return nil, err
		}
		rows := column.NewRows(table.fields)
		if err := table.fill(ctx, cluster, env, rows); err != nil {
			return nil, err
		}
		return func(context.Context, Env) Reader { return &infoReader{rows: rows} }, nil
	}
	return Source{
		Name:       name,
		Label:      name,
		Fields:     table.fields,
		NarrowedBy: table.narrowedBy,
		Bounded:    true,
		IsTable:    true,
		Locate:     locate,
	}, nil
}

// infoReader is the Reader that gives all of a table's rows at once.
type infoReader struct {
	// rows is nil once they have been read.
	rows *column.Vector
}

func (r *infoReader) Read(context.Context) (*column.Vector, error) {
	rows := r.rows
	r.rows = nil
	if rows == nil || rows.Len() == 0 {
		return nil, io.EOF
	}
	return rows, nil
}

func (r *infoReader) Close() {}

// wantedIn returns the values of a column that the query's conditions leave.
func wantedIn(env Env, name string) kafka.Names {
	list, isNarrowed := env.Texts[name]
	return kafka.Names{Only: isNarrowed, List: list}
}

func fillTopics(ctx context.Context, cluster Cluster, env Env, rows *column.Vector) error {
	const policy, millis, bytes = "cleanup.policy", "retention.ms", "retention.bytes"
	topics, err := cluster.DescribeTopics(ctx, wantedIn(env, topicColumn), []string{policy, millis, bytes}, env.Log)
	for _, topic := range topics {
		appendInfo(rows, topic.Name, int64(topic.Partitions), int64(topic.Replicas),
			topic.Configs[policy], numberIn(topic.Configs[millis]), numberIn(topic.Configs[bytes]))
	}
	return err
}

func fillPartitions(ctx context.Context, cluster Cluster, env Env, rows *column.Vector) error {
	partitions, err := cluster.DescribePartitions(ctx, wantedIn(env, topicColumn), env.Log)
	for _, p := range partitions {
		appendInfo(rows, p.Topic, int64(p.Index), ifKnown(int64(p.Leader)), ifKnown(p.Earliest), ifKnown(p.Latest),
			int64(p.Replicas), int64(p.InSyncReplicas))
	}
	return err
}

func fillConsumerGroups(ctx context.Context, cluster Cluster, env Env, rows *column.Vector) error {
	positions, err := cluster.DescribeGroups(ctx, wantedIn(env, groupColumn), wantedIn(env, topicColumn), env.Log)
	for _, p := range positions {
		var partition, lag any
		if p.Topic != "" {
			partition = int64(p.Index)
		}
		if p.Committed != kafka.Unknown && p.Latest != kafka.Unknown {
			lag = p.Latest - p.Committed
		}
		appendInfo(rows, p.Group, p.State, p.Topic, partition, ifKnown(p.Committed), lag, ifKnown(p.Latest),
			p.Member.ID, p.Member.ClientID, p.Member.Host)
	}
	return err
}

// ifKnown returns the cell for an offset or a broker.
func ifKnown(value int64) any {
	if value == kafka.Unknown {
		return nil
	}
	return value
}

// numberIn returns the cell for a setting that is a number, if the broker has given it.
func numberIn(setting string) any {
	if number, err := strconv.ParseInt(setting, 10, 64); err == nil {
		return number
	}
	return nil
}

// appendInfo adds a row. Each cell is an int64, a string or nil, and an empty string is NULL too.
func appendInfo(rows *column.Vector, cells ...any) {
	for i, cell := range cells {
		values := rows.Children[i]
		if number, isNumber := cell.(int64); isNumber {
			values.AppendInt(number)
		} else if text, _ := cell.(string); text != "" {
			format.AppendAsText(values, []byte(text))
		} else {
			values.AppendNull()
		}
	}
	rows.EndRow()
}
