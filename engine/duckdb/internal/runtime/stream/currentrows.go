package stream

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// currentRows are the rows that a changelog has left. With a primary key they are kept by that. Without one, a row's
// key is the digest of its values with a number that tells equal rows apart.
type currentRows struct {
	*latestRows
	// identity has the positions of the primary key's fields, or else of all that are no metadata.
	identity []int
	// copies counts the equal rows of each digest, in a table without a primary key.
	copies map[rowDigest]rowCopies
	// byRecordKey has a key of index for the hash of a record's key, in a table with a primary key. See tombstones.go.
	byRecordKey map[uint64]string
}

type rowDigest [sha256.Size]byte

// rowCopies is the count of equal rows. It is negative while retractions wait for their rows, which may come later
// in another partition. The first of those is then at the offset in the partition.
type rowCopies struct {
	count     int
	partition kafka.Partition
	offset    int64
}

// copiesOverhead is what an entry takes in currentRows.copies.
const copiesOverhead = 128

func newCurrentRows(k *kafkaTable) *currentRows {
	identity := k.PhysicalFields()
	if len(k.PrimaryKey) > 0 {
		identity = k.primaryKeyPositions()
	}
	return &currentRows{
		latestRows:  newLatestRows(column.NewRows(k.Fields)),
		identity:    identity,
		copies:      map[rowDigest]rowCopies{},
		byRecordKey: map[uint64]string{},
	}
}

func (k *kafkaTable) primaryKeyPositions() (positions []int) {
	for _, name := range k.PrimaryKey {
		positions = append(positions, slices.IndexFunc(k.Fields, func(f sqltype.Field) bool { return f.Name == name }))
	}
	return positions
}

// hasKey reports whether a row has a value for each field of the primary key.
func (c *currentRows) hasKey(rows *column.Vector, row int) bool {
	return !slices.ContainsFunc(c.identity, func(position int) bool { return rows.Children[position].Nulls[row] })
}

// setKey puts the values of a row's identity in key.
func (c *currentRows) setKey(rows *column.Vector, row int) {
	c.key = c.key[:0]
	for _, position := range c.identity {
		c.key = rows.Children[position].AppendKey(c.key, row)
	}
}

// find returns the position of the row that has the primary key of another, or noRow.
func (c *currentRows) find(rows *column.Vector, row int) int {
	c.setKey(rows, row)
	if found, ok := c.index[string(c.key)]; ok {
		return found
	}
	return noRow
}

// put adds a row whose primary key is not there.
func (c *currentRows) put(rows *column.Vector, row int) {
	c.setKey(rows, row)
	c.addAtKey(rows, row)
}

// remove deletes a row that find has returned.
func (c *currentRows) remove(position int) {
	c.setKey(c.rows, position)
	c.removeAtKey()
}

func (c *currentRows) addAtKey(rows *column.Vector, row int) {
	c.index[string(c.key)] = c.rows.Len()
	c.indexBytes += int64(len(c.key) + keyOverhead)
	c.rows.AppendRow(rows, row)
	c.dead = append(c.dead, false)
}

func (c *currentRows) removeAtKey() {
	c.dead[c.index[string(c.key)]] = true
	c.indexBytes -= int64(len(c.key) + keyOverhead)
	delete(c.index, string(c.key))
}

// insert adds a row to a table without a primary key. A nil currentRows ignores it.
func (c *currentRows) insert(rows *column.Vector, row int) {
	if c == nil {
		return
	}
	digest := c.digestOf(rows, row)
	copies := c.copies[digest]
	copies.count++
	if copies.count > 0 {
		c.setCopyKey(digest, copies.count)
		c.addAtKey(rows, row)
	}
	c.setCopies(digest, copies)
}

// retract deletes one equal row from a table without a primary key. A nil currentRows ignores it.
func (c *currentRows) retract(rows *column.Vector, row int, record *kafka.Record) {
	if c == nil {
		return
	}
	digest := c.digestOf(rows, row)
	copies := c.copies[digest]
	if copies.count > 0 {
		c.setCopyKey(digest, copies.count)
		c.removeAtKey()
	} else if copies.count == 0 {
		copies.partition, copies.offset = record.Partition, record.Offset
	}
	copies.count--
	c.setCopies(digest, copies)
}

func (c *currentRows) digestOf(rows *column.Vector, row int) rowDigest {
	c.setKey(rows, row)
	return sha256.Sum256(c.key)
}

func (c *currentRows) setCopyKey(digest rowDigest, number int) {
	c.key = binary.AppendUvarint(append(c.key[:0], digest[:]...), uint64(number))
}

func (c *currentRows) setCopies(digest rowDigest, copies rowCopies) {
	entries := len(c.copies)
	if copies.count == 0 {
		delete(c.copies, digest)
	} else {
		c.copies[digest] = copies
	}
	c.indexBytes += int64(len(c.copies)-entries) * copiesOverhead
}

// firstUnmatched returns the place of the retraction with the lowest offset that has found no row, or nil.
func (c *currentRows) firstUnmatched() (first *kafka.Record) {
	for _, copies := range c.copies {
		if copies.count < 0 && (first == nil || copies.offset < first.Offset) {
			first = &kafka.Record{Partition: copies.partition, Offset: copies.offset}
		}
	}
	return first
}

// clear deletes all rows.
func (c *currentRows) clear() {
	*c.latestRows = *newLatestRows(column.New(c.rows.Type))
	c.copies = map[rowDigest]rowCopies{}
	c.byRecordKey = map[uint64]string{}
}
