package stream

import (
	"hash/maphash"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// Debezium follows each delete with a tombstone, which mostly has nothing left to do. But compaction removes the
// delete and keeps the tombstone, so for a reader that lags, the tombstone is all that says that a row is gone.
// Like compaction, this file goes by the bytes of the record's key, so the table need not declare their format.

// recordKeyOverhead is what an entry takes in currentRows.byRecordKey, beside its primary key.
const recordKeyOverhead = 48

// recordKeySeed is for the hashes that stand for records' keys, each of which may hold a whole schema.
var recordKeySeed = maphash.MakeSeed()

// applyTombstone deletes the row that the last event with the record's key has left, if there is one.
func (c *changelog) applyTombstone(record *kafka.Record) {
	if c.current == nil {
		return
	}
	primaryKey, isKnown := c.current.takeRecordKey(record.Key)
	if old, isHeld := c.current.index[primaryKey]; isKnown && isHeld {
		c.out.add(engine.Delete, c.current.rows, old, nil)
		c.current.remove(old)
	}
}

// noteRecordKey remembers which row the last event with a record's key has left. For a delete that is noRow.
func (c *currentRows) noteRecordKey(recordKey []byte, rows *column.Vector, row int) {
	c.takeRecordKey(recordKey)
	if recordKey == nil || row == noRow {
		return
	}
	c.setKey(rows, row)
	c.byRecordKey[maphash.Bytes(recordKeySeed, recordKey)] = string(c.key)
	c.indexBytes += int64(len(c.key) + recordKeyOverhead)
}

// takeRecordKey returns the primary key that noteRecordKey has remembered, and forgets it.
func (c *currentRows) takeRecordKey(recordKey []byte) (primaryKey string, isKnown bool) {
	if recordKey == nil {
		return "", false
	}
	hash := maphash.Bytes(recordKeySeed, recordKey)
	primaryKey, isKnown = c.byRecordKey[hash]
	if isKnown {
		delete(c.byRecordKey, hash)
		c.indexBytes -= int64(len(primaryKey) + recordKeyOverhead)
	}
	return primaryKey, isKnown
}
