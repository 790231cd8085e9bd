package sparksql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// constructorFunctions make nested values, and rows of them.
func constructorFunctions() table {
	explode := either(takes(AnyArray).with(explodeArray), takes(AnyMap).with(explodeMap))
	withPositions := takes(Any).with(func(c *call) expr { return numbered(c.invoke("explode", c.args...)) })
	orNull := func(name string) function {
		return takes(Any).with(func(c *call) expr { return outer(c.invoke(name, c.args...)) })
	}
	return table{
		"array":            takes(repeated(Any)).with(func(c *call) expr { return newArray(c.args) }),
		"map":              takes(repeated(Any)).with(newMap),
		"struct":           takes(Any, repeated(Any)).with(func(c *call) expr { return tuple(c.args) }),
		"named_struct":     takes(Any, repeated(Any)).with(namedStruct),
		"explode":          explode,
		"explode_outer":    orNull("explode"),
		"posexplode":       withPositions,
		"posexplode_outer": orNull("posexplode"),
		"inline":           takes(AnyArray).with(inline),
		"inline_outer":     orNull("inline"),
		"stack":            takes(constant(exactly(Int)), Any, repeated(Any)).with(stack),
	}
}

func newArray(elements []expr) expr {
	if len(elements) == 0 {
		return plain(arrayOf(Void), "[]")
	}
	elements = unify(elements...)
	return plain(arrayOf(elements[0].typ), "[$*]", elements...)
}

// everyNth returns the values from one position on, in steps.
func everyNth(values []expr, first, step int) (picked []expr) {
	for i := first; i < len(values); i += step {
		picked = append(picked, values[i])
	}
	return picked
}

func newMap(c *call) expr {
	if len(c.args)%2 != 0 {
		return invalid("map takes a value for each key")
	}
	keys, values := newArray(everyNth(c.args, 0, 2)), newArray(everyNth(c.args, 1, 2))
	if err := firstError([]expr{keys, values}); err != nil {
		return expr{err: err}
	}
	return plain(mapOf(keys.typ.element(), values.typ.element()), "map($1, $2)", keys, values)
}

// newStruct returns a struct whose fields have the names of the values.
func newStruct(values []expr) expr {
	var fields []field
	var items []string
	for i, value := range values {
		if slices.ContainsFunc(fields, func(f field) bool { return strings.EqualFold(f.name, value.name) }) {
			return refuse("a struct with two fields named %s", value.name)
		}
		fields = append(fields, field{value.name, value.typ})
		items = append(items, fmt.Sprintf("%s := $%d", sqltext.QuoteName(value.name), i+1))
	}
	return plain(structOf(fields...), "struct_pack("+strings.Join(items, ", ")+")", values...)
}

// tuple is struct(a, b) or (a, b). A field that is no column is named by its position.
func tuple(values []expr) expr {
	values = slices.Clone(values)
	for i, value := range values {
		if !value.isNamed {
			values[i].name = cmp.Or(value.key, fmt.Sprintf("col%d", i+1))
		}
	}
	return newStruct(values)
}

func namedStruct(c *call) expr {
	values := everyNth(c.args, 1, 2)
	for i, name := range everyNth(c.args, 0, 2) {
		text, ok := name.text()
		if !ok || i == len(values) {
			return invalid("named_struct takes pairs of a constant name and a value")
		}
		values[i].name = text
	}
	return newStruct(values)
}

// subscript is value[index]. An array counts from 0, and fails for an index outside it.
func subscript(value, index expr) expr {
	name, isName := index.text()
	switch {
	case value.err != nil || index.err != nil:
		return expr{err: firstError([]expr{value, index})}
	case value.typ.isMap() && castsImplicitly(index.typ, value.typ.key()):
		return sql(value.typ.value(), "map_extract_value($1, $2)", value, cast(index, value.typ.key()))
	case value.typ.isArray() && index.typ.isIntegral(), value.typ.isArray() && index.typ.is(Void):
		return sql(value.typ.element(), "CASE WHEN $1 IS NOT NULL AND ($2 < 0 OR $2 >= len($1)) "+
			"THEN error('The index ' || $2 || ' is outside an array of ' || len($1) || ' elements. "+
			"Use get(array, index) for NULL') ELSE list_extract($1, $2 + 1) END", value, cast(index, BigInt))
	case isName:
		return member(value, name)
	}
	return invalid("A value of the type %s takes no index of the type %s", value.typ, index.typ)
}

// member is value.name: a struct's field, that field of each struct in an array, or a map's value.
func member(value expr, name string) expr {
	switch t := value.typ; {
	case value.err != nil:
		return value
	case t.isStruct():
		if i := slices.IndexFunc(t.fields, func(f field) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
			return fieldAt(value, i).named(name)
		}
	case t.isArray() && t.element().isStruct():
		pick := lambda(func(x ...expr) expr { return member(x[0], name) }, t.element())
		return plain(arrayOf(pick.typ), "list_transform($1, $2)", value, pick).named(name)
	case t.isMap():
		return subscript(value, stringLiteral(name)).named(name)
	}
	return invalid("%s has no field %s. Its type is %s", value.name, name, value.typ)
}

func explodeArray(c *call) expr { return generate(c.args[0].named("col")) }

func explodeMap(c *call) expr {
	m := c.args[0]
	return generate(
		plain(arrayOf(m.typ.key()), "map_keys($1)", m).named("key"),
		plain(arrayOf(m.typ.value()), "map_values($1)", m).named("value"))
}

// numbered puts the position of each row before a generator's columns.
func numbered(generator expr) expr {
	if generator.err != nil {
		return generator
	}
	positions := sql(arrayOf(Int), "range(len($1))", generator.generated[0]).named("pos")
	return generate(append([]expr{positions}, generator.generated...)...)
}

func inline(c *call) expr {
	element := c.args[0].typ.element()
	if !element.isStruct() {
		return invalid("inline takes an array of structs, and not %s", c.args[0].typ)
	}
	return generate(mapped(element.fields, func(f field) expr { return member(c.args[0], f.name) })...)
}

// stack deals its values out over so many rows.
func stack(c *call) expr {
	const maxRows = 10_000
	rows, _ := c.args[0].integer()
	if rows < 1 || rows > maxRows {
		return invalid("stack takes from 1 to %d rows", maxRows)
	}
	values := c.args[1:]
	columns := make([]expr, (len(values)+int(rows)-1)/int(rows))
	for len(values) < len(columns)*int(rows) {
		values = append(values, nullOf(Void))
	}
	for i := range columns {
		cells := everyNth(values, i, len(columns))
		columns[i] = newArray(cells).named(fmt.Sprintf("col%d", i))
		isOther := func(cell expr) bool { return !cell.typ.is(Void) && !arrayOf(cell.typ).equals(columns[i].typ) }
		if slices.ContainsFunc(cells, isOther) {
			return invalid("The values of each column of stack must have one type")
		}
	}
	return generate(columns...)
}
