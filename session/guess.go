package session

// guess stands in for the truth about a statement until its engine has answered.
type guess struct {
	expectsRows, mayWrite bool
}
