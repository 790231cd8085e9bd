package admission

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func units(setting string, count, limit int64) Need {
	return Need{Resource{Setting: setting}, count, limit}
}

// desk names a request by its user's letter and a number, and notes the order of the answers.
type desk struct {
	*Controller
	t       *testing.T
	mu      sync.Mutex
	answers []string
	places  map[string][]int
}

func withDesk(t *testing.T, queueLength int, test func(*testing.T, *desk)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &desk{Controller: New(queueLength, time.Hour), t: t, places: map[string][]int{}})
	})
}

func (d *desk) locked(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	work()
}

func (d *desk) ask(id string, needs ...Need) {
	go func() {
		waiting := func(place int, _ Need) { d.locked(func() { d.places[id] = append(d.places[id], place) }) }
		answer := id
		if err := d.Reserve(d.t.Context(), Request{ID: id, User: id[:1], Needs: needs, Waiting: waiting}); err != nil {
			answer += ": " + err.Error()
		}
		d.locked(func() { d.answers = append(d.answers, answer) })
	}()
	synctest.Wait()
}

// answered returns the answers since it was last called.
func (d *desk) answered() (answers string) {
	synctest.Wait()
	d.locked(func() { answers, d.answers = strings.Join(d.answers, " "), nil })
	return answers
}

// Two layers each take one of two units for a query. Taken one by one, two queries would get one each and wait
// for ever.
func TestTwoQueriesThatEachNeedBothUnits(t *testing.T) {
	withDesk(t, 10, func(t *testing.T, d *desk) {
		d.ask("x1", units("buffers", 1, 2))
		d.ask("a1", units("buffers", 1, 2), units("buffers", 1, 2))
		d.ask("b1", units("buffers", 1, 2), units("buffers", 1, 2))
		testkit.Equal(t, d.answered(), "x1")
		testkit.Equal(t, d.Used(Resource{Setting: "buffers"}), int64(1))
		// The free unit is kept for those who wait, or small requests would starve them.
		d.ask("y1", units("buffers", 1, 2))
		for _, step := range [][2]string{{"x1", "a1"}, {"a1", "b1"}, {"b1", "y1"}} {
			d.Release(step[0])
			testkit.Equal(t, d.answered(), step[1])
		}
		d.ask("y1", units("buffers", 1, 2))
		testkit.Contains(t, d.answered(), "while it holds")
	})
}

func TestUsersTakeTurnsAndSeeTheirPlace(t *testing.T) {
	withDesk(t, 10, func(t *testing.T, d *desk) {
		for id := range strings.FieldsSeq("a0 a1 a2 a3 b1 b2 c1") {
			d.ask(id, units("queries", 1, 1))
		}
		var order []string
		for id := d.answered(); id != ""; id = d.answered() {
			time.Sleep(1500 * time.Millisecond)
			order = append(order, id)
			d.Release(id)
		}
		testkit.Equal(t, strings.Join(order, " "), "a0 a1 b1 c1 a2 b2 a3")
		testkit.Equal(t, d.places["b2"], []int{4, 5, 4, 3, 2, 1})
	})
}

func TestOneThatWaitsHoldsUpOnlyThoseWhoNeedTheSame(t *testing.T) {
	withDesk(t, 10, func(t *testing.T, d *desk) {
		d.ask("a1", units("streams", 1, 1))
		d.ask("a2", units("streams", 1, 1), units("queries", 1, 1))
		d.ask("a3", units("queries", 1, 1))
		testkit.Equal(t, d.answered(), "a1 a3")
		testkit.Fails(t, d.Exchange("a3", []Need{units("streams", 1, 1)}), "streams, which is 1")
		testkit.Equal(t, d.Used(Resource{Setting: "queries"}), 1)
	})
}

func TestRefusals(t *testing.T) {
	withDesk(t, 2, func(t *testing.T, d *desk) {
		one := units("queries", 1, 1)
		d.ask("a0", one, one)
		testkit.Contains(t, d.answered(), "can never run")
		for id := range strings.FieldsSeq("a1 a2 a3 a4") {
			d.ask(id, one)
		}
		testkit.Contains(t, d.answered(), "a1 a4: ", "limits.queue, which is 2")
		d.ask("b1", one)
		testkit.Contains(t, d.answered(), "a3: ", "limits.queue, which is 2")
		time.Sleep(time.Hour)
		testkit.Equal(t, strings.Count(d.answered(), "limits.queue_timeout, which is 1h0m0s, at the limit queries"), 2)
		testkit.Equal(t, d.Waiting(), 0)
	})
}

func TestLargeRequestsTakeMoreOfTheQueue(t *testing.T) {
	withDesk(t, 10, func(t *testing.T, d *desk) {
		d.ask("a1", units("queries", 1, 1))
		err := d.Reserve(t.Context(), Request{ID: "b1", User: "b", Needs: []Need{units("queries", 1, 1)}, Bytes: 1 << 20})
		testkit.Fails(t, err, "limits.queue")
	})
}

// With no timeout, a deadlock or a starved request would leave the bubble blocked.
func TestRandomSchedulesKeepEveryLimitAndEnd(t *testing.T) {
	limits := []int64{1, 2, 3, 5}
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			c := New(1000, 0)
			var held [4]atomic.Int64
			var requests sync.WaitGroup
			for i := range uint64(80) {
				random := rand.New(rand.NewPCG(seed, i))
				requests.Go(func() {
					time.Sleep(time.Duration(random.IntN(30)) * time.Second)
					request := Request{ID: fmt.Sprint(i), User: fmt.Sprint(random.IntN(5)), Waiting: func(int, Need) {}}
					var counts [4]int64
					for _, r := range random.Perm(4)[:1+random.IntN(3)] {
						counts[r] = 1 + random.Int64N(limits[r])
						request.Needs = append(request.Needs, units(fmt.Sprint(r), counts[r], limits[r]))
					}
					patience := []time.Duration{time.Duration(random.IntN(9)) * time.Second, time.Hour, time.Hour}[random.IntN(3)]
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					if err := c.Reserve(ctx, request); err != nil {
						testkit.Equal(t, patience < time.Hour, true)
						return
					}
					for r, count := range counts {
						testkit.Equal(t, held[r].Add(count) <= limits[r], true)
					}
					time.Sleep(time.Duration(random.IntN(3)) * time.Second)
					for r, count := range counts {
						held[r].Add(-count)
					}
					c.Release(request.ID)
				})
			}
			requests.Wait()
			testkit.Equal(t, len(c.used)+len(c.grants)+len(c.lines)+c.waiting+c.places, 0)
		})
	}
}

func TestAShortenedQueueRefusesOnlyNewcomers(t *testing.T) {
	withDesk(t, 2, func(t *testing.T, d *desk) {
		for _, id := range []string{"a1", "a2", "a3"} {
			d.ask(id, units("slots", 1, 1))
		}
		testkit.Equal(t, d.answered(), "a1")
		d.Reconfigure(1, 0)
		d.ask("a4", units("slots", 1, 1))
		testkit.Contains(t, d.answered(), "a4: The statement was not run")
		testkit.Equal(t, d.Waiting(), 2)
	})
}
