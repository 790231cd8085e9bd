package avro

import "slices"

// maxComparisons bounds the pairs of types that Evolve looks at, since two large unions have very many.
const maxComparisons = 1 << 20

// Evolution has what a newer schema adds to the records of an older one: defaults, and new names for fields.
type Evolution map[*Schema][]Member

// Member is a name under which a record offers a value.
type Member struct {
	Name string
	Type *Schema
	// Field is the position of the written field that has the value, or FromDefault.
	Field int
	// Default is the encoding of a value that is FromDefault.
	Default []byte
}

// FromDefault is the Field of a Member that was not written.
const FromDefault = -1

// nullType stands in for the type of a default that does not fit its own.
var nullType = &Schema{Kind: Null}

// Evolve returns what the latest schema adds to the written one. That is nothing unless it could read what was
// written, by the rules of the specification.
func Evolve(written, latest *Schema) Evolution {
	e := evolver{added: Evolution{}, compared: map[[2]*Schema]bool{}}
	if !e.canRead(written, latest) {
		return nil
	}
	return e.added
}

// Members returns a record's written fields, including those that have been removed since, and then what is added.
func (e Evolution) Members(record *Schema) []Member {
	members := make([]Member, len(record.Fields))
	for i, field := range record.Fields {
		members[i] = Member{Name: field.Name, Type: field.Type, Field: i}
	}
	return append(members, e[record]...)
}

type evolver struct {
	added Evolution
	// compared has the pairs of records that have been compared, or are being so.
	compared    map[[2]*Schema]bool
	comparisons int
}

// promotions has the other kinds as which each may be read.
var promotions = map[Kind][]Kind{
	Int: {Long, Float, Double}, Long: {Float, Double}, Float: {Double}, String: {Bytes}, Bytes: {String},
}

func (e *evolver) canRead(written, latest *Schema) bool {
	// As in Java, a branch that the latest schema lacks does not keep the others from being read.
	canRead := false
	for _, branch := range written.Alternatives() {
		for _, other := range latest.Alternatives() {
			e.comparisons++
			if e.comparisons > maxComparisons {
				return false
			}
			if e.canReadBranch(branch, other) {
				canRead = true
				break
			}
		}
	}
	return canRead
}

func (e *evolver) canReadBranch(written, latest *Schema) bool {
	if written.Kind != latest.Kind {
		return slices.Contains(promotions[written.Kind], latest.Kind)
	}
	isWrittenName := func(name string) bool { return shortName(name) == shortName(written.Name) }
	if !isWrittenName(latest.Name) && !slices.ContainsFunc(latest.Aliases, isWrittenName) {
		return false
	}
	switch written.Kind {
	case Array, Map:
		return e.canRead(written.Items, latest.Items)
	case Record:
		pair := [2]*Schema{written, latest}
		if _, isKnown := e.compared[pair]; !isKnown {
			e.compared[pair] = true
			e.compared[pair] = e.canReadRecord(written, latest)
		}
		return e.compared[pair]
	}
	return written.Size == latest.Size
}

func (e *evolver) canReadRecord(written, latest *Schema) bool {
	positions := make(map[string]int, len(written.Fields))
	for i, field := range written.Fields {
		positions[field.Name] = i
	}
	var added []Member
	for _, field := range latest.Fields {
		at, isWritten := positions[field.Name]
		for i := 0; !isWritten && i < len(field.Aliases); i++ {
			at, isWritten = positions[field.Aliases[i]]
		}
		switch {
		case isWritten && !e.canRead(written.Fields[at].Type, field.Type), !isWritten && !field.HasDefault:
			return false
		case !isWritten && field.Default == nil:
			added = append(added, Member{Name: field.Name, Type: nullType, Field: FromDefault})
		case !isWritten:
			added = append(added, Member{Name: field.Name, Type: field.Type, Field: FromDefault, Default: field.Default})
		case written.Fields[at].Name != field.Name:
			added = append(added, Member{Name: field.Name, Type: written.Fields[at].Type, Field: at})
		}
	}
	e.added[written] = added
	return true
}
