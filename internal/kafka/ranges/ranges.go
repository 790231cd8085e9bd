// Package ranges describes the parts of a topic that a read wants, by partition, offset and time.
package ranges

import (
	"math"
	"slices"
)

// Span includes both its ends.
type Span struct{ Min, Max int64 }

// Everything is the span of all numbers.
var Everything = Span{math.MinInt64, math.MaxInt64}

func (s Span) And(other Span) Span  { return Span{max(s.Min, other.Min), min(s.Max, other.Max)} }
func (s Span) hull(other Span) Span { return Span{min(s.Min, other.Min), max(s.Max, other.Max)} }
func (s Span) isEmpty() bool        { return s.Min > s.Max }

// Box is the records that lie in all three spans.
type Box struct{ Partition, Offset, Millis Span }

// WholeTopic is the box of all records.
var WholeTopic = Box{Everything, Everything, Everything}

func (b Box) And(other Box) Box {
	return Box{b.Partition.And(other.Partition), b.Offset.And(other.Offset), b.Millis.And(other.Millis)}
}

// Boxes is the records that lie in any of them. Nil is every record.
type Boxes []Box

const maxBoxes = 1024

// In returns a box around all that is wanted of a partition.
func (b Boxes) In(partition int32) (around Box, wanted bool) {
	if b == nil {
		return WholeTopic, true
	}
	for _, box := range b {
		switch index := int64(partition); {
		case index < box.Partition.Min || index > box.Partition.Max:
		case wanted:
			around.Offset, around.Millis = around.Offset.hull(box.Offset), around.Millis.hull(box.Millis)
		default:
			around, wanted = box, true
		}
	}
	return around, wanted
}

// Covers reports whether each of the other boxes lies within one of these.
func (b Boxes) Covers(other Boxes) bool {
	return b == nil || other != nil && !slices.ContainsFunc(other, func(inner Box) bool {
		return !slices.ContainsFunc(b, func(outer Box) bool { return inner.And(outer) == inner })
	})
}

func (b Boxes) Or(other Boxes) Boxes {
	if b == nil || other == nil || len(b)+len(other) > maxBoxes {
		return nil
	}
	return append(append(Boxes{}, b...), other...)
}

func (b Boxes) And(other Boxes) Boxes {
	if b == nil {
		return other
	} else if other == nil || len(b)*len(other) > maxBoxes {
		return b
	}
	both := Boxes{}
	for _, x := range b {
		for _, y := range other {
			box := x.And(y)
			if !box.Partition.isEmpty() && !box.Offset.isEmpty() && !box.Millis.isEmpty() {
				both = append(both, box)
			}
		}
	}
	return both
}
