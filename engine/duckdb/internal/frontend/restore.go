package frontend

import "maps"

// Variables returns a copy of the session's Hive variables.
func (s *Session) Variables() map[string]string { return s.variables.all() }

// RestoreVariables replaces the variables by those that another session had. RESET still goes back to the login's.
func (s *Session) RestoreVariables(values map[string]string) {
	s.variables.mu.Lock()
	defer s.variables.mu.Unlock()
	clear(s.variables.values)
	maps.Copy(s.variables.values, values)
}
