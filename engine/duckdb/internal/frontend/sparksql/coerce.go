package sparksql

import (
	"slices"
	"strings"
)

// This file has Spark's rules for implicit casts, as they are in ANSI mode.

// castsImplicitly reports whether a function that expects one type takes another.
func castsImplicitly(from, to Type) bool {
	return from.is(String) && to.isAtomic() || isAssignable(from, to)
}

// isAssignable reports whether a value can be stored in a column of another type.
func isAssignable(from, to Type) bool {
	switch {
	case from.is(Void), from.equals(to), from.isAtomic() && to.is(String):
		return true
	case from.isNumeric() && to.isNumeric(), from.isDatetime() && to.isDatetime():
		return true
	}
	fieldIsAssignable := func(a, b field) bool { return isAssignable(a.typ, b.typ) }
	return from.is(to) && from.kind != otherKind && slices.EqualFunc(from.fields, to.fields, fieldIsAssignable)
}

// unify casts values to the type that holds them all, as for the branches of a CASE. If there is none, each fails.
func unify(values ...expr) []expr {
	common, err := commonType(mapped(values, typeOf)...)
	if failed := firstError(values); failed != nil {
		err = failed
	}
	return mapped(values, func(value expr) expr {
		if err != nil {
			return expr{err: err}
		}
		return cast(value, common)
	})
}

// commonType returns the type that holds all the others. For none it is Void.
func commonType(types ...Type) (Type, error) {
	common := Void
	for _, t := range types {
		wider, ok := widerType(common, t)
		if !ok {
			return Type{}, invalidf("The types %s and %s do not go together. Cast one to the other", common, t)
		}
		common = wider
	}
	return common, nil
}

func widerType(a, b Type) (_ Type, ok bool) {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case a.is(Void), a.equals(b):
		return b, true
	case a.isIntegral() && b.isIntegral(), a.isDatetime() && b.isDatetime():
		return b, true
	case a.isNumeric() && b.isDecimal():
		return widerDecimal(asDecimal(a), b), true
	case a.isIntegral() && b.is(String):
		return BigInt, true
	case a.isNumeric() && (b.isFloating() || b.is(String)):
		return Double, true
	case a.is(Boolean) && b.is(String):
		return a, true
	case a.is(String):
		return b, b.is(Binary) || b.isDatetime()
	case a.is(b) && a.isInterval():
		from := min(slices.Index(intervalUnits, a.from), slices.Index(intervalUnits, b.from))
		to := max(slices.Index(intervalUnits, a.to), slices.Index(intervalUnits, b.to))
		return intervalOf(intervalUnits[from], intervalUnits[to]), true
	case a.is(b) && a.isNested():
		return widerNested(a, b)
	}
	return Type{}, false
}

func widerNested(a, b Type) (_ Type, ok bool) {
	if !slices.EqualFunc(a.fields, b.fields, func(x, y field) bool { return strings.EqualFold(x.name, y.name) }) {
		return Type{}, false
	}
	wider := Type{kind: a.kind, fields: slices.Clone(a.fields)}
	for i := range wider.fields {
		if wider.fields[i].typ, ok = widerType(a.fields[i].typ, b.fields[i].typ); !ok {
			return Type{}, false
		}
	}
	return wider, true
}

// widerDecimal gives up digits after the point if there is no room for all.
func widerDecimal(a, b Type) Type {
	whole := max(a.precision-a.scale, b.precision-b.scale)
	scale := min(max(a.scale, b.scale), maxDigits-whole)
	return decimalOf(whole+scale, scale)
}

// integralDigits has the precision of the decimal that Spark makes of each integral type.
var integralDigits = map[kind]int{tinyIntKind: 3, smallIntKind: 5, intKind: 10, bigIntKind: 20}

// asDecimal returns the decimal type for an integral or a decimal one.
func asDecimal(t Type) Type {
	if t.isIntegral() {
		return decimalOf(integralDigits[t.kind], 0)
	}
	return t
}
