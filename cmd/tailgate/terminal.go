package main

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/term"
)

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// askPassword reads a password from the terminal without showing it.
func askPassword(prompt string) (string, error) {
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}

// stderrWidth returns a function that gives the columns of the terminal on standard error, which may be resized.
// It returns nil unless that is a terminal that can erase a line.
func stderrWidth() func() int {
	stderr := int(os.Stderr.Fd())
	if !term.IsTerminal(stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		const usualWidth = 80
		width, _, _ := term.GetSize(stderr) // It is 0 after an error, as for a terminal that was given no size.
		return cmp.Or(width, usualWidth)
	}
}

func stdoutIsPipe() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
