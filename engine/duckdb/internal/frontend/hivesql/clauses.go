package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const readFilesAdvice = "a table's rows are in the database; to read files, CREATE VIEW name AS SELECT * FROM 'path'"

// refusedClauses are those of Hive's CREATE that it would be wrong to ignore.
var refusedClauses = []struct{ words, advice string }{
	{"EXTERNAL", readFilesAdvice},
	{"LOCATION", readFilesAdvice},
	{"OPTIONS", readFilesAdvice},
	{"STORED BY", readFilesAdvice},
	{"ROW FORMAT SERDE", readFilesAdvice},
	{"STORED AS INPUTFORMAT", readFilesAdvice},
	{"CLUSTERED BY", "leave the clause out"},
}

// ignoredClauses each take one word, one string or one list.
var ignoredClauses = []string{"COMMENT", "WITH DBPROPERTIES", "WITH PROPERTIES"}

// The parts of ROW FORMAT DELIMITED, each of which takes a string. They are keys of a stored Layout.
const (
	fieldsEnd = "FIELDS TERMINATED BY"
	escapedBy = "ESCAPED BY"
	itemsEnd  = "COLLECTION ITEMS TERMINATED BY"
	keysEnd   = "MAP KEYS TERMINATED BY"
	linesEnd  = "LINES TERMINATED BY"
	nullText  = "NULL DEFINED AS"
)

var rowFormatParts = []string{fieldsEnd, escapedBy, itemsEnd, keysEnd, linesEnd, nullText}

// clauses are Hive's, after the columns of a CREATE.
type clauses struct {
	layout Layout
	// partitions are the elements of PARTITIONED BY.
	partitions []sqltext.Tokens
	comments   []string
	ignored    []string
}

// readClauses reads up to AS, or to a clause that it does not know. kind is TABLE, VIEW or SCHEMA.
func readClauses(r *sqltext.Reader, kind sqltext.Token) (clauses, error) {
	var c clauses
	for !r.Done() && !r.Peek().Is("AS") {
		if err := refuseClause(*r); err != nil {
			return clauses{}, err
		}
		// A schema's comment is among the ignored clauses.
		if !kind.Is("SCHEMA") {
			if comment, ok := readComment(r); ok {
				c.comments = append(c.comments, comment)
				continue
			}
		}
		isKnown, err := c.read(r)
		if err != nil || !isKnown {
			return c, err
		}
	}
	return c, nil
}

// refuseClause returns an error if one of the refusedClauses comes next.
func refuseClause(r sqltext.Reader) error {
	for _, clause := range refusedClauses {
		if r.Accept(strings.Fields(clause.words)...) {
			return unsupported(clause.words, clause.advice)
		}
	}
	return nil
}

// read reads a clause on storage or on properties, if one comes next.
func (c *clauses) read(r *sqltext.Reader) (isKnown bool, err error) {
	switch {
	case r.Accept("USING"):
		c.layout.Using = readFormat(r)
		if !c.layout.CanMerge() {
			c.ignored = append(c.ignored, "USING")
		}
	case r.Accept("STORED", "AS"):
		c.layout.StoredAs = readFormat(r)
		c.ignored = append(c.ignored, "STORED AS")
	case r.Accept("ROW", "FORMAT", "DELIMITED"):
		c.layout.RowFormat = readRowFormat(r)
	case r.Accept("TBLPROPERTIES"):
		c.layout.Properties, err = readProperties(r)
	case r.Accept("PARTITIONED", "BY"):
		list, _ := r.Group()
		c.partitions = list.Elements()
		if c.partitions == nil {
			err = invalid("PARTITIONED BY takes a list of columns in brackets")
		}
	default:
		return c.skip(r), nil
	}
	return true, err
}

// skip reads one of the ignoredClauses, if one comes next.
func (c *clauses) skip(r *sqltext.Reader) bool {
	for _, name := range ignoredClauses {
		if r.Accept(strings.Fields(name)...) {
			skipGroupOrToken(r)
			c.ignored = append(c.ignored, name)
			return true
		}
	}
	return false
}

// readFormat reads a name such as parquet or org.apache.spark.sql.parquet.
func readFormat(r *sqltext.Reader) string {
	if r.Peek().Kind == sqltext.String {
		return strings.ToLower(r.Next().Value)
	}
	return strings.ToLower(strings.Join(r.Path(), "."))
}

// readRowFormat reads what follows ROW FORMAT DELIMITED, in any order.
func readRowFormat(r *sqltext.Reader) map[string]string {
	format := map[string]string{}
	for range rowFormatParts {
		for _, words := range rowFormatParts {
			if r.Accept(strings.Fields(words)...) {
				format[words] = r.Next().Value
			}
		}
	}
	return format
}

// readProperties reads ('key' = 'value', ...). As in Spark, a key may be a dotted name, and the = may be missing.
// A key with no value gets an empty one.
func readProperties(r *sqltext.Reader) (map[string]string, error) {
	malformed := invalid("TBLPROPERTIES takes a list such as ('key' = 'value')")
	list, isList := r.Group()
	if !isList {
		return nil, malformed
	}
	properties := map[string]string{}
	for _, element := range list.Elements() {
		pair := element.Reader()
		key, ok := ReadPropertyKey(&pair)
		if !ok {
			return nil, malformed
		}
		pair.Accept("=")
		value := pair.Rest()
		properties[key] = value.Text()
		if len(value) == 1 {
			properties[key] = value[0].Value
		}
	}
	return properties, nil
}

// ReadPropertyKey reads a string or a dotted name, if one comes next.
func ReadPropertyKey(r *sqltext.Reader) (key string, ok bool) {
	if r.Peek().Kind == sqltext.String {
		return r.Next().Value, true
	}
	path := r.Path()
	return strings.Join(path, "."), path != nil
}
