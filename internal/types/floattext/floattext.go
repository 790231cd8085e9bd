// Package floattext spells a double for people.
package floattext

import (
	"math"
	"strconv"
)

// Format uses an exponent only for the very large and the very small.
func Format(v float64) string {
	switch size := math.Abs(v); {
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.FormatFloat(v, 'g', -1, 64)
	default:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
}
