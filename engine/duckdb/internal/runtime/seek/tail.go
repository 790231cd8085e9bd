package seek

import (
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

// maxTailRows bounds the memory in which a reader ranks the rows of a tail. A longer one is found by reading all.
const maxTailRows = 1_000_000

// order is one key of an ORDER BY.
type order struct {
	Direction  string     `json:"type"`
	Nulls      string     `json:"null_order"`
	Expression expression `json:"expression"`
}

// tailOfTopN returns the rows that an ORDER BY with a LIMIT keeps, if it puts the greatest offsets or times first.
// Its later keys do not matter, since a tail has all ties.
func tailOfTopN(op *operator, input []column) *ranges.Tail {
	if len(op.Orders) == 0 || op.Limit == 0 || op.Limit > maxTailRows || op.Offset > maxTailRows-op.Limit {
		return nil
	}
	first := op.Orders[0]
	tail := &ranges.Tail{Rows: int64(op.Limit + op.Offset)}
	if first.Direction != "DESCENDING" || !rankBy(tail, first.Expression.key(input)) {
		return nil
	}
	// A record may have no timestamp, and no index finds those.
	if tail.ByTime && first.Nulls != "NULLS LAST" {
		return nil
	}
	return tail
}

// tailOfAggregate returns the rows that decide an aggregate, if that only takes the greatest offset or time,
// of the topic or of each partition.
func tailOfAggregate(aggregates, groups []expression, input []column) *ranges.Tail {
	if len(aggregates) == 0 {
		return nil
	}
	tail := &ranges.Tail{Rows: 1, PerPartition: len(groups) > 0}
	for _, group := range groups {
		if key := group.key(input); key != "partition" && key != "topic" {
			return nil
		}
	}
	for _, aggregate := range aggregates {
		isMax := aggregate.builtIn() == "max" && len(aggregate.Children) == 1 && aggregate.Filter == nil
		if !isMax || !rankBy(tail, aggregate.Children[0].key(input)) {
			return nil
		}
	}
	return tail
}

// rankBy makes the tail go by a column too, and reports whether a tail can go by the column with that key.
func rankBy(tail *ranges.Tail, key string) bool {
	switch key {
	case "offset":
		tail.ByOffset = true
	case "timestamp":
		tail.ByTime = true
	default:
		return false
	}
	return true
}
