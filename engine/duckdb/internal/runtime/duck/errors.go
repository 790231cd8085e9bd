package duck

import (
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

// errorKinds has the class and the SQLSTATE of each kind of DuckDB's errors, by the words before " Error: " in the
// message. The C API gives the kind of a failed prepare in no other form.
var errorKinds = map[string]engine.Error{
	"Parser":             {Class: engine.Invalid, SQLState: "42601"},
	"Syntax":             {Class: engine.Invalid, SQLState: "42601"},
	"Binder":             {Class: engine.Invalid},
	"Catalog":            {Class: engine.Invalid},
	"Dependency":         {Class: engine.Invalid, SQLState: "2BP01"},
	"Permission":         {Class: engine.Denied},
	"Not implemented":    {Class: engine.Unsupported},
	"Conversion":         {Class: engine.Data, SQLState: "22018"},
	"Out of Range":       {Class: engine.Data, SQLState: "22003"},
	"Divide by Zero":     {Class: engine.Data, SQLState: "22012"},
	"Invalid Input":      {Class: engine.Data},
	"Constraint":         {Class: engine.Data, SQLState: "23000"},
	"TransactionContext": {Class: engine.Invalid, SQLState: "25000"},
	"Out of Memory":      {Class: engine.Exhausted},
	"IO":                 {Class: engine.Data, SQLState: "58030"},
	"INTERRUPT":          {Class: engine.Cancelled},
}

// tempSpaceAdvice corrects DuckDB's, which is to change a setting that users cannot.
const tempSpaceAdvice = "\nHere that limit is the engine's temp_space, " +
	"or what the disk has free beyond its reserve if that is less."

// failure returns the error for a message from DuckDB.
// If a callback of the table function has failed, it returns that error, of which the message is only the text.
func (c *Conn) failure(message string) error {
	if err := c.feed.failure(); err != nil {
		return err
	}
	kind, detail, _ := strings.Cut(message, " Error: ")
	headline, _, _ := strings.Cut(detail, "\n")
	err := errorKinds[kind]
	if kind == "Catalog" && strings.Contains(headline, "does not exist") {
		err.Class = engine.NotFound
	}
	err.Message = message
	if kind == "Out of Memory" && strings.Contains(detail, "max_temp_directory_size") {
		err.Message += tempSpaceAdvice
	}
	return &err
}

// IsDependencyError reports whether DuckDB refused to drop or replace something that another object uses.
func IsDependencyError(err error) bool {
	known, ok := errors.AsType[*engine.Error](err)
	return ok && known.SQLState == errorKinds["Dependency"].SQLState
}
