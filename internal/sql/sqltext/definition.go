package sqltext

import "strings"

// Definition is what a CREATE or DROP statement is about.
type Definition struct {
	// Kind is in upper case, such as TABLE. Name has dots between its parts.
	Kind, Name         string
	Temporary, Dropped bool
}

// Definition reads the head of a CREATE or DROP statement. ok is false for any other.
func (ts Tokens) Definition() (d Definition, ok bool) {
	r := ts.Reader()
	verb := r.Next()
	if !verb.IsAny("CREATE", "DROP") {
		return Definition{}, false
	}
	d.Dropped = verb.Is("DROP")
	r.Accept("OR", "REPLACE")
	r.Accept("GLOBAL")
	d.Temporary = r.AcceptAny("TEMPORARY", "TEMP")
	r.AcceptAny("SYSTEM", "EXTERNAL", "MATERIALIZED")
	d.Kind = strings.ToUpper(r.Next().Text)
	if !r.Accept("IF", "NOT", "EXISTS") {
		r.Accept("IF", "EXISTS")
	}
	d.Name = strings.Join(r.Path(), ".")
	return d, d.Name != ""
}
