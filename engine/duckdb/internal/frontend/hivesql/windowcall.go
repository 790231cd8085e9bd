package hivesql

import (
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// maxWindowsOfRow bounds a HOP's size divided by its slide, since each row is copied that often.
const maxWindowsOfRow = 10_000

var windowFunctions = []string{"TUMBLE", "HOP", "CUMULATE", "SESSION"}

// windowParameters has Flink's names for the parameters of the functions that run here. The last is optional.
var windowParameters = map[string][]string{
	"TUMBLE": {"DATA", "TIMECOL", "SIZE", "OFFSET"},
	"HOP":    {"DATA", "TIMECOL", "SLIDE", "SIZE", "OFFSET"},
}

// windowCall is a call of one of the windowFunctions, as it was written.
type windowCall struct {
	// function is in upper case.
	function  string
	arguments []windowArgument
}

type windowArgument struct {
	// name is in upper case, and empty for an argument that is given by position.
	name  string
	value sqltext.Tokens
}

// readWindowCall reads the call with which text starts, with or without TABLE() around it, and returns what follows.
// ok is false for anything that could be the call of a user's macro.
func readWindowCall(previous sqltext.Token, text sqltext.Tokens) (_ windowCall, after sqltext.Tokens, ok bool) {
	if text[0].IsBlank() || previous.Is(".") {
		return windowCall{}, nil, false
	}
	r := text.Reader()
	isWrapped := r.Accept("TABLE", "(")
	function := r.Next()
	if !function.IsAny(windowFunctions...) {
		return windowCall{}, nil, false
	}
	list, isCall := r.Group()
	if !isCall || isWrapped && !r.Accept(")") {
		return windowCall{}, nil, false
	}
	call := windowCall{function: strings.ToUpper(function.Text)}
	for _, element := range list.Elements() {
		call.arguments = append(call.arguments, readWindowArgument(element))
	}
	takesTable := call.hasArgument("TABLE") || call.hasArgument("(") || previous.IsAny("FROM", "JOIN")
	isFlinks := isWrapped || call.hasArgument("DESCRIPTOR", "(") && takesTable ||
		call.hasArgument("TABLE") && previous.IsAny("FROM", "JOIN")
	return call, r.Rest(), isFlinks
}

func readWindowArgument(element sqltext.Tokens) windowArgument {
	r := element.Reader()
	name := r.Next()
	if name.IsName() && r.Accept("=", ">") {
		return windowArgument{name: strings.ToUpper(name.Value), value: r.Rest()}
	}
	return windowArgument{value: element}
}

// hasArgument reports whether the value of some argument starts with the given tokens.
func (c windowCall) hasArgument(start ...string) bool {
	return slices.ContainsFunc(c.arguments, func(argument windowArgument) bool {
		r := argument.value.Reader()
		return r.Accept(start...)
	})
}

// parse checks the call. It returns its table as that would stand after FROM, and its time column in quotes.
func (c windowCall) parse() (table sqltext.Tokens, column string, _ Window, _ error) {
	values, err := c.valuesByName()
	if err != nil {
		return nil, "", Window{}, err
	}
	table, ok := readWindowTable(values["DATA"])
	if !ok {
		return nil, "", Window{}, c.misuse("its table must be TABLE and a name, or a query in brackets")
	}
	column, ok = readDescriptor(values["TIMECOL"])
	if !ok {
		return nil, "", Window{}, c.misuse("its time must be DESCRIPTOR() around the name of one column")
	}
	w, err := c.window(values)
	return table, sqltext.QuoteName(column), w, err
}

// valuesByName matches the arguments with the function's parameters.
func (c windowCall) valuesByName() (map[string]sqltext.Tokens, error) {
	parameters, runsHere := windowParameters[c.function]
	if !runsHere {
		return nil, unsupported(c.function+" windows", "use TUMBLE or HOP, or run the query on the Flink engine")
	}
	if len(c.arguments) > len(parameters) {
		return nil, c.misuse("it has too many arguments")
	}
	values := map[string]sqltext.Tokens{}
	for i, argument := range c.arguments {
		name := argument.name
		if name == "" {
			name = parameters[i]
		}
		if !slices.Contains(parameters, name) {
			return nil, c.misuse("it has no parameter " + name)
		}
		if _, isRepeated := values[name]; isRepeated {
			return nil, c.misuse(name + " is given twice")
		}
		values[name] = argument.value
	}
	for _, name := range parameters[:len(parameters)-1] {
		if _, isGiven := values[name]; !isGiven {
			return nil, c.misuse(name + " is missing")
		}
	}
	return values, nil
}

// misuse returns an error that shows how the function is called.
func (c windowCall) misuse(problem string) error {
	parameters := windowParameters[c.function]
	intervals := strings.Join(parameters[2:len(parameters)-1], ", ")
	return engine.Errorf(engine.Invalid, "In %s: %s. Write TABLE(%s(TABLE name, DESCRIPTOR(column), %s [, offset]))",
		c.function, problem, c.function, strings.ToLower(intervals))
}

// readWindowTable reads a name with its hint, or a query in brackets. The word TABLE may come before either.
func readWindowTable(value sqltext.Tokens) (table sqltext.Tokens, ok bool) {
	r := value.Reader()
	r.Accept("TABLE")
	table = r.Rest()
	if inside, isGroup := r.Group(); isGroup {
		if first := inside.Reader(); first.Accept("TABLE") && r.Done() {
			return readWindowTable(inside)
		}
		return table, r.Done()
	}
	if r.Path() == nil {
		return nil, false
	}
	// The front end has made a token of an OPTIONS hint.
	if strings.HasPrefix(r.Peek().Text, "/*+") {
		r.Next()
	}
	return table, r.Done()
}

// readDescriptor reads DESCRIPTOR(column).
func readDescriptor(value sqltext.Tokens) (column string, ok bool) {
	r := value.Reader()
	if !r.Accept("DESCRIPTOR", "(") {
		return "", false
	}
	name := r.Next()
	return name.Value, name.IsName() && name.Value != "" && r.AcceptRest(")")
}

// window reads and checks the intervals.
func (c windowCall) window(values map[string]sqltext.Tokens) (w Window, err error) {
	w.Size, err = c.interval("SIZE", values)
	if err != nil {
		return Window{}, err
	}
	w.Slide = w.Size
	if _, isGiven := values["SLIDE"]; isGiven {
		w.Slide, err = c.interval("SLIDE", values)
		if err != nil {
			return Window{}, err
		}
	}
	if count := (w.Size + w.Slide - 1) / w.Slide; count > maxWindowsOfRow {
		return Window{}, engine.Errorf(engine.Unsupported, "This HOP puts each row in %d windows, and the limit is %d. "+
			"Make its slide longer, or its size shorter", int64(count), maxWindowsOfRow)
	}
	if _, isGiven := values["OFFSET"]; isGiven {
		w.Offset, err = c.interval("OFFSET", values)
	}
	return w, err
}

// interval reads the value of a parameter. Only an offset may be zero or negative.
func (c windowCall) interval(parameter string, values map[string]sqltext.Tokens) (time.Duration, error) {
	what := "The " + strings.ToLower(parameter) + " of " + c.function
	r := values[parameter].Reader()
	length, err := flinkddl.ReadInterval(&r)
	switch {
	case err != nil:
		return 0, engine.Errorf(engine.Invalid, "%s %w", what, err)
	case !r.Done():
		return 0, engine.Errorf(engine.Invalid, "%s must be one literal, such as INTERVAL '10' MINUTE", what)
	case length <= 0 && parameter != "OFFSET":
		return 0, engine.Errorf(engine.Invalid, "%s must be more than zero", what)
	}
	return length, nil
}
