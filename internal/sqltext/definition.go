package sqltext

import "strings"

// Definition is what a CREATE or DROP statement is about.
type Definition struct {
	// Kind is in upper case, such as TABLE. Name has dots between its parts.
	Kind, Name         string
	Temporary, Dropped bool
}

// Definition reads the head of the statement.
func (s Statement) Definition() (d Definition, ok bool) {
	r := s.Reader()
	if d.Dropped = r.Accept("DROP"); !d.Dropped && !r.Accept("CREATE") {
		return d, false
	}
	r.Accept("OR", "REPLACE")
	r.Accept("GLOBAL")
	d.Temporary = r.AcceptAny("TEMPORARY", "TEMP")
	r.AcceptAny("SYSTEM", "EXTERNAL", "MATERIALIZED")
	d.Kind = strings.ToUpper(r.Next().Text)
	_ = r.Accept("IF", "NOT", "EXISTS") || r.Accept("IF", "EXISTS")
	d.Name = strings.Join(r.Path(), ".")
	return d, d.Name != ""
}
