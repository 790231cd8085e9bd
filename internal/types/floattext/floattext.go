// Package floattext spells a double for people.
package floattext

import (
	"math"
	"strconv"
)

// Format returns the shortest text that reads back as v. Only the very large and the very small get an exponent.
func Format(v float64) string {
	size := math.Abs(v)
	isTiny := size != 0 && size < 1e-6
	switch {
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	case isTiny || size >= 1e21:
		return strconv.FormatFloat(v, 'g', -1, 64)
	default:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
}
