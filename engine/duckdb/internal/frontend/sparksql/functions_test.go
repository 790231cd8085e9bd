package sparksql_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sparksql"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var update = flag.Bool("update", false, "write the list of functions in the docs")

const (
	functionsPage = "../../../../../docs/reference/spark-functions.md"
	// listHeading is the page's last. The list follows it.
	listHeading = "## All functions\n"
)

func TestDocsListTheFunctions(t *testing.T) {
	page, err := os.ReadFile(functionsPage)
	testkit.Must(t, err)
	introduction, listed, _ := strings.Cut(string(page), listHeading)
	switch list := functionList(); {
	case *update:
		testkit.Must(t, os.WriteFile(functionsPage, []byte(introduction+listHeading+list), 0o600))
	case listed != list:
		t.Error("The list of functions in the docs is stale. Run this test with -update")
	}
}

// functionList has a paragraph for each first letter.
func functionList() string {
	const width = 120
	var list strings.Builder
	list.WriteString("\n<!-- Written by go test ./engine/duckdb/internal/frontend/sparksql -run TestDocs -update -->")
	letter, column := byte(0), 0
	for _, name := range namedFunctions() {
		item := "`" + name + "`"
		switch {
		case name[0] != letter:
			letter, column = name[0], 0
			list.WriteString("\n\n")
			item = fmt.Sprintf("**%c** %s", unicode.ToUpper(rune(letter)), item)
		case column+len(item)+len(", ,") > width:
			column = 0
			list.WriteString(",\n")
		default:
			item = ", " + item
		}
		column += len(item)
		list.WriteString(item)
	}
	return list.String() + "\n"
}

// namedFunctions leaves out the operators.
func namedFunctions() (names []string) {
	for _, name := range sparksql.Functions() {
		if unicode.IsLetter(rune(name[0])) {
			names = append(names, name)
		}
	}
	return names
}

func TestEachFunctionHasAnAnswer(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	testkit.Must(t, err)
	isUsed := map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		testkit.Must(t, err)
		for _, word := range regexp.MustCompile(`\w+`).FindAllString(string(text), -1) {
			isUsed[strings.ToLower(word)] = true
		}
	}
	for _, name := range namedFunctions() {
		if !isUsed[name] {
			t.Errorf("No file in testdata calls %s", name)
		}
	}
}
