package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tailgate-sql/tailgate/cmd/tailgate/internal/shell"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
)

// show gets a document, and prints it as JSON or as the table that tabulate makes of it.
func show[T any](command *cobra.Command, c *adminClient, path, header string, tabulate func(T) [][]any) error {
	var document T
	if err := c.call(command.Context(), http.MethodGet, path, nil, &document); err != nil {
		return err
	} else if c.format == "json" {
		return printJSON(command, document)
	}
	return shell.PrintTable(command.OutOrStdout(), strings.Fields(header), tabulate(document))
}

func printJSON(command *cobra.Command, document any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// shortID is enough for any command that takes an id.
func shortID(id string) string { return fmt.Sprintf("%.8s", id) }

func age(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

func sessionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "sessions", Short: "List the open sessions", Args: cobra.NoArgs}
	c := withAdminClient(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return show(command, c, "/sessions", "id user client engine started idle operations", func(sessions []adminapi.Session) (rows [][]any) {
			for _, s := range sessions {
				rows = append(rows, []any{shortID(s.ID), s.User, s.Client, s.Engine, s.Started.Local().Format(time.DateTime), age(s.IdleSeconds), s.Operations})
			}
			return rows
		})
	}
	command.AddCommand(&cobra.Command{
		Use: "close ID", Short: "Close a session and stop its work", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.call(command.Context(), http.MethodDelete, "/sessions/"+url.PathEscape(args[0]), nil, nil)
		},
	})
	return command
}

const operationsHeader = "id user engine state time rows rows/s buffered sql"

func operationRow(o adminapi.Operation) []any {
	const longestSQL = 60
	state, sql := o.State, []rune(strings.Join(strings.Fields(o.SQL), " "))
	if o.QueuePlace > 0 {
		state = fmt.Sprintf("%s (%d)", state, o.QueuePlace)
	}
	if len(sql) > longestSQL {
		sql = append(sql[:longestSQL-1], '…')
	}
	return []any{shortID(o.ID), o.User, o.Engine, state, age(o.Seconds), o.Rows, o.RowsPerSecond, o.BufferedBytes, string(sql)}
}

func operationsCommand() *cobra.Command {
	command := &cobra.Command{Use: "operations [ID]", Short: "List the open operations, or show one with its SQL and its log", Args: cobra.MaximumNArgs(1)}
	c := withAdminClient(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			return show(command, c, "/operations/"+url.PathEscape(args[0]), "field value", operationDetails)
		}
		return show(command, c, "/operations", operationsHeader, func(operations []adminapi.Operation) (rows [][]any) {
			for _, o := range operations {
				rows = append(rows, operationRow(o))
			}
			return rows
		})
	}
	return command
}

func operationDetails(o adminapi.Operation) [][]any {
	rows, names, values := [][]any{{"id", o.ID}, {"session", o.Session}}, strings.Fields(operationsHeader), operationRow(o)
	for i := 1; i < len(names)-1; i++ {
		rows = append(rows, []any{names[i], values[i]})
	}
	for _, text := range [][2]string{{"sql", o.SQL}, {"error", o.Error}, {"log", strings.Join(o.Log, "\n")}} {
		for line := range strings.Lines(text[1]) {
			rows, text[0] = append(rows, []any{text[0], strings.TrimRight(line, "\r\n")}), ""
		}
	}
	return rows
}

func cancelCommand() *cobra.Command {
	command := &cobra.Command{Use: "cancel ID", Short: "Cancel an operation", Args: cobra.ExactArgs(1)}
	c := withAdminClient(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		var o adminapi.Operation
		if err := c.call(command.Context(), http.MethodPost, "/operations/"+url.PathEscape(args[0])+"/cancel", nil, &o); err != nil {
			return err
		} else if c.format == "json" {
			return printJSON(command, o)
		}
		return shell.PrintTable(command.OutOrStdout(), strings.Fields(operationsHeader), [][]any{operationRow(o)})
	}
	return command
}

func enginesCommand() *cobra.Command {
	command := &cobra.Command{Use: "engines", Short: "List the engines and their backends", Args: cobra.NoArgs}
	c := withAdminClient(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return show(command, c, "/engines", "engine type backend health mode sessions problem", engineRows)
	}
	for _, verb := range []struct {
		name, short string
		mode        engine.BackendMode
	}{
		{"drain", "Give a backend no new sessions", engine.Draining},
		{"mask", "Give a backend no new sessions, and move each of its own at its next statement", engine.Masked},
		{"restore", "Give a backend sessions again", engine.Active},
	} {
		command.AddCommand(&cobra.Command{
			Use: verb.name + " ENGINE BACKEND", Short: verb.short, Args: cobra.ExactArgs(2),
			RunE: func(command *cobra.Command, args []string) error {
				change := adminapi.ModeChange{Address: args[1], Mode: string(verb.mode)}
				return c.call(command.Context(), http.MethodPost, "/engines/"+url.PathEscape(args[0])+"/backends", change, nil)
			},
		})
	}
	return command
}

func engineRows(engines []adminapi.Engine) (rows [][]any) {
	health := map[bool]string{true: "up", false: "down"}
	for _, e := range engines {
		if len(e.Backends) == 0 {
			rows = append(rows, []any{e.Name, e.Type, "", health[e.Healthy], "", "", e.Problem})
		}
		for _, b := range e.Backends {
			rows = append(rows, []any{e.Name, e.Type, b.Address, health[b.Healthy], b.Mode, b.Sessions, b.Problem})
		}
	}
	return rows
}
