package sqlcheck

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// These patterns go by the text and not by tokens, so that a key counts only where every engine would
// read the same one.
var (
	// plainSet is a SET or RESET up to the end of its key, which may be in quotes. No comment or variable fits in it.
	plainSet = regexp.MustCompile(`(?i)^(?:SET|RESET)(?:\s+(?:SESSION|GLOBAL|LOCAL)\b)?(?:\s+|\b)` +
		"((?:[\\w.:'\"`]|-\\w|\\s*\\.\\s*)*)" + `\s*(?:$|;|=|TO\b)`)
	// keyNoise is what may stand in and around a key without being part of it.
	keyNoise = regexp.MustCompile("['\"`\\s]")

	setTimeZone = regexp.MustCompile(`(?i)^(?:RE)?SET\s+(?:(?:SESSION|LOCAL)\s+)?TIME\s+ZONE\b`)
	// setNoSetting are the forms of SET that are about something else.
	setNoSetting = regexp.MustCompile(`(?i)^(?:RE)?SET\s+(?:VARIABLE|VAR|CATALOG|SCHEMA|PATH|ROLE)\s+[\w'"` + "`(]")

	// statementSet starts a group of Flink's INSERTs, which has nothing to do with settings.
	statementSet = regexp.MustCompile(`(?i)^(?:BEGIN|EXECUTE)\s+STATEMENT\s+SET\b`)
	mayRunSet    = regexp.MustCompile(`(?i)\b(?:IMMEDIATE|SET|RESET)\b|\$\{`)
	// withSession is Trino's way to give one query its own settings.
	withSession = regexp.MustCompile(
		`(?is)\bWITH(?:\s|/\*.*\*/|--[^\n]*)+SESSION(?:\s|/\*.*\*/|--[^\n]*|")+[\w."]+\s*[=/-]`)
)

// ChangedSetting returns the key that a statement sets or resets, if any. The error says why that cannot be told.
func ChangedSetting(statement *parsed.Statement) (key string, _ error) {
	sql, err := afterComments(statement.Text())
	if err != nil {
		return "", err
	}
	verb := reading{tokens: wordsAndSigns(sql)}.first(1)[0]
	switch {
	case verb.IsAny("SET", "RESET"):
		return keyOfSet(sql, verb.Is("RESET"))
	case verb.IsAny("EXECUTE", "PREPARE", "BEGIN") && mayRunSet.MatchString(statementSet.ReplaceAllString(sql, "")):
		return "", fmt.Errorf("its %s may run a SET", strings.ToUpper(verb.Text))
	case verb.IsAny("WITH", "EXPLAIN") && withSession.MatchString(sql):
		return "", errors.New("its WITH SESSION may set one")
	}
	return "", nil
}

func keyOfSet(sql string, isReset bool) (string, error) {
	if setTimeZone.MatchString(sql) {
		return access.TimeZoneKey, nil
	}
	listsAll := strings.EqualFold(strings.TrimRight(sql, statementEnd), "SET -v")
	if listsAll || setNoSetting.MatchString(sql) {
		return "", nil
	}
	match := plainSet.FindStringSubmatch(sql)
	if match == nil {
		return "", errors.New("its key is not written plainly")
	}
	head, key := match[0], match[1]
	value := strings.TrimRight(sql[len(head):], statementEnd)
	onlyShowsValue := !isReset && value == "" && !strings.HasSuffix(head, "=")
	if onlyShowsValue {
		return "", nil
	}
	return keyNoise.ReplaceAllString(key, ""), nil
}
