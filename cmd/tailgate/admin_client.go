package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
)

const adminCallTimeout, maxAnswerBytes = time.Minute, 256 << 20

// adminClient calls the admin API.
type adminClient struct {
	url, user, format string
	tls               tlsconfig.Client
	password          string
}

// withAdminClient gives a command, and those under it, the flags that say where and as whom.
func withAdminClient(command *cobra.Command) *adminClient {
	c, flags := &adminClient{password: os.Getenv("TAILGATE_PASSWORD")}, command.PersistentFlags()
	flags.StringVar(&c.url, "admin", cmp.Or(os.Getenv("TAILGATE_ADMIN_URL"), config.Default().Admin.Listen), "`URL` or HOST:PORT of the admin port")
	flags.StringVar(&c.user, "user", os.Getenv("TAILGATE_USER"), "`NAME` to log in as; a password or a token comes from TAILGATE_PASSWORD, or is asked for")
	flags.StringVar(&c.format, "format", "table", "table or json")
	flags.StringVar(&c.tls.CAFile, "ca-file", "", "PEM `FILE` of the authority to trust")
	flags.StringVar(&c.tls.CertFile, "cert-file", "", "PEM `FILE` of a client certificate")
	flags.StringVar(&c.tls.KeyFile, "key-file", "", "PEM `FILE` of its key")
	command.PersistentPreRunE = func(*cobra.Command, []string) error {
		if c.format != "table" && c.format != "json" {
			return fmt.Errorf("unknown format %q; want table or json", c.format)
		}
		return nil
	}
	return c
}

// call takes nil for no body, and for an answer that is not wanted.
func (c *adminClient) call(ctx context.Context, method, path string, body, answer any) error {
	status, content, err := c.exchange(ctx, method, path, body)
	if status == http.StatusUnauthorized && c.password == "" && term.IsTerminal(int(os.Stdin.Fd())) {
		if c.password, err = askPassword("Password for " + c.name() + ": "); err == nil {
			status, content, err = c.exchange(ctx, method, path, body)
		}
	}
	var problem adminapi.Problem
	switch {
	case err != nil:
		return fmt.Errorf("cannot reach the admin port: %w", err)
	case status == http.StatusNoContent || status == http.StatusOK && (answer == nil || json.Unmarshal(content, answer) == nil):
		return nil
	case json.Unmarshal(content, &problem) != nil || problem.Error == "":
		return fmt.Errorf("%s is no admin port, or wants https: it answers HTTP status %d, %.200q", c.url, status, bytes.TrimSpace(content))
	case status == http.StatusUnauthorized && c.password == "":
		return fmt.Errorf("%s. Give --user, and the password or a token in TAILGATE_PASSWORD", problem.Error)
	}
	return errors.New(problem.Error)
}

func (c *adminClient) name() string { return cmp.Or(c.user, os.Getenv("USER")) }

func (c *adminClient) exchange(ctx context.Context, method, path string, body any) (status int, content []byte, err error) {
	base := strings.TrimRight(c.url, "/")
	if !strings.Contains(base, "://") {
		base = map[bool]string{true: "http://", false: "https://"}[c.tls == tlsconfig.Client{}] + base
	}
	if body != nil {
		content, _ = json.Marshal(body) // It is one of the API's documents.
	}
	ctx, cancel := context.WithTimeout(ctx, adminCallTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, base+adminapi.Prefix+path, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.user != "" || c.password != "" {
		request.SetBasicAuth(c.name(), c.password)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if transport.TLSClientConfig, err = c.tls.Load(); err != nil {
		return 0, nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, content, err
}
