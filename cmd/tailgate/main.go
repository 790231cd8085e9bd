// Command tailgate is the gateway and its command-line client.
//
// Each subcommand has a file; start at serve.go. config.go is the one place that names the engines that are linked in.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tailgate-sql/tailgate/cmd/tailgate/internal/shell"
	"github.com/tailgate-sql/tailgate/engine/duckdb"
)

// exitInterrupted is what shells report for a program that Ctrl-C has ended.
const exitInterrupted = 130

func main() {
	// In a worker process this does not return.
	factories[embeddedType] = duckdb.WorkerFactory()
	err := rootCommand().Execute()
	if errors.Is(err, shell.ErrInterrupted) {
		os.Exit(exitInterrupted)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", shell.DescribeError(err))
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tailgate",
		Short:         "A SQL gateway that speaks HiveServer2 and streams rows as they arrive",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), sqlCommand(), configCommand(), userCommand(), versionCommand())
	root.AddCommand(sessionsCommand(), operationsCommand(), enginesCommand(), cancelCommand())
	return root
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }
