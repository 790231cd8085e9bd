package frontend

import (
	"maps"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
)

const maxVariableBytes = 1 << 20

// substitutionKeys name the variables that turn ${name} off when they are false.
var substitutionKeys = []string{"hive.variable.substitute", "spark.sql.variable.substitute"}

// variables are a session's Hive variables, which SET assigns and ${name} reads.
type variables struct {
	// atLogin is what RESET goes back to. It does not change.
	atLogin map[string]string

	mu     sync.Mutex
	values map[string]string
}

// newVariables takes over atLogin, which must not be nil.
func newVariables(atLogin map[string]string) *variables {
	return &variables{atLogin: atLogin, values: maps.Clone(atLogin)}
}

func (v *variables) get(name string) (value string, ok bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	value, ok = v.values[name]
	return value, ok
}

// all returns a copy of the variables.
func (v *variables) all() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.values)
}

// areSubstituted reports whether the session wants ${name} replaced in its statements.
func (v *variables) areSubstituted() bool {
	for _, key := range substitutionKeys {
		if value, _ := v.get(key); strings.EqualFold(value, "false") {
			return false
		}
	}
	return true
}

// set assigns a variable, unless all of them together would then be too large.
func (v *variables) set(name, value string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	size := len(name) + len(value)
	for otherName, otherValue := range v.values {
		if otherName != name {
			size += len(otherName) + len(otherValue)
		}
	}
	if size > maxVariableBytes {
		return engine.Errorf(engine.Exhausted,
			"The session's variables would take %d bytes, and the limit is %d", size, maxVariableBytes)
	}
	// The clones let go of the statement's text.
	v.values[strings.Clone(name)] = strings.Clone(value)
	return nil
}

// reset gives a variable the value that it had at the login, or removes it if it had none.
func (v *variables) reset(name string) error {
	if value, ok := v.atLogin[name]; ok {
		return v.set(name, value)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.values, name)
	return nil
}

func (v *variables) resetAll() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.values = maps.Clone(v.atLogin)
}
