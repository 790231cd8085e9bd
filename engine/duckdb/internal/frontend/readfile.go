package frontend

// ReadFile reads a file that a table's option names, if the SQL of a user who is no admin could read it.
// Admins get no more, since anyone may query the table that they declare.
func (p *PrivatePaths) ReadFile(path string) ([]byte, error) {
	paths, err := p.current()
	if err != nil {
		return nil, err
	}
	return paths.ReadFile(path, p.AllowedDirectories)
}
