package sparksql

import (
	"slices"
	"strings"
)

// function is an entry of a table: the forms in which Spark's function can be called.
type function []form

// form is a signature, and the translation of a call that fits it.
type form struct {
	signature signature
	translate func(c *call) expr
}

// either joins the forms of a function. A call takes the first that it fits as it is, or else the first that it fits
// with implicit casts.
func either(alternatives ...function) function { return slices.Concat(alternatives...) }

// signature lists what a function takes.
type signature []parameter

func takes(parameters ...parameter) signature { return parameters }

// gives completes a form whose result is a template.
func (s signature) gives(result Type, template string) function {
	return s.with(func(c *call) expr { return c.sql(result, template, c.args...) })
}

// keeps is gives for a result that has the type of the first argument.
func (s signature) keeps(template string) function {
	return s.with(func(c *call) expr { return c.sql(c.args[0].typ, template, c.args...) })
}

// with completes a form that Go code translates. The call's arguments have been cast.
func (s signature) with(translate func(c *call) expr) function { return function{{s, translate}} }

// parameter is a Type, a class of types such as Numeric, or one of these inside optional or repeated.
type parameter interface {
	// accept returns the argument with the implicit cast that it needs. ok is false if it does not fit.
	accept(argument expr) (_ expr, ok bool)
}

// accept casts as Spark does for a function that expects t.
func (t Type) accept(argument expr) (_ expr, ok bool) {
	switch {
	case argument.body != nil:
		return expr{}, false
	case t.isInterval() && argument.typ.is(t):
		return argument, true
	}
	return cast(argument, t), castsImplicitly(argument.typ, t)
}

// class is a parameter that takes several types.
type class func(argument expr) (_ expr, ok bool)

func (c class) accept(argument expr) (_ expr, ok bool) { return c(argument) }

// where returns the class of the types that pass a test. If there is a fallback, it takes the other arguments.
func where(test func(Type) bool, fallback ...parameter) class {
	return func(argument expr) (expr, bool) {
		fits := argument.body == nil && test(argument.typ)
		if fits || len(fallback) == 0 {
			return argument, fits
		}
		return fallback[0].accept(argument)
	}
}

// The usual classes. Numeric takes a string or a bare NULL as a double, and Integral takes a bare NULL as an int.
// Those for nested types take no bare NULL.
var (
	Any       = where(func(t Type) bool { return !t.contains(otherKind) })
	Numeric   = where(Type.isNumeric, Double)
	Integral  = where(Type.isIntegral, exactly(Int))
	Orderable = where(isOrderable)
	AnyArray  = where(Type.isArray)
	AnyMap    = where(Type.isMap)
	AnyStruct = where(Type.isStruct)
	Lambda    = class(func(argument expr) (expr, bool) { return argument, argument.body != nil })
)

// exactly takes the type t and a bare NULL, and casts nothing else.
func exactly(t Type) class {
	return func(argument expr) (expr, bool) {
		accepted, ok := t.accept(argument)
		return accepted, ok && argument.typ.is(t, Void)
	}
}

// constant takes only a literal, which is not NULL. Its value is in text, integer or isTrue.
func constant(p parameter) class {
	return func(argument expr) (expr, bool) {
		accepted, ok := p.accept(argument)
		return accepted, ok && accepted.has(isLiteral)
	}
}

type optionalParameter struct {
	parameter
	// fallback has one value or none.
	fallback []expr
}

// optional is a parameter that a call may leave out. The call then gets the fallback, or has fewer arguments.
func optional(p parameter, fallback ...expr) parameter { return optionalParameter{p, fallback} }

type repeatedParameter struct{ parameter }

// repeated takes all the arguments that are left, which may be none.
func repeated(p parameter) parameter { return repeatedParameter{p} }

// fit returns the arguments as the signature takes them. ok is false if they do not fit.
func (s signature) fit(args []expr) (fitted []expr, ok bool) {
	for _, p := range s {
		count := min(1, len(args))
		switch p := p.(type) {
		case repeatedParameter:
			count = len(args)
		case optionalParameter:
			if count == 0 {
				fitted = append(fitted, p.fallback...)
			}
		default:
			if count == 0 {
				return nil, false
			}
		}
		for _, arg := range args[:count] {
			accepted, ok := p.accept(arg)
			if !ok {
				return nil, false
			}
			accepted.name, accepted.isNamed = arg.name, arg.isNamed
			fitted = append(fitted, accepted)
		}
		args = args[count:]
	}
	return fitted, len(args) == 0
}

// translate picks the form for a call, and applies it.
func (f function) translate(c *call) expr {
	isUncast := func(given, fitted expr) bool { return given.typ.is(fitted.typ, Void) }
	for _, mayCast := range []bool{false, true} {
		for _, form := range f {
			fitted, ok := form.signature.fit(c.args)
			if !ok || !mayCast && !slices.EqualFunc(c.args, fitted[:len(c.args)], isUncast) {
				continue
			}
			if err := firstError(fitted); err != nil {
				return expr{err: err}
			}
			c.args = fitted
			return form.translate(c)
		}
	}
	return refuse("%s with these arguments: (%s)", c.name, joined(c.args, ", ", describeArgument))
}

func describeArgument(argument expr) string {
	switch {
	case argument.body != nil:
		return "lambda"
	case argument.has(isLiteral):
		return "constant " + argument.typ.String()
	}
	return argument.typ.String()
}

// table has functions by their names in lower case. A key may have several names, with spaces between them.
type table map[string]function

// merge returns one table with one name in each key. A name that comes twice is a bug.
func merge(tables ...table) table {
	all := table{}
	for _, t := range tables {
		for names, f := range t {
			for name := range strings.FieldsSeq(names) {
				if all[name] != nil {
					panic("sparksql: two functions are named " + name)
				}
				all[name] = f
			}
		}
	}
	return all
}
