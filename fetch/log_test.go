package fetch

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestALogKeepsItsNewestLinesAndCountsTheRest(t *testing.T) {
	log := NewLog(newBudget(t, Limits{}))
	for n := range maxLogLines + 3 {
		log.Add(strconv.Itoa(n))
	}
	testkit.Equal(t, len(log.Fetch(Request{MaxRows: 0})), 0)
	testkit.Equal(t, log.Fetch(Request{MaxRows: 2}), []string{"(3 earlier lines were dropped)", "3"})
	testkit.Equal(t, log.Lines()[0], "3")
	testkit.Equal(t, log.Fetch(Request{MaxRows: 2}), []string{"4", "5"})
	testkit.Equal(t, log.Fetch(Request{MaxRows: 2, Direction: First})[1], "3")
	log.Close()
	log.Add("late")
	testkit.Equal(t, len(log.Lines()), 0)
}

func TestLogsGetShorterAsTheyFillTheBudget(t *testing.T) {
	const limit = 64 << 10
	budget := newBudget(t, Limits{Memory: limit})
	for range 100 {
		log := NewLog(budget)
		defer log.Close()
		for range 10 {
			log.Add(strings.Repeat("x", 10*maxLogLineBytes))
		}
	}
	used := budget.Usage().Memory
	testkit.Equal(t, used > limit/4 && used <= limit/8*3, true)
}
