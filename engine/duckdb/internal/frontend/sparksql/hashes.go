package sparksql

import "fmt"

func hashFunctions() table {
	return table{
		"md5":      takes(Binary).gives(String, "md5($1)"),
		"sha sha1": takes(Binary).gives(String, "sha1($1)"),
		"sha2": takes(Binary, Int).gives(String, ifPresent(2, "CASE WHEN $2 IN (0, 256) THEN sha256($1) "+
			"WHEN $2 IN (224, 384, 512) THEN error('sha2 supports only 256 bits') END")),
		"crc32":    takes(Binary).with(crc32),
		"hash":     takes(Any, repeated(Any)).with(chainedHash(Int, murmur3)),
		"xxhash64": takes(Any, repeated(Any)).with(chainedHash(BigInt, xxHash64)),
	}
}

// The hashes read bytes as a string of hexadecimal digits, and compute in a type that holds the product of two words.
var unsignedHuge = Type{kind: otherKind, other: "UHUGEINT"}

// swappedBytes reverses the bytes in hexadecimal digits.
func swappedBytes(digits string) string {
	return `reverse(regexp_replace(` + digits + `, '(.)(.)', '\2\1', 'g'))`
}

// words returns the whole words of a size in bytes, lowest byte first. It leaves out the whole blocks before them.
func words(digits expr, size, block int) expr {
	rest := "$1"
	if block > 0 {
		rest = fmt.Sprintf("right($1, length($1) %% %d)", 2*block)
	}
	return sql(arrayOf(unsignedHuge), fmt.Sprintf("list_transform(regexp_extract_all(%s, '.{%d}'), "+
		"lambda _word: CAST('0x' || %s AS UBIGINT))", rest, 2*size, swappedBytes("_word")), digits)
}

// wordBits is the size of a hash's numbers. Its methods write SQL that wraps around at that size.
type wordBits int

func (bits wordBits) wrapped(value string) string {
	return fmt.Sprintf("((%s) & CAST(%d AS UHUGEINT))", value, ^uint64(0)>>(64-bits))
}

// times returns value * factor + addend.
func (bits wordBits) times(value string, factor, addend uint64) string {
	return bits.wrapped(fmt.Sprintf("%s * CAST(%d AS UHUGEINT) + CAST(%d AS UHUGEINT)", value, factor, addend))
}

// rotated turns $1 to the left.
func (bits wordBits) rotated(by int) string {
	return bits.wrapped(fmt.Sprintf("($1 << %d) | ($1 >> %d)", by, int(bits)-by))
}

func exclusiveOr(a, b expr) expr { return sql(unsignedHuge, "xor($1, $2)", a, b) }

func crc32(c *call) expr {
	const (
		allOnes     = "4294967295"
		eightShifts = "list_reduce(range(8), lambda _sum, _bit: xor(_sum >> 1, (_sum & 1) * 3988292384), xor($1, $2))"
	)
	bytes := words(sql(String, "hex($1)", c.args[0]), 1, 0)
	sum := fold(bytes, literalOf(BigInt, allOnes), func(sum, next expr) expr {
		return sql(BigInt, eightShifts, sum, sql(BigInt, "$1", next))
	})
	return sql(BigInt, "xor($1, "+allOnes+")", sum)
}

// chainedHash makes the hash of each plain value the seed for the next, and passes over NULL.
func chainedHash(result Type, hash func(seed, digits expr) expr) func(c *call) expr {
	return func(c *call) expr {
		const firstSeed = "42"
		signBit := literalOf(hugeInt, fmt.Sprint(uint64(1)<<(integralBits[result.kind]-1)))
		unsigned := fold(allHashInputs(c.args), literalOf(unsignedHuge, firstSeed), hash)
		return sql(result, "xor(CAST($1 AS HUGEINT), $2) - $2", unsigned, signBit)
	}
}

// murmur3 is Spark's variant, in which each byte after the last whole word is a word of its own, with a sign.
func murmur3(seed, digits expr) expr {
	const bits wordBits = 32
	tail := mapElements(words(digits, 1, 4), func(b expr) expr {
		return sql(unsignedHuge, "$1 + ($1 >> 7) * 4294967040", b)
	})
	all := sql(arrayOf(unsignedHuge), "$1 || $2", words(digits, 4, 0), tail)
	hash := fold(all, seed, func(hash, word expr) expr {
		word = pipe(word, bits.times("$1", 0xcc9e2d51, 0), bits.times(bits.rotated(15), 0x1b873593, 0))
		return pipe(exclusiveOr(hash, word), bits.times(bits.rotated(13), 5, 0xe6546b64))
	})
	return pipe(exclusiveOr(hash, byteCount(digits)), bits.times("xor($1, $1 >> 16)", 0x85ebca6b, 0),
		bits.times("xor($1, $1 >> 13)", 0xc2b2ae35, 0), "xor($1, $1 >> 16)")
}

func byteCount(digits expr) expr { return sql(unsignedHuge, "length($1) // 2", digits) }

// The primes of XXH64.
const (
	xxPrime1 = 0x9E3779B185EBCA87
	xxPrime2 = 0xC2B2AE3D27D4EB4F
	xxPrime3 = 0x165667B19E3779F9
	xxPrime4 = 0x85EBCA77C2B2AE63
	xxPrime5 = 0x27D4EB2F165667C5

	xxBits wordBits = 64
)

func xxHash64(seed, digits expr) expr {
	start := sql(unsignedHuge, xxBits.wrapped("CASE WHEN $1 < 32 THEN $2 ELSE $3 END + $1"),
		byteCount(digits), pipe(seed, xxBits.times("$1", 1, xxPrime5)), xxStripes(seed, digits))
	hash := fold(words(digits, 8, 32), start, func(hash, word expr) expr {
		return pipe(exclusiveOr(hash, xxRound(intLiteral(0), word)), xxBits.times(xxBits.rotated(27), xxPrime1, xxPrime4))
	})
	hash = fold(words(digits, 4, 8), hash, func(hash, word expr) expr {
		word = pipe(word, xxBits.times("$1", xxPrime1, 0))
		return pipe(exclusiveOr(hash, word), xxBits.times(xxBits.rotated(23), xxPrime2, xxPrime3))
	})
	hash = fold(words(digits, 1, 4), hash, func(hash, word expr) expr {
		word = pipe(word, xxBits.times("$1", xxPrime5, 0))
		return pipe(exclusiveOr(hash, word), xxBits.times(xxBits.rotated(11), xxPrime1, 0))
	})
	return pipe(hash, xxBits.times("xor($1, $1 >> 33)", xxPrime2, 0), xxBits.times("xor($1, $1 >> 29)", xxPrime3, 0),
		"xor($1, $1 >> 32)")
}

func xxRound(lane, word expr) expr {
	sum := sql(unsignedHuge, xxBits.wrapped("$1 + "+xxBits.times("$2", xxPrime2, 0)), lane, word)
	return pipe(sum, xxBits.times(xxBits.rotated(31), xxPrime1, 0))
}

// xxStripes hashes the whole blocks of 32 bytes, each of which has a word for each of four lanes.
func xxStripes(seed, digits expr) expr {
	offsets := fmt.Sprintf("CAST([%d, %d, 0, %d] AS UHUGEINT[])",
		uint64((xxPrime1+xxPrime2)%(1<<64)), uint64(xxPrime2), uint64(1<<64-xxPrime1))
	lanes := mapElements(sql(arrayOf(Int), "range(4)"), func(i expr) expr {
		own := sql(arrayOf(unsignedHuge),
			"list_filter($1, lambda _w, _at: (_at - 1) % 4 = $2 AND _at <= $3 // 32 * 4)", words(digits, 8, 0), i,
			sql(BigInt, "$1", byteCount(digits)))
		return fold(own, sql(unsignedHuge, xxBits.wrapped("$1 + "+offsets+"[$2 + 1]"), seed, i), xxRound)
	})
	return share(func(x ...expr) expr {
		var turned []expr
		for i, by := range []int{1, 7, 12, 18} {
			turned = append(turned, pipe(sql(unsignedHuge, "$1[$2]", x[0], intLiteral(i+1)), xxBits.rotated(by)))
		}
		return fold(x[0], pipe(infix("+", turned), xxBits.wrapped("$1")), func(hash, lane expr) expr {
			return pipe(exclusiveOr(hash, xxRound(intLiteral(0), lane)), xxBits.times("$1", xxPrime1, xxPrime4))
		})
	}, lanes)
}

func allHashInputs(values []expr) expr {
	return sql(arrayOf(String), "flatten([$*])", mapped(values, hashInputs)...)
}

// hashInputs returns the bytes of each plain value in a value. It is NULL for NULL.
func hashInputs(value expr) expr {
	input := func(digits string, value expr) expr { return sql(arrayOf(String), ifPresent(1, "["+digits+"]"), value) }
	const longDigits = "lpad(hex($1), 16, '0')"
	switch t := value.typ; {
	case t.is(String, Binary):
		return input("hex($1)", value)
	case t.is(Void, Boolean, TinyInt, SmallInt, Int):
		return input(swappedBytes("right("+longDigits+", 8)"), cast(value, BigInt))
	case t.is(BigInt):
		return input(swappedBytes(longDigits), value)
	case t.is(Date):
		return hashInputs(sql(Int, "$1 - DATE '1970-01-01'", value))
	case t.is(Timestamp, TimestampNTZ):
		return hashInputs(sql(BigInt, "epoch_us($1)", value))
	case t.isDecimal() && t.precision <= 18:
		return hashInputs(sql(BigInt, "$1", unscaled(value, t.scale)))
	case t.is(Double): // Java has one NaN, and Spark one zero.
		return hashInputs(sql(BigInt, "CASE WHEN isnan($1) THEN 9221120237041090560 WHEN $1 = 0 THEN 0 "+
			"ELSE CAST(CAST($1 AS BIT) AS BIGINT) END", value))
	case t.isArray():
		return sql(arrayOf(String), "flatten($1)", mapElements(value, hashInputs))
	case t.isStruct():
		return share(func(x ...expr) expr { return allHashInputs(fieldsIn(x[0])) }, value)
	}
	return refuse("a hash of the type %s", value.typ)
}
