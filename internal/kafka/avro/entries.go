package avro

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Entry is a value in a map or a record, to which a Reader can move.
type Entry struct {
	Name []byte
	Type *Schema
	At   Position
}

// Entries passes over a map or a record, and returns its entries. Their names are UTF-8.
func (r *Reader) Entries(s *Schema, added Evolution) []Entry {
	var entries []Entry
	if s.Kind == Map {
		for range r.Items {
			name := ValidText(r.Bytes())
			entries = append(entries, Entry{Name: name, Type: s.Items, At: r.at})
			r.Skip(s.Items)
		}
		return entries
	}
	if !r.Spend(len(s.Fields) + len(added[s])) {
		return nil
	}
	for _, field := range s.Fields {
		entries = append(entries, Entry{Name: []byte(field.Name), Type: field.Type, At: r.at})
		r.Skip(field.Type)
	}
	for _, member := range added[s] {
		at := PositionOf(member.Default)
		if member.Field != FromDefault {
			at = entries[member.Field].At
		}
		entries = append(entries, Entry{Name: []byte(member.Name), Type: member.Type, At: at})
	}
	return entries
}

// SortEntries sorts by name. Of the entries of one name it keeps the last, as Java's reader does.
func SortEntries(entries []Entry) []Entry {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return bytes.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return bytes.Equal(a.Name, b.Name) })
}

// ValidText puts U+FFFD in place of what is not UTF-8, as Java's reader does.
func ValidText(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return []byte(string(bytes.Runes(data)))
}
