package format

import "time"

// This file reads the usual spellings of numbers and timestamps, without allocating.
// The general parsers, scaleNumber and parseTimestamp, get whatever it declines.

// int64Digits is how many digits always fit an int64.
const int64Digits = 18

var powersOfTen = func() (powers [int64Digits + 1]int64) {
	powers[0] = 1
	for i := range int64Digits {
		powers[i+1] = powers[i] * 10
	}
	return powers
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// usualNumber returns a number such as -12.5 times ten to the power of scale, if that is whole and short.
func usualNumber(text []byte, scale int) (unscaled int64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	digits := 0
	missingZeros := scale
	inFraction := false
	for _, c := range text {
		switch {
		case isDigit(c):
			unscaled = unscaled*10 + int64(c-'0')
			digits++
			if inFraction {
				missingZeros--
			}
		case c == '.' && !inFraction:
			inFraction = true
		default:
			return 0, false
		}
	}
	if digits == 0 || missingZeros < 0 || digits+missingZeros > int64Digits {
		return 0, false
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled * powersOfTen[missingZeros], true
}

// usualTimestamp reads "2024-02-29 13:45:00", also with a T, a fraction or a Z.
func usualTimestamp(text []byte) (_ time.Time, ok bool) {
	const length = len(time.DateTime)
	if len(text) > length && text[len(text)-1] == 'Z' {
		text = text[:len(text)-1]
	}
	if len(text) < length || !hasTimestampSeparators(text) {
		return time.Time{}, false
	}
	year, month, day := digitsValue(text[:4]), digitsValue(text[5:7]), digitsValue(text[8:10])
	hour, minute, second := digitsValue(text[11:13]), digitsValue(text[14:16]), digitsValue(text[17:19])
	nanos := fractionNanos(text[length:])
	isDate := year >= 0 && 1 <= month && month <= 12 && day >= 1
	isClock := min(hour, minute, second, nanos) >= 0 && hour < 24 && minute < 60 && second < 60
	if !isDate || !isClock {
		return time.Time{}, false
	}
	moment := time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	// time.Date carries a day that its month lacks over into the next.
	return moment, day <= 28 || moment.Day() == day
}

func hasTimestampSeparators(text []byte) bool {
	return text[4] == '-' && text[7] == '-' && (text[10] == ' ' || text[10] == 'T') &&
		text[13] == ':' && text[16] == ':'
}

// digitsValue returns the number that a few digits spell, or -1 if one of them is no digit.
func digitsValue(digits []byte) int {
	value := 0
	for _, c := range digits {
		if !isDigit(c) {
			return -1
		}
		value = value*10 + int(c-'0')
	}
	return value
}

// fractionNanos returns the nanoseconds of a fraction such as ".125", zero for none, or a negative number for any
// other text.
func fractionNanos(fraction []byte) int {
	if len(fraction) == 0 {
		return 0
	}
	digits := fraction[1:]
	if fraction[0] != '.' || len(digits) == 0 || len(digits) > nanosecondDigits {
		return -1
	}
	return digitsValue(digits) * int(powersOfTen[nanosecondDigits-len(digits)])
}
