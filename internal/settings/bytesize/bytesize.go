// Package bytesize reads and writes sizes such as 256MiB.
package bytesize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Bytes is a size, written as a number with an optional unit: 256MiB, 1.5GB.
type Bytes int64

var byteUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// UnmarshalText parses a size.
func (b *Bytes) UnmarshalText(text []byte) error {
	digits := strings.TrimRightFunc(string(text), unicode.IsLetter)
	unit, known := byteUnits[strings.ToLower(string(text[len(digits):]))]
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || !known || number < 0 || number*unit >= math.MaxInt64 {
		return fmt.Errorf("want a size such as 256MiB, not %q", text)
	}
	*b = Bytes(number * unit)
	return nil
}

// String writes the size in the largest binary unit that is exact.
func (b Bytes) String() string {
	for i, unit := range []string{"TiB", "GiB", "MiB", "KiB"} {
		if size := Bytes(1) << (40 - 10*i); b != 0 && b%size == 0 {
			return fmt.Sprintf("%d%s", b/size, unit)
		}
	}
	return fmt.Sprintf("%dB", int64(b))
}
