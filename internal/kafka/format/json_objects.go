package format

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonMember is a member of an object. Its name has no quotes, and its value is valid JSON.
type jsonMember struct{ name, value []byte }

// jsonNotes remembers what the log has said, so that it says each thing once.
type jsonNotes struct{ wrongCase, ambiguity, trailingText bool }

// readObject reads an object's members into the columns of their names, as the given row.
func (r *jsonReader) readObject(columns []Column, row int, schema *connectSchema) error {
	start := len(r.setAside)
	defer r.dropSetAside(start)
	filled, err := r.readMembers(columns, row, schema)
	if err != nil || filled == len(columns) {
		return err
	}
	return r.fillRest(columns, row, r.setAside[start:], schema)
}

// dropSetAside forgets the members that were set aside from a position on.
func (r *jsonReader) dropSetAside(start int) {
	if len(r.setAside) > start {
		clear(r.setAside[start:])
		r.setAside = r.setAside[:start]
	}
}

// readMembers reads the members that have exactly the name of a column, and counts the columns that it has filled.
// Of a repeated name the last value counts. The other members are set aside while a column may still want one.
func (r *jsonReader) readMembers(columns []Column, row int, schema *connectSchema) (filled int, _ error) {
	// Members mostly come in the order of the columns, so each search starts after the last hit.
	next := 0
	err := eachItem(&r.tokens, '}', func() error {
		name, err := r.readName()
		if err != nil {
			return err
		}
		for range columns {
			c := &columns[next]
			next++
			if next == len(columns) {
				next = 0
			}
			if c.Name != string(name) {
				continue
			}
			if c.hasRow(row) {
				c.Values.Truncate(row)
			} else {
				filled++
			}
			if err := r.readValue(c, row, schema.member(name)); err != nil {
				return inField(c.Name, err)
			}
			return nil
		}
		if filled == len(columns) {
			return r.tokens.SkipValue()
		}
		return r.setValueAside(name)
	})
	return filled, err
}

// readName returns the name of the next member, which stays valid after later reads.
func (r *jsonReader) readName() ([]byte, error) {
	quoted, err := r.readWhole()
	if err != nil {
		return nil, err
	}
	if r.hasEscapes && needsUnescaping(quoted) {
		return bytes.Clone(r.unquote(quoted)), nil
	}
	return quoted[1 : len(quoted)-1], nil
}

func (r *jsonReader) setValueAside(name []byte) error {
	value, err := r.readWhole()
	r.setAside = append(r.setAside, jsonMember{name, value})
	return err
}

// setMembersAside reads a whole object, and returns its members. The caller drops them with dropSetAside.
func (r *jsonReader) setMembersAside() ([]jsonMember, error) {
	start := len(r.setAside)
	err := eachItem(&r.tokens, '}', func() error {
		name, err := r.readName()
		if err != nil {
			return err
		}
		return r.setValueAside(name)
	})
	return r.setAside[start:], err
}

// fillRest gives a value to the columns whose exact names the object lacks. others are its members that fill none.
func (r *jsonReader) fillRest(columns []Column, row int, others []jsonMember, schema *connectSchema) error {
	for i := 0; i < len(columns) && len(others) > 0; i++ {
		c := &columns[i]
		if c.hasRow(row) {
			continue
		}
		member, found := r.memberInAnyCase(columns, i, others)
		if !found {
			continue
		}
		if err := r.appendValue(c, member.value, schema.member(member.name)); err != nil {
			return inField(c.Name, err)
		}
	}
	return fillMissing(columns, row, r.format.failsOnMissing)
}

// memberInAnyCase returns the member that fills the column at a position though its name is in another letter case.
// The rules are those of Env.matchNames, which would be too slow to ask for each message.
func (r *jsonReader) memberInAnyCase(columns []Column, at int, others []jsonMember) (_ jsonMember, found bool) {
	wanted := columns[at].Name
	var match jsonMember
	for _, member := range others {
		if !bytes.EqualFold(member.name, []byte(wanted)) || columnInAnyCase(columns, string(member.name)) != at {
			continue
		}
		switch {
		case r.env.CaseSensitive:
			r.logOnce(&r.notes.wrongCase, func() string { return wrongCaseNote(string(member.name), wanted) })
			return jsonMember{}, false
		case found && !bytes.Equal(match.name, member.name):
			r.logOnce(&r.notes.ambiguity, func() string { return ambiguityNote(wanted) })
			return jsonMember{}, false
		}
		match, found = member, true
	}
	return match, found
}

// logOnce logs a line unless *isLogged, which it sets.
func (r *jsonReader) logOnce(isLogged *bool, line func() string) {
	if !*isLogged {
		*isLogged = true
		r.env.Log(line())
	}
}

// readMap appends the entries of an object to the children of a Map. Of a repeated key the last value counts.
func (r *jsonReader) readMap(c *Column, schema *connectSchema) error {
	defer r.dropSetAside(len(r.setAside))
	readEntries := r.setMembersAside
	if r.tokens.PeekKind() == '[' {
		readEntries = r.setPairsAside
	}
	entries, err := readEntries()
	if err != nil {
		return err
	}
	for _, entry := range withoutRepeats(entries) {
		if !utf8.Valid(entry.name) {
			return wrongValue("a key in UTF-8", entry.name)
		}
		c.Children[0].Values.AppendBytes(entry.name)
		if err := r.appendValue(&c.Children[1], entry.value, schema.member(entry.name)); err != nil {
			return err
		}
	}
	return nil
}

// setPairsAside is setMembersAside for [[key, value], ...], as Kafka Connect writes a map whose keys are no strings.
func (r *jsonReader) setPairsAside() ([]jsonMember, error) {
	start := len(r.setAside)
	err := eachItem(&r.tokens, ']', func() error {
		var pair []jsontext.Value
		if r.tokens.PeekKind() == '[' {
			err := eachItem(&r.tokens, ']', func() error {
				item, err := r.readWhole()
				pair = append(pair, item)
				return err
			})
			if err != nil {
				return err
			}
		} else if err := r.tokens.SkipValue(); err != nil {
			return err
		}
		if len(pair) != 2 || pair[0].Kind() == 'n' {
			return errors.New("expected a pair of a key and a value for each entry of the map")
		}
		key := pair[0]
		if key.Kind() == '"' {
			key = bytes.Clone(r.unquote(key))
		}
		r.setAside = append(r.setAside, jsonMember{key, pair[1]})
		return nil
	})
	return r.setAside[start:], err
}

// withoutRepeats keeps each name at its first place, with its last value. It reuses the slice.
func withoutRepeats(members []jsonMember) []jsonMember {
	// A few names are found sooner by a search than through an index.
	const mostSearched = 16
	var index map[string]int
	if len(members) > mostSearched {
		index = make(map[string]int, len(members))
	}
	kept := members[:0]
	for _, member := range members {
		at := len(kept)
		if index == nil {
			at = 0
			for at < len(kept) && !bytes.Equal(kept[at].name, member.name) {
				at++
			}
		} else if first, isRepeat := index[string(member.name)]; isRepeat {
			at = first
		} else {
			index[string(member.name)] = at
		}
		if at == len(kept) {
			kept = append(kept, member)
		} else {
			kept[at] = member
		}
	}
	return kept
}

// valueOf returns the last value that the members have for a name, or nil.
func valueOf(members []jsonMember, name string) []byte {
	for _, member := range slices.Backward(members) {
		if string(member.name) == name {
			return member.value
		}
	}
	return nil
}
