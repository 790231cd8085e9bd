// Package ranges describes the parts of a topic that a read wants, by partition, offset and time.
// Start with [Boxes]. A description may hold more records than were asked for, but never fewer.
package ranges

import (
	"math"
	"slices"
)

// Span is the numbers from Min to Max, both included.
type Span struct{ Min, Max int64 }

// Everything is the span of all numbers.
var Everything = Span{math.MinInt64, math.MaxInt64}

// And returns the numbers that are in both spans.
func (s Span) And(other Span) Span { return Span{max(s.Min, other.Min), min(s.Max, other.Max)} }

// hull returns the smallest span that holds both.
func (s Span) hull(other Span) Span { return Span{min(s.Min, other.Min), max(s.Max, other.Max)} }

func (s Span) contains(number int64) bool { return s.Min <= number && number <= s.Max }

func (s Span) isEmpty() bool { return s.Min > s.Max }

// Box is the records that lie in all three spans. Millis is a record's timestamp.
type Box struct{ Partition, Offset, Millis Span }

// WholeTopic is the box of all records.
var WholeTopic = Box{Everything, Everything, Everything}

// And returns the records that are in both boxes.
func (b Box) And(other Box) Box {
	return Box{b.Partition.And(other.Partition), b.Offset.And(other.Offset), b.Millis.And(other.Millis)}
}

func (b Box) isEmpty() bool { return b.Partition.isEmpty() || b.Offset.isEmpty() || b.Millis.isEmpty() }

// Boxes is the records that lie in any of the boxes. Nil is every record, whereas an empty list is none.
type Boxes []Box

// maxBoxes bounds a list. Where it would grow longer, Or and And return more records instead.
const maxBoxes = 1024

// In returns one box around the offsets and times that are wanted of a partition, and whether any are.
func (b Boxes) In(partition int32) (around Box, wanted bool) {
	if b == nil {
		return WholeTopic, true
	}
	for _, box := range b {
		if !box.Partition.contains(int64(partition)) {
			continue
		}
		if !wanted {
			around = box
			wanted = true
		}
		around.Offset = around.Offset.hull(box.Offset)
		around.Millis = around.Millis.hull(box.Millis)
	}
	return around, wanted
}

// Covers reports whether each of the other boxes lies within one of these.
func (b Boxes) Covers(other Boxes) bool {
	if b == nil {
		return true
	}
	if other == nil {
		return false
	}
	for _, inner := range other {
		holdsInner := func(outer Box) bool { return inner.And(outer) == inner }
		if !slices.ContainsFunc(b, holdsInner) {
			return false
		}
	}
	return true
}

// Or returns the records that are in either list.
func (b Boxes) Or(other Boxes) Boxes {
	if b == nil || other == nil || len(b)+len(other) > maxBoxes {
		return nil
	}
	// slices.Concat would make nil, which is every record, of two empty lists.
	return append(append(Boxes{}, b...), other...)
}

// And returns the records that are in both lists.
func (b Boxes) And(other Boxes) Boxes {
	if b == nil {
		return other
	}
	if other == nil || len(b)*len(other) > maxBoxes {
		return b
	}
	both := Boxes{}
	for _, mine := range b {
		for _, theirs := range other {
			if overlap := mine.And(theirs); !overlap.isEmpty() {
				both = append(both, overlap)
			}
		}
	}
	return both
}
