package sqltext

// Reader walks over tokens and skips the blanks. A copy is an independent position.
type Reader struct{ rest Tokens }

// Reader returns a reader at the first token.
func (ts Tokens) Reader() Reader { return Reader{rest: ts.Trim()} }

// Done reports whether every token has been read.
func (r *Reader) Done() bool { return len(r.rest) == 0 }

// Rest returns what has not been read.
func (r *Reader) Rest() Tokens { return r.rest }

// Peek returns the next token without reading it, or the zero Token at the end.
func (r *Reader) Peek() Token {
	if r.Done() {
		return Token{}
	}
	return r.rest[0]
}

// Next reads the next token. It returns the zero Token at the end.
func (r *Reader) Next() Token {
	token := r.Peek()
	if !r.Done() {
		r.rest = r.rest[1:].Trim()
	}
	return token
}

// Accept reads the given keywords or symbols if all of them come next, and otherwise nothing.
func (r *Reader) Accept(sequence ...string) bool {
	ahead := *r
	for _, text := range sequence {
		if !ahead.Next().Is(text) {
			return false
		}
	}
	*r = ahead
	return true
}

// AcceptRest is Accept for a sequence that must end the statement.
func (r *Reader) AcceptRest(sequence ...string) bool {
	ahead := *r
	if !ahead.Accept(sequence...) || !ahead.Done() {
		return false
	}
	*r = ahead
	return true
}

// AcceptAny reads the next token if it is one of the keywords.
func (r *Reader) AcceptAny(keywords ...string) bool {
	if !r.Peek().IsAny(keywords...) {
		return false
	}
	r.Next()
	return true
}

// Path reads a dotted name and returns its parts. It returns nil when no name comes next.
func (r *Reader) Path() []string {
	if !r.Peek().IsName() {
		return nil
	}
	path := []string{r.Next().Value}
	ahead := *r
	for ahead.Accept(".") && ahead.Peek().IsName() {
		path = append(path, ahead.Next().Value)
		*r = ahead
	}
	return path
}

// Names reads a list of names in parentheses, such as (a, b). If none comes next, it reads nothing and returns nil.
func (r *Reader) Names() (names []string) {
	ahead := *r
	inside, _ := ahead.Group()
	for _, element := range inside.Elements() {
		if len(element) != 1 || !element[0].IsName() {
			return nil
		}
		names = append(names, element[0].Value)
	}
	if names != nil {
		*r = ahead
	}
	return names
}

// Group reads a whole pair of parentheses, if one comes next, and returns what is inside.
func (r *Reader) Group() (inside Tokens, ok bool) {
	if !r.Peek().Is("(") {
		return nil, false
	}
	depth := 0
	for i, token := range r.rest {
		depth += token.nesting()
		if depth == 0 {
			inside = r.rest[1:i].Trim()
			r.rest = r.rest[i+1:].Trim()
			return inside, true
		}
	}
	return nil, false
}
