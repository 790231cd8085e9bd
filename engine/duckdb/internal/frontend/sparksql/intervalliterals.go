package sparksql

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// intervalLiteral gets the parts of an INTERVAL, with its units in lower case:
// ("1 day"), ("-1", "day", "2.5", "hours") or ("1-2", "year to month").
func intervalLiteral(parts []string) expr {
	written := strings.Join(parts, " ")
	if len(parts) == 1 {
		parts = strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(parts[0])), "interval "))
	}
	read := readIntervalCounts
	if len(parts) == 2 && strings.Contains(parts[1], " to ") {
		read = readIntervalRange
	}
	t, amount, ok := read(parts)
	limit := int64(math.MaxInt64)
	if t.is(YearMonth) {
		limit = math.MaxInt32
	}
	if !ok || !amount.IsInt64() || amount.Int64() > limit || amount.Int64() < -limit-1 {
		return invalid("INTERVAL %s is malformed or too long, or mixes months with days", written)
	}
	if t.is(YearMonth) {
		return plain(t, fmt.Sprintf("to_months(%d)", amount))
	}
	micros := amount.Int64()
	return sql(t, fmt.Sprintf("'%d days %d microseconds'", micros/microsPerDay, micros%microsPerDay))
}

// unitCount matches a count of one unit. Only seconds can have a fraction.
var unitCount = regexp.MustCompile(`^[+-]?\d{1,19}(\.\d{1,9})?$`)

// countOf returns the months or the microseconds in so many units.
func countOf(count, unit string) (_ *big.Int, ok bool) {
	match := unitCount.FindStringSubmatch(strings.TrimSpace(count))
	if match == nil || match[1] != "" && unit != "second" || !slices.Contains(literalUnits, unit) {
		return nil, false
	}
	exact, _ := new(big.Rat).SetString(match[0])
	exact.Mul(exact, big.NewRat(unitLength(unit), 1))
	return new(big.Int).Quo(exact.Num(), exact.Denom()), true
}

// readIntervalCounts adds up pairs of a count and a unit. The type spans the units.
func readIntervalCounts(parts []string) (t Type, amount *big.Int, ok bool) {
	amount = new(big.Int)
	for pair := range slices.Chunk(parts, 2) {
		unit := strings.TrimSuffix(pair[len(pair)-1], "s")
		count, isCount := countOf(pair[0], unit)
		if !isCount {
			return t, nil, false
		}
		amount.Add(amount, count)
		if within, ok := map[string]string{"week": "day", "millisecond": "second", "microsecond": "second"}[unit]; ok {
			unit = within
		}
		if t, ok = widerType(t, intervalOf(unit, unit)); !ok {
			return t, nil, false
		}
	}
	return t, amount, ok
}

// readIntervalRange reads the likes of ("-1 02:03", "day to minute").
func readIntervalRange(parts []string) (t Type, amount *big.Int, ok bool) {
	t, ok = parseType("interval " + parts[1])
	if !ok || !t.isInterval() {
		return t, nil, false
	}
	units := unitsOf(t)
	pattern := `^([+-]?)(\d+)`
	for _, unit := range units[1:] {
		pattern += unitSeparators[unit] + `(\d\d?(?:\.\d+)?)`
	}
	match := regexp.MustCompile(pattern + "$").FindStringSubmatch(strings.TrimSpace(parts[0]))
	if match == nil {
		return t, nil, false
	}
	amount = new(big.Int)
	for i, unit := range units {
		count, isCount := countOf(match[2+i], unit)
		if !isCount || i > 0 && count.Int64() >= unitLength(units[i-1]) {
			return t, nil, false
		}
		amount.Add(amount, count)
	}
	if match[1] == "-" {
		amount.Neg(amount)
	}
	return t, amount, true
}
