//go:build interop

package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// digest is the three numbers that a view's summary has for a partition. They are zero if it has no row.
type digest [3]int64

// snapshot is one read of a view, by partition.
type snapshot map[int32]digest

// viewReader reads keptViews over and over, and keeps each state that differs from the one before.
type viewReader struct {
	address string
	// kills counts the starts and the ends of kills, so it is odd during one.
	kills atomic.Int64

	mu   sync.Mutex
	seen map[string][]snapshot
}

// excuseErrors lets reads fail until end is called. At any other time a failed read fails the test.
func (r *viewReader) excuseErrors() (end func()) {
	r.kills.Add(1)
	return func() { r.kills.Add(1) }
}

func (r *viewReader) states(view string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.seen[view])
}

func (r *viewReader) run(ctx context.Context) error {
	pace := time.NewTicker(25 * time.Millisecond)
	defer pace.Stop()
	for ctx.Err() == nil {
		before := r.kills.Load()
		client, err := thrift.Connect(ctx, thrift.Endpoint{Address: r.address}, nil)
		if err == nil {
			err = errors.Join(r.readAll(ctx, client), client.Close(ctx))
		}
		isExcused := before%2 == 1 || r.kills.Load() != before || ctx.Err() != nil
		if err != nil && !isExcused {
			return fmt.Errorf("the reader: %w", err)
		}
		<-pace.C
	}
	return nil
}

func (r *viewReader) readAll(ctx context.Context, client *thrift.Client) error {
	for _, view := range keptViews {
		state, err := readSnapshot(ctx, client, view)
		if err != nil {
			return err
		}
		r.mu.Lock()
		if seen := r.seen[view.name]; len(seen) == 0 || !maps.Equal(seen[len(seen)-1], state) {
			r.seen[view.name] = append(seen, state)
		}
		r.mu.Unlock()
	}
	return nil
}

func readSnapshot(ctx context.Context, client *thrift.Client, view keptView) (snapshot, error) {
	operation, err := client.Submit(ctx, "SELECT COLUMNS(*)::BIGINT FROM ("+view.summary+")")
	if err != nil {
		return nil, err
	}
	state := snapshot{}
	for {
		rows, err := operation.Fetch(ctx, 100)
		if eof.Is(err) {
			return state, operation.Close(ctx)
		}
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			state[int32(row[0].(int64))] = digest{row[1].(int64), row[2].(int64), row[3].(int64)}
		}
	}
}

// checkPrefixes compares the states that a view was seen in with the committed records, as another client read them.
// Each must have exactly a prefix of each partition, and none shorter than the state before had.
// A record that is lost, counted twice or aborted, or half of a batch, gives numbers that no prefix has.
func checkPrefixes(t *testing.T, view keptView, committed []*kgo.Record, seen []snapshot) {
	for partition, digests := range digestPrefixes(t, view, committed) {
		length := 0
		for i, state := range seen {
			further := slices.Index(digests[length:], state[partition])
			if further < 0 {
				t.Fatalf("state %d of %d of the view %s has %v for partition %d. No prefix of %d or more records has that",
					i, len(seen), view.name, state[partition], partition, length)
			}
			length += further
		}
	}
}

// digestPrefixes returns for each partition the digest of each prefix, by its length.
func digestPrefixes(t *testing.T, view keptView, committed []*kgo.Record) map[int32][]digest {
	prefixes := map[int32][]digest{}
	models := map[int32]func(payment) digest{}
	for _, record := range committed {
		if models[record.Partition] == nil {
			models[record.Partition] = view.newModel()
			prefixes[record.Partition] = []digest{{}}
		}
		p := payment{isDeleted: record.Value == nil}
		text := record.Value
		if p.isDeleted {
			text = record.Key
		}
		testkit.Must(t, json.Unmarshal(text, &p))
		prefixes[record.Partition] = append(prefixes[record.Partition], models[record.Partition](p))
	}
	return prefixes
}

// modelPayments counts the payments, their cents, and the distinct pairs of customer and item.
func modelPayments() func(payment) digest {
	var count, cents int64
	pairs := map[payment]bool{}
	return func(p payment) digest {
		count++
		cents += p.Cents
		pairs[payment{Customer: p.Customer, Item: p.Item}] = true
		return digest{count, cents, int64(len(pairs))}
	}
}

// modelAccounts counts the accounts that exist, and sums their cents and their kinds.
func modelAccounts() func(payment) digest {
	accounts := map[int]payment{}
	return func(p payment) digest {
		accounts[p.Customer] = p
		if p.isDeleted {
			delete(accounts, p.Customer)
		}
		var cents, kinds int64
		for _, account := range accounts {
			cents += account.Cents
			kinds += account.Item % 5
		}
		return digest{int64(len(accounts)), cents, kinds}
	}
}
