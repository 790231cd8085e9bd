package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
)

// maxPasswordLineBytes bounds what is read of standard input. It is far more than a password may have.
const maxPasswordLineBytes = 1 << 10

// userChange changes one user in the password file at path, and returns the message that says so.
type userChange func(path, user string) (message string, err error)

func userCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "user",
		Short: "Keep the users of a password file",
		Args:  cobra.NoArgs,
		RunE:  showHelp,
	}
	var file, configFile string
	flags := command.PersistentFlags()
	flags.StringVar(&file, "file", "", "the password `FILE` (default auth.password_file of the configuration)")
	flags.StringVar(&configFile, "config", os.Getenv("TAILGATE_CONFIG"), "YAML `FILE` to read")
	run := func(change userChange) func(*cobra.Command, []string) error {
		return func(command *cobra.Command, args []string) error {
			path, err := passwordFile(file, configFile)
			if err != nil {
				return err
			}
			message, err := change(path, args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), message)
			return err
		}
	}
	command.AddCommand(&cobra.Command{
		Use:   "add NAME",
		Short: "Add a user or change the password, which is asked for or read from standard input",
		Args:  cobra.ExactArgs(1),
		RunE:  run(addUser),
	})
	command.AddCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a user",
		Args:  cobra.ExactArgs(1),
		RunE:  run(removeUser),
	})
	return command
}

// passwordFile returns the path that was given, or else the one in the configuration.
func passwordFile(given, configFile string) (string, error) {
	if given != "" {
		return given, nil
	}
	c, err := config.Load(config.Sources{File: configFile})
	if err != nil {
		return "", err
	}
	if c.Auth.PasswordFile == "" {
		return "", errors.New("name the password file with --file, " +
			"or with --config a configuration that has auth.password_file")
	}
	return c.Auth.PasswordFile, nil
}

func addUser(path, user string) (string, error) {
	password, err := readNewPassword()
	if err != nil {
		return "", err
	}
	existed, err := htpasswd.Set(path, user, password)
	if err != nil {
		return "", err
	}
	if existed {
		return "Changed the password of " + user + " in " + path, nil
	}
	return "Added " + user + " to " + path, nil
}

func removeUser(path, user string) (string, error) {
	if err := htpasswd.Remove(path, user); err != nil {
		return "", err
	}
	return "Removed " + user + " from " + path, nil
}

// readNewPassword asks twice at a terminal, and otherwise takes the first line of standard input.
func readNewPassword() (string, error) {
	if !stdinIsTerminal() {
		line, err := bufio.NewReader(io.LimitReader(os.Stdin, maxPasswordLineBytes)).ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), nil
	}
	password, err := askPassword("Password: ")
	if err != nil {
		return "", err
	}
	again, err := askPassword("Once more: ")
	if err != nil {
		return "", err
	}
	if again != password {
		return "", errors.New("the passwords differ")
	}
	return password, nil
}
