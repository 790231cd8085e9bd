package hive

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/topics"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// Servers replace ${name} before they parse. That must not take away a quote, or bring a backslash next to one.
var riskyVariable = regexp.MustCompile(`\\\$\{\S+?\}|\$\{(?:\w+:)?\}?[^\s}]*'\S*?\}`)

// Execute sends the text as it is, in either dialect: Hive's is the native one.
func (l *link) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	if err := dialect.CheckBackslashes(sqltext.Hive, request.SQL); err != nil {
		return nil, err
	}
	if variable := riskyVariable.FindString(request.SQL); variable != "" {
		return nil, &engine.Error{Class: engine.Invalid, SQLState: "42601", Message: fmt.Sprintf(
			"The statement was not run: the backend would take %.100s for a variable, and replacing it could change where a string ends", variable)}
	}
	if l.info.MayUseTopic != nil {
		tokens, _ := sqltext.Lex(request.SQL) // The backend has the better error.
		if err := topics.Check(l.info, tokens); err != nil {
			return nil, err
		}
	}
	setting, isSetting := sqltext.ParseSetting(request.SQL)
	if setting.Assign && setting.Key == resultFormat {
		return engine.NewUpdateResult(0), nil
	}
	if setting.Assign && choosesUser(setting.Key) {
		request.Log("The setting was not passed on: a session's user cannot be changed.")
		return engine.NewUpdateResult(0), nil
	}
	request.Settings = withoutProxyUser(request.Settings)
	delete(request.Settings, resultFormat)
	result, err := l.runWithJSON(ctx, request)
	if err != nil {
		return nil, err
	}
	l.remember(request.SQL)
	if isSetting && setting.Reset && setting.Key == "" {
		l.restoreLogin(ctx)
	}
	return result, nil
}

// restoreLogin follows a bare RESET, which also clears the configured properties and the client's settings.
// Those that the server lets nobody set have not been cleared either.
func (l *link) restoreLogin(ctx context.Context) {
	for key, value := range l.settings() {
		if name, isSetting := strings.CutPrefix(key, "set:"); isSetting {
			sql := "SET " + strings.TrimPrefix(name, "hiveconf:") + "=" + value
			if _, err := l.ask(ctx, sql); err == nil {
				l.remember(sql)
			}
		}
	}
}

func (l *link) run(ctx context.Context, request engine.Request) (engine.Result, error) {
	return start(ctx, l, request, (*client).ExecuteStatement, &tcli.TExecuteStatementReq{
		SessionHandle: l.handle, Statement: request.SQL, ConfOverlay: request.Settings, RunAsync: true,
	})
}
