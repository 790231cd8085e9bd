package flink

import (
	"regexp"
	"strings"
)

// maxExceptionRunes is how much of one exception's message a user is shown.
const maxExceptionRunes = 1500

var (
	// exceptionStart captures the class of an exception. Its message follows.
	exceptionStart = regexp.MustCompile(`(?m)^(?:<Exception on server side:\n|Caused by: )([\w.$]+)(?:: |$)`)
	// messageEnd finds the stack frames, or the parser's list of every keyword that could have come next.
	messageEnd = regexp.MustCompile(`\n\t(?:at |\.\.\. \d)|\nWas expecting one of:|\n+End of exception on server side>`)
	// wrapperMessage matches the messages that say only that something inside has failed.
	wrapperMessage = regexp.MustCompile(`^(Could not execute |` +
		`Failed to (fetch|execute the operation|execute sql|submitOperation|openSession)|` +
		`Error while retrieving|Recovery is suppressed|Job (execution )?failed)`)
)

// exception is one exception of a Java stack trace.
type exception struct {
	// class is without its package.
	class   string
	message string
	// forUsers means that the message was written for users of SQL, and the class adds nothing to it.
	forUsers bool
}

// causeChain lists exceptions from the outermost to the root cause. It is never empty.
type causeChain []exception

// parseStackTrace returns the exceptions of a trace. Text that is no trace counts as one message.
func parseStackTrace(trace string) causeChain {
	starts := exceptionStart.FindAllStringSubmatchIndex(trace, -1)
	if starts == nil {
		return causeChain{{message: trace, forUsers: true}}
	}
	chain := make(causeChain, len(starts))
	for i, start := range starts {
		end := len(trace)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		fullClass := trace[start[2]:start[3]]
		chain[i] = newException(fullClass, trace[start[1]:end])
	}
	return chain
}

// newException takes a class with its package, and all that follows it up to the next cause.
func newException(fullClass, text string) exception {
	if end := messageEnd.FindStringIndex(text); end != nil {
		text = text[:end[0]]
	}
	isFlinks := strings.HasPrefix(fullClass, "org.apache.flink.") || strings.HasPrefix(fullClass, "org.apache.calcite.")
	return exception{
		class:    fullClass[strings.LastIndexByte(fullClass, '.')+1:],
		message:  strings.TrimSpace(text),
		forUsers: isFlinks && !strings.Contains(fullClass, ".shaded."),
	}
}

// String returns the message, after the class where that tells the user something.
func (e exception) String() string {
	text := e.message
	if !e.forUsers || text == "" {
		text = strings.TrimSuffix(e.class+": "+text, ": ")
	}
	if runes := []rune(text); len(runes) > maxExceptionRunes {
		return string(runes[:maxExceptionRunes]) + "..."
	}
	return text
}

func (c causeChain) root() exception { return c[len(c)-1] }

// summary returns the root cause, with the exception around it if that says where or while doing what.
func (c causeChain) summary() string {
	root := c.root()
	if len(c) == 1 {
		return root.String()
	}
	outer := c[len(c)-2]
	outerAddsNothing := outer.message == "" || wrapperMessage.MatchString(outer.message) ||
		strings.Contains(outer.message, root.class)
	if outerAddsNothing {
		return root.String()
	}
	outerRepeatsRoot := root.forUsers && root.message != "" && strings.Contains(outer.message, root.message)
	if outerRepeatsRoot {
		return outer.String()
	}
	outer.forUsers = true // One class is enough.
	return root.String() + "\nwhich led to: " + outer.String()
}
