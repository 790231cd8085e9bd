package sparksql

import "fmt"

func mathFunctions() table {
	ofDouble := func(template string) function { return takes(Double).gives(Double, template) }
	ofTwoDoubles := func(template string) function { return takes(Double, Double).gives(Double, template) }
	logarithm := func(template string) function { return ofDouble("CASE WHEN $1 > 0 THEN " + template + " END") }
	functions := table{
		"abs": either(takes(Numeric).keeps("abs($1)"),
			takes(anySpan).keeps("CASE WHEN $1 < INTERVAL 0 DAY THEN - $1 ELSE $1 END")),
		"sign signum": either(ofDouble("CASE WHEN isnan($1) OR $1 = 0 THEN $1 ELSE sign($1) END"),
			takes(anySpan).gives(Double, "sign(epoch($1))")),
		"pmod":      takes(Any, Any).with(positiveRemainder),
		"factorial": takes(Int).gives(BigInt, "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial($1) END"),
		"isnan":     takes(Double).gives(Boolean, "coalesce(isnan($1), false)"),
		"nanvl":     either(takes(Double, Double).keeps(unlessNaN), takes(where(Float.equals), Float).keeps(unlessNaN)),

		"e":         takes().gives(Double, "exp(1)"),
		"pi":        takes().gives(Double, "pi()"),
		"pow power": ofTwoDoubles("CASE WHEN abs($1) = 1 AND NOT isfinite($2) THEN 'NaN' ELSE pow($1, $2) END"),
		"ln":        logarithm("ln($1)"),
		"log10":     logarithm("log10($1)"),
		"log2":      logarithm("ln($1) / ln(2)"),
		"log":       either(logarithm("ln($1)"), ofTwoDoubles("CASE WHEN $1 > 0 AND $2 > 0 THEN ln($2) / ln($1) END")),
		"log1p":     ofDouble(log1p),
		"expm1":     ofDouble(expm1),
		"hypot":     takes(Double, Double).with(hypotenuse),
		"atan2":     ofTwoDoubles("atan2($1 + 0e0, $2 + 0e0)"), // The sums turn -0.0 into 0.0.
		"sec":       ofDouble("1 / cos($1)"),
		"csc":       ofDouble("1 / sin($1)"),
		"asinh":     ofDouble("CASE WHEN isinf($1) THEN $1 ELSE ln($1 + sqrt($1 * $1 + 1)) END"),

		"rand random": takes().with(random("random()")),
		"randn":       takes().with(random("sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())")),
		"width_bucket": either(takes(Double, Double, Double, BigInt).gives(BigInt, widthBucket),
			takes(anySpan, anySpan, anySpan, BigInt).with(bucketOfSpan)),

		"try_add":      takes(Any, Any).with(nullOnOverflow("+")),
		"try_subtract": takes(Any, Any).with(nullOnOverflow("-")),
		"try_multiply": takes(Any, Any).with(nullOnOverflow("*")),
		"try_divide":   takes(Any, Any).with(nullOnZero("/")),
		"try_mod":      takes(Any, Any).with(nullOnZero("%")),

		"bit_count": either(takes(Integral).gives(Int, "bit_count(CAST($1 AS BIGINT))"),
			takes(exactly(Boolean)).gives(Int, "$1")),
		"bit_get getbit":       takes(Integral, Int).with(bitAt),
		"bitmap_bit_position":  takes(BigInt).keeps("CASE WHEN $1 > 0 THEN $1 - 1 ELSE - $1 END % 32768"),
		"bitmap_bucket_number": takes(BigInt).keeps("CASE WHEN $1 > 0 THEN 1 + ($1 - 1) // 32768 ELSE $1 // 32768 END"),
		"bitmap_count":         takes(exactly(Binary)).gives(BigInt, `bit_count(CAST($1 || unhex('00') AS BIT))`),
	}
	for _, name := range []string{
		"sqrt", "cbrt", "exp", "degrees", "radians", "sin", "cos", "tan", "cot", "asin", "acos", "atan", "sinh", "cosh",
		"tanh", "acosh", "atanh",
	} {
		functions[name] = ofDouble(name + "($1)")
	}
	return functions
}

// anySpan takes an interval of months or one of microseconds, but not one that has both.
var anySpan = where(func(t Type) bool { return t.is(YearMonth, DayTime) })

const (
	unlessNaN = "CASE WHEN isnan($1) THEN $2 ELSE $1 END"

	// These two divide by what the rounding has made of the argument, and so keep their digits near zero.
	log1p = "CASE WHEN $1 <= -1 THEN NULL WHEN 1 + $1 = 1 OR isinf($1) THEN $1 " +
		"ELSE ln(1 + $1) * ($1 / ((1 + $1) - 1)) END"
	expm1 = "CASE WHEN exp($1) = 1 THEN $1 WHEN abs($1) > 1 THEN exp($1) - 1 " +
		"ELSE (exp($1) - 1) * ($1 / ln(exp($1))) END"

	// widthBucket takes a value, the two ends in either order, and the number of buckets.
	widthBucket = "CASE WHEN $4 > 0 AND $4 < 9223372036854775807 AND NOT isnan($1) " +
		"AND isfinite($2) AND isfinite($3) AND $2 <> $3 THEN CASE " +
		"WHEN sign($1 - $2) = sign($2 - $3) THEN 0 WHEN sign($3 - $1) <> sign($3 - $2) THEN $4 + 1 " +
		"ELSE CAST(trunc($4 * ($1 - $2) / ($3 - $2)) AS BIGINT) + 1 END END"
)

// random takes no seed, since DuckDB could not give Spark's numbers for one.
func random(template string) func(c *call) expr {
	return func(*call) expr { return sql(Double, template).with(volatile) }
}

func positiveRemainder(c *call) expr {
	return share(func(x ...expr) expr {
		remainder := c.invoke("%", x...)
		return share(func(r ...expr) expr {
			wrapped := cast(c.invoke("%", c.invoke("+", r[0], r[1]), r[1]), remainder.typ)
			return sql(remainder.typ, "CASE WHEN $1 < 0 THEN $2 ELSE $1 END", r[0], wrapped)
		}, remainder, x[1])
	}, c.args...)
}

// hypotenuse scales by a power of two, so that the squares fit.
func hypotenuse(c *call) expr {
	return share(func(x ...expr) expr {
		scale := sql(Double, "CASE WHEN abs($1) + abs($2) > 1e150 THEN pow(2, 600) "+
			"WHEN abs($1) + abs($2) < 1e-150 THEN pow(2, -600) ELSE 1 END", x...)
		return sql(Double, ifPresent(2, "CASE WHEN isinf($1) OR isinf($2) THEN 'Infinity' "+
			"ELSE $3 * sqrt(pow($1 / $3, 2) + pow($2 / $3, 2)) END"), x[0], x[1], scale)
	}, c.args...)
}

func bucketOfSpan(c *call) expr {
	if !c.args[0].typ.is(c.args[1].typ) || !c.args[0].typ.is(c.args[2].typ) {
		return invalid("width_bucket takes intervals of one kind")
	}
	return c.invoke("width_bucket", append(mapped(c.args[:3], amountOf), c.args[3])...)
}

// nullOnOverflow gives NULL where whole numbers overflow. Other types fail there, since DuckDB's limits for them
// are not Spark's.
func nullOnOverflow(operator string) func(c *call) expr {
	return func(c *call) expr {
		result := c.invoke(operator, c.args...)
		if result.err != nil || !result.typ.isIntegral() {
			return result
		}
		exact := "CAST($1 AS HUGEINT) " + operator + " $2"
		return plain(result.typ, "TRY_"+withCast(result.typ, exact), unify(c.args...)...)
	}
}

func nullOnZero(operator string) func(c *call) expr {
	return func(c *call) expr {
		return share(func(x ...expr) expr {
			result := c.invoke(operator, x...)
			return sql(result.typ, "CASE WHEN $1 <> 0 THEN $2 END", cast(x[1], Double), result)
		}, c.args...)
	}
}

func bitAt(c *call) expr {
	last := integralBits[c.args[0].typ.kind] - 1
	return sql(TinyInt, ifPresent(2, fmt.Sprintf("CASE WHEN $2 BETWEEN 0 AND %[1]d THEN ($1 >> $2) & 1 "+
		"ELSE error('The position of a bit must be from 0 to %[1]d') END", last)), c.args...)
}
