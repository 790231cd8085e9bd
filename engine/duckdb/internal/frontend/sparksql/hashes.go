package sparksql

import "fmt"

func hashFunctions() table {
	return table{
		"md5":      takes(Binary).gives(String, "md5($1)"),
		"sha sha1": takes(Binary).gives(String, "sha1($1)"),
		"sha2": takes(Binary, Int).gives(String, ifPresent(2, "CASE WHEN $2 IN (0, 256) THEN sha256($1) "+
			"WHEN $2 IN (224, 384, 512) THEN error('sha2 supports only 256 bits') END")),
		"crc32": takes(Binary).with(crc32),
		"hash":  takes(Any, repeated(Any)).with(murmurHash),
	}
}

// byteValues returns bytes as numbers from 0 to 255.
func byteValues(bytes expr) expr {
	const template = "list_transform(regexp_extract_all(hex($1), '..'), lambda _pair: CAST('0x' || _pair AS BIGINT))"
	return sql(arrayOf(BigInt), template, bytes)
}

const low32Bits = "4294967295"

func crc32(c *call) expr {
	const eightShifts = "list_reduce(range(8), lambda _sum, _bit: xor(_sum >> 1, (_sum & 1) * 3988292384), xor($1, $2))"
	sum := fold(byteValues(c.args[0]), literalOf(BigInt, low32Bits), func(sum, next expr) expr {
		return sql(BigInt, eightShifts, sum, next)
	})
	return sql(BigInt, "xor($1, "+low32Bits+")", sum)
}

// murmurHash is Murmur3 with 32 bits. The hash of each plain value is the seed for the next, and NULL is passed over.
func murmurHash(c *call) expr {
	const seed = "42"
	hash := fold(allHashInputs(c.args), literalOf(BigInt, seed), func(seed, input expr) expr {
		mixed := fold(fieldAt(input, 0), seed, murmurRound)
		return pipe(BigInt, sql(BigInt, "xor($1, $2)", mixed, fieldAt(input, 1)),
			times32("xor($1, $1 >> 16)", 0x85ebca6b), times32("xor($1, $1 >> 13)", 0xc2b2ae35), "xor($1, $1 >> 16)")
	})
	return sql(Int, "xor($1, 2147483648) - 2147483648", hash)
}

func murmurRound(hash, word expr) expr {
	word = pipe(BigInt, word, times32("$1 & "+low32Bits, 0xcc9e2d51), times32("($1 << 15) | ($1 >> 17)", 0x1b873593))
	return sql(BigInt, "((($1 << 13) | ($1 >> 19)) * 5 + 3864292196) & "+low32Bits, sql(BigInt, "xor($1, $2)", hash, word))
}

func times32(value string, factor uint32) string {
	return fmt.Sprintf("(CAST(%s AS HUGEINT) * %d) & %s", value, factor, low32Bits)
}

// hashInput is a plain value as Murmur3 reads it: words of 32 bits, and a length in bytes.
var hashInput = structOf(field{"words", arrayOf(BigInt)}, field{"size", BigInt})

func allHashInputs(values []expr) expr {
	return sql(arrayOf(hashInput), "flatten([$*])", mapped(values, hashInputs)...)
}

// hashInputs returns an array with a hashInput for each plain value in a value. It is NULL for NULL.
func hashInputs(value expr) expr {
	input := func(words, size string, value expr) expr {
		return sql(arrayOf(hashInput), ifPresent(1, "[struct_pack(words := "+words+", size := "+size+")]"), value)
	}
	switch t := value.typ; {
	case t.is(Void, Boolean, TinyInt, SmallInt, Int):
		return input("[$1]", "4", cast(value, Int))
	case t.is(BigInt):
		return input("[$1, $1 >> 32]", "8", value)
	case t.is(Date):
		return hashInputs(sql(Int, "$1 - DATE '1970-01-01'", value))
	case t.is(Timestamp, TimestampNTZ):
		return hashInputs(sql(BigInt, "epoch_us($1)", value))
	case t.isDecimal() && t.precision <= 18:
		return hashInputs(sql(BigInt, "$1", unscaled(value, t.scale)))
	case t.is(Double): // Java has one NaN, and Spark one zero.
		return hashInputs(sql(BigInt, "CASE WHEN isnan($1) THEN 9221120237041090560 WHEN $1 = 0 THEN 0 "+
			"ELSE CAST(CAST($1 AS BIT) AS BIGINT) END", value))
	case t.is(String, Binary): // Each byte after the last whole word is a word of its own, with a sign.
		return input("list_transform(range(1, len($1) - 2, 4), lambda _at: "+
			"$1[_at] + ($1[_at + 1] << 8) + ($1[_at + 2] << 16) + ($1[_at + 3] << 24)) || "+
			"list_transform($1[len($1) // 4 * 4 + 1:], lambda _byte: xor(_byte, 128) - 128)",
			"len($1)", byteValues(cast(value, Binary)))
	case t.isArray():
		return sql(arrayOf(hashInput), "flatten($1)", mapElements(value, hashInputs))
	case t.isStruct():
		return share(func(x ...expr) expr { return allHashInputs(fieldsIn(x[0])) }, value)
	}
	return refuse("hash of the type %s", value.typ)
}

// fieldsIn returns the values in a struct.
func fieldsIn(value expr) []expr {
	values := make([]expr, len(value.typ.fields))
	for i := range values {
		values[i] = fieldAt(value, i)
	}
	return values
}
