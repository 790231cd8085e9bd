package flinkddl

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	day = 24 * time.Hour
	// longestInterval keeps sums of intervals from overflowing.
	longestInterval = 36500 * day
)

// unitLengths has the units whose length is fixed.
var unitLengths = map[string]time.Duration{
	"MILLISECOND": time.Millisecond, "SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour,
	"DAY": day, "WEEK": 7 * day,
}

var (
	// calendarUnits have no fixed length.
	calendarUnits = []string{"MONTH", "QUARTER", "YEAR"}
	// rangeUnits may stand on either side of the TO in INTERVAL '1:30' MINUTE TO SECOND.
	rangeUnits = []string{"DAY", "HOUR", "MINUTE", "SECOND"}
	// unsignedNumber has few enough digits to be cheap.
	unsignedNumber = regexp.MustCompile(`^(\d{1,20}(\.\d{0,20})?|\.\d{1,20})$`)
)

// ReadInterval reads a literal such as INTERVAL '1.5' MINUTES, INTERVAL '1:30' MINUTE TO SECOND or
// INTERVAL '90 seconds'. Its error is a phrase that goes after the name of what was read.
func ReadInterval(r *sqltext.Reader) (time.Duration, error) {
	isNegative := r.Accept("-")
	if !r.Accept("INTERVAL") {
		return 0, errNoInterval
	}
	isNegative = r.Accept("-") != isNegative
	r.Accept("+")
	value := r.Next()
	if value.Kind != sqltext.String && value.Kind != sqltext.Number {
		return 0, errNoInterval
	}
	text, hasMinus := strings.CutPrefix(strings.TrimSpace(value.Value), "-")
	parts := strings.FieldsFunc(strings.TrimPrefix(text, "+"), func(c rune) bool { return c == ' ' || c == ':' })
	numbers, units := parts, readUnits(r)
	if units == nil {
		numbers, units = splitPairs(parts)
	}
	length, err := sumOf(numbers, units)
	if isNegative != hasMinus {
		length = -length
	}
	return length, err
}

var errNoInterval = engine.Errorf(engine.Invalid, "must be a literal such as INTERVAL '10' MINUTE")

// readUnits reads the unit after an interval's value, or a range of units. It returns nil if none comes next.
func readUnits(r *sqltext.Reader) []string {
	first := readUnit(r)
	if first == "" {
		return nil
	}
	if !r.Accept("TO") {
		return []string{first}
	}
	from, to := slices.Index(rangeUnits, first), slices.Index(rangeUnits, readUnit(r))
	if from < 0 || to <= from {
		// sumOf refuses the empty unit.
		return []string{first, ""}
	}
	return rangeUnits[from : to+1]
}

// readUnit reads a unit and its precision, if those come next.
func readUnit(r *sqltext.Reader) string {
	unit := singular(r.Peek().Text)
	if unitLengths[unit] == 0 && !slices.Contains(calendarUnits, unit) {
		return ""
	}
	r.Next()
	r.Group()
	return unit
}

func singular(unit string) string { return strings.TrimSuffix(strings.ToUpper(unit), "S") }

// splitPairs separates the numbers and the units of a value such as '1 hour 30 minutes'.
func splitPairs(parts []string) (numbers, units []string) {
	for i, part := range parts {
		if i%2 == 0 {
			numbers = append(numbers, part)
		} else {
			units = append(units, singular(part))
		}
	}
	return numbers, units
}

// sumOf adds up numbers of units exactly.
func sumOf(numbers, units []string) (time.Duration, error) {
	if slices.ContainsFunc(units, func(unit string) bool { return slices.Contains(calendarUnits, unit) }) {
		return 0, engine.Errorf(engine.Unsupported, "cannot be in months or years, whose lengths differ. "+
			"Give it in days, or group by date_trunc('month', ...) without a window")
	}
	if len(numbers) == 0 || len(numbers) != len(units) {
		return 0, errNoInterval
	}
	milliseconds := new(big.Rat)
	for i, number := range numbers {
		unit := unitLengths[units[i]]
		if unit == 0 || !unsignedNumber.MatchString(number) {
			return 0, errNoInterval
		}
		count, _ := new(big.Rat).SetString(number) // The pattern has checked it.
		milliseconds.Add(milliseconds, count.Mul(count, big.NewRat(unit.Milliseconds(), 1)))
	}
	if !milliseconds.IsInt() {
		return 0, engine.Errorf(engine.Invalid, "must be a whole number of milliseconds")
	}
	if milliseconds.Cmp(big.NewRat(longestInterval.Milliseconds(), 1)) > 0 {
		return 0, engine.Errorf(engine.Invalid, "must be at most %d days", longestInterval/day)
	}
	return time.Duration(milliseconds.Num().Int64()) * time.Millisecond, nil
}
