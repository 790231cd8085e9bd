package stream

import (
	"encoding/json"
	"errors"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// Position is a place in a stream: the next offset of each partition, or the next row of a generated stream.
// It never changes once it is made. Its JSON is stored, for Env.ResumeAt.
type Position struct {
	progress kafka.Progress
	// isGenerated means that rows counts, and not progress.
	isGenerated bool
	rows        int64

	isWithinRecord bool
}

// HasReached reports whether all that comes before end has been read, and the position is between two records.
// Both must be of one stream. A partition that only one of them has, or whose topic is gone, counts as read.
func (p Position) HasReached(end Position) bool {
	return !p.isWithinRecord && p.rows >= end.rows && p.progress.HasReached(end.progress)
}

// IsWithinRecord reports whether only some of a record's rows have been given, so that this is no place to stop.
// That happens only in a changelog's truncate. The offsets are then those before the record.
func (p Position) IsWithinRecord() bool { return p.isWithinRecord }

// Partitions returns those that may give more records, in order. A generated stream has one, the zero Partition.
func (p Position) Partitions() []kafka.Partition {
	if p.isGenerated {
		return []kafka.Partition{{}}
	}
	return p.progress.Partitions()
}

// IsBehind reports whether a partition has offsets to read before end.
func (p Position) IsBehind(end Position, partition kafka.Partition) bool {
	return p.rows < end.rows || p.progress.IsBehind(end.progress, partition)
}

// storedPosition is the JSON of a Position, which has one of the two.
type storedPosition struct {
	Topics *kafka.Progress `json:"topics,omitempty"`
	Rows   *int64          `json:"rows,omitempty"`
}

// MarshalJSON gives the same text for positions that are equal.
func (p Position) MarshalJSON() ([]byte, error) {
	if p.isGenerated {
		return json.Marshal(storedPosition{Rows: &p.rows})
	}
	return json.Marshal(storedPosition{Topics: &p.progress})
}

// UnmarshalJSON reads what MarshalJSON has written.
func (p *Position) UnmarshalJSON(text []byte) error {
	var stored storedPosition
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	switch {
	case stored.Topics != nil:
		*p = Position{progress: *stored.Topics}
	case stored.Rows != nil:
		*p = generatedPosition(*stored.Rows)
	default:
		return errors.New("a stream's position has neither topics nor rows")
	}
	return nil
}

func generatedPosition(rows int64) Position { return Position{isGenerated: true, rows: rows} }
