package kafka

import (
	"container/heap"
	"math"
)

// ranking keeps the greatest of the numbers that it is given, as a heap with the least of those on top.
type ranking struct {
	size    int64
	numbers []int64
}

func (r *ranking) add(number int64) {
	switch {
	case int64(len(r.numbers)) < r.size:
		heap.Push(r, number)
	case number > r.numbers[0]:
		r.numbers[0] = number
		heap.Fix(r, 0)
	}
}

// threshold returns the least number that can be among the greatest, which is any while there are too few.
func (r *ranking) threshold() int64 {
	if int64(len(r.numbers)) < r.size {
		return math.MinInt64
	}
	return r.numbers[0]
}

func (r *ranking) Len() int           { return len(r.numbers) }
func (r *ranking) Less(i, j int) bool { return r.numbers[i] < r.numbers[j] }
func (r *ranking) Swap(i, j int)      { r.numbers[i], r.numbers[j] = r.numbers[j], r.numbers[i] }
func (r *ranking) Push(number any)    { r.numbers = append(r.numbers, number.(int64)) }

func (r *ranking) Pop() any {
	last := r.numbers[len(r.numbers)-1]
	r.numbers = r.numbers[:len(r.numbers)-1]
	return last
}
