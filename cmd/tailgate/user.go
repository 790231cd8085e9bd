package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
)

func userCommand() *cobra.Command {
	var file, configFile string
	command := &cobra.Command{Use: "user", Short: "Keep the users of a password file", Args: cobra.NoArgs, RunE: showHelp}
	command.PersistentFlags().StringVar(&file, "file", "", "the password `FILE` (default auth.password_file of the configuration)")
	command.PersistentFlags().StringVar(&configFile, "config", os.Getenv("TAILGATE_CONFIG"), "YAML `FILE` to read")
	withFile := func(change func(path, user string) (string, error)) func(*cobra.Command, []string) error {
		return func(command *cobra.Command, args []string) error {
			path, err := passwordFile(file, configFile)
			if err != nil {
				return err
			}
			done, err := change(path, args[0])
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), done)
			}
			return err
		}
	}
	command.AddCommand(&cobra.Command{
		Use:   "add NAME",
		Short: "Add a user or change the password, which is asked for or read from standard input",
		Args:  cobra.ExactArgs(1),
		RunE:  withFile(addUser),
	}, &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a user",
		Args:  cobra.ExactArgs(1),
		RunE: withFile(func(path, user string) (string, error) {
			return "Removed " + user + " from " + path, htpasswd.Remove(path, user)
		}),
	})
	return command
}

func passwordFile(given, configFile string) (string, error) {
	if given != "" {
		return given, nil
	}
	c, err := config.Load(config.Sources{File: configFile})
	if err != nil {
		return "", err
	} else if c.Auth.PasswordFile == "" {
		return "", errors.New("name the password file with --file, or with --config a configuration that has auth.password_file")
	}
	return c.Auth.PasswordFile, nil
}

func addUser(path, user string) (string, error) {
	password, err := readNewPassword()
	if err != nil {
		return "", err
	}
	existed, err := htpasswd.Set(path, user, password)
	if existed {
		return "Changed the password of " + user + " in " + path, err
	}
	return "Added " + user + " to " + path, err
}

func readNewPassword() (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		line, err := bufio.NewReader(io.LimitReader(os.Stdin, 1<<10)).ReadString('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), err
	}
	password, err := askPassword("Password: ")
	if err != nil {
		return "", err
	}
	again, err := askPassword("Once more: ")
	if again != password {
		err = cmp.Or(err, errors.New("the passwords differ"))
	}
	return password, err
}

func askPassword(prompt string) (string, error) {
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}
