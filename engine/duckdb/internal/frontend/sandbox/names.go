package sandbox

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Kind is a set of names.
type Kind uint8

// The kinds. DuckDB looks for each in the user's schema before it looks among its own.
const (
	Function Kind = iota
	Relation
	Type
)

const catalogName = "tailgate"

// ownSchemas always exist, and a schema with one of systemNames must not.
var (
	ownSchemas  = []string{"main", "default", "demo"}
	systemNames = []string{"system", "temp", catalogName, "information_schema", "pg_catalog"}
)

// mayBeIn takes the catalog's name, or none, for wherever the session is.
func (r Rules) mayBeIn(schema string, schemas ...string) bool {
	if schema != "" && schema != catalogName {
		return slices.Contains(schemas, schema)
	}
	return slices.ContainsFunc(schemas, r.Searches)
}

var errNameInPieces = syntaxError("a name must be written in one piece")

// checkNames keeps a user from putting something of their own where others expect what is built in.
// A temporary object is seen only by its session.
func (r Rules) checkNames(statement sqltext.Tokens) error {
	head := statement.Reader()
	verb := head.Next()
	if !verb.Is("CREATE") && !verb.Is("DROP") && !verb.Is("ALTER") {
		return nil
	}
	removes := verb.Is("DROP") || head.Peek().Is("OR")
	isTemporary := skipModifiers(&head)
	object := head.Next()
	if object.Is("MACRO") && verb.Is("DROP") {
		head.Accept("TABLE")
	}
	_ = head.Accept("IF", "NOT", "EXISTS") || head.Accept("IF", "EXISTS")
	for path := dotted(&head); path != nil; path = dotted(&head) {
		// DuckDB would join the strings, and makes a call of list_value of the list of paths that has been checked.
		if head.Peek().Kind == sqltext.String {
			return errNameInPieces
		} else if isTemporary && !strings.EqualFold(path[len(path)-1], "list_value") {
			return nil
		}
		if err := r.checkName(verb, object, path, removes, head); err != nil || !verb.Is("DROP") || !head.Accept(",") {
			return err
		}
	}
	return nil
}

func (r Rules) checkName(verb, object sqltext.Token, path []string, removes bool, rest sqltext.Reader) error {
	name, schema := strings.ToLower(path[len(path)-1]), ""
	if len(path) > 1 {
		schema = strings.ToLower(path[len(path)-2])
	}
	switch {
	case object.Is("MACRO") || object.Is("FUNCTION"):
		if verb.Is("DROP") && schema == "temp" {
			return nil
		}
		return r.refuseBuiltIn(Function, name)
	case object.Is("SCHEMA"):
		isNested, isOwn := schema != "" && schema != catalogName, slices.Contains(ownSchemas, name) || slices.Contains(r.TopicSchemas, name)
		if isOwn && (removes || isNested) || !isOwn && !verb.Is("DROP") && slices.Contains(systemNames, name) {
			return shadows(name)
		}
	case object.Is("TYPE") && !verb.Is("DROP"):
		return r.refuseBuiltIn(Type, name)
	case !object.Is("TABLE") && !object.Is("VIEW"):
	case name == "ticks" && r.mayBeIn(schema, "demo"):
		return shadows("demo.ticks")
	case verb.Is("DROP"):
	case r.mayBeIn(schema, r.TopicSchemas...):
		return forAdmins("A table or a view in a Kafka cluster's database", "others would take it for a topic")
	case verb.Is("CREATE"):
		return r.refuseBuiltIn(Relation, name)
	default:
		for !rest.Done() {
			if rest.Next().Is("RENAME") && rest.Accept("TO") {
				if name = strings.ToLower(rest.Next().Value); rest.Peek().Kind == sqltext.String {
					return errNameInPieces
				}
				return r.refuseBuiltIn(Relation, name)
			}
		}
	}
	return nil
}

func (r Rules) refuseBuiltIn(kind Kind, name string) error {
	isBuiltIn, err := r.IsBuiltIn(kind, name)
	if isBuiltIn {
		return shadows(name)
	}
	return err
}

func shadows(name string) error {
	return forAdmins("Replacing or dropping the built-in "+name, "other sessions rely on it")
}
