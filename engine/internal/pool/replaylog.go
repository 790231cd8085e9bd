package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	// maxEntries is how many statements a ReplayLog keeps. It drops the oldest.
	maxEntries = 512
	// maxUnreplayable is how many lost objects it names. It counts the rest.
	maxUnreplayable = 20
	// settingPrefix starts the subject of every SET and RESET.
	settingPrefix = "the setting "
)

// ReplayLog remembers a session whose state lives on its backend: the statements that bring that state back,
// and the names of the objects that no statement can. Its zero value is empty.
type ReplayLog struct {
	mu      sync.Mutex
	entries []entry
	// overflowed means that entries were dropped from the front.
	overflowed bool
	// unreplayable names what is lost with the backend, and unnamed counts what did not fit in that list.
	unreplayable []string
	unnamed      int
}

// entry is a statement to replay. Its subject is shown to users and operators; its SQL is not, as it may hold a secret.
type entry struct{ subject, sql string }

// Record notes a statement that has succeeded, in place of any earlier one on the same subject.
// The subject, such as "the current database", is shown if a backend refuses the statement.
func (l *ReplayLog) Record(subject, sql string) {
	l.add(entry{subject, sql}, func(earlier entry) bool { return earlier.subject == subject })
}

// Append notes a statement that builds on the earlier ones on its subject, so it keeps those.
func (l *ReplayLog) Append(subject, sql string) {
	l.add(entry{subject, sql}, func(entry) bool { return false })
}

// RecordSetting notes the SET or RESET of a key. An empty key stands for a RESET of all.
func (l *ReplayLog) RecordSetting(key, sql string) {
	if key != "" {
		l.Record(settingPrefix+key, sql)
		return
	}
	isSetting := func(earlier entry) bool { return strings.HasPrefix(earlier.subject, settingPrefix) }
	l.add(entry{settingPrefix + "*", sql}, isSetting)
}

// add appends an entry, and drops the earlier ones that it replaces.
// A statement with a variable in it needs all that came before, so only entries after the last such one are dropped.
func (l *ReplayLog) add(latest entry, replaces func(earlier entry) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	needed := len(l.entries)
	if !latest.hasVariable() {
		for needed > 0 && !l.entries[needed-1].hasVariable() {
			needed--
		}
	}
	stillValid := slices.DeleteFunc(l.entries[needed:], replaces)
	l.entries = append(l.entries[:needed], stillValid...)
	l.entries = append(l.entries, latest)
	if len(l.entries) > maxEntries {
		l.overflowed = true
		l.entries = lastOf(l.entries, maxEntries)
	}
}

func (e entry) hasVariable() bool { return strings.Contains(e.sql, "${") }

// Forget drops the statements on a subject.
func (l *ReplayLog) Forget(subject string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return e.subject == subject })
}

// AddUnreplayable names an object, such as a temporary view, that would be lost with the backend.
func (l *ReplayLog) AddUnreplayable(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.unreplayable, name) {
		return
	}
	if len(l.unreplayable) < maxUnreplayable {
		l.unreplayable = append(l.unreplayable, name)
	} else {
		l.unnamed++
	}
}

// RemoveUnreplayable takes back AddUnreplayable, for an object that has been dropped.
func (l *ReplayLog) RemoveUnreplayable(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unreplayable = slices.DeleteFunc(l.unreplayable, func(added string) bool { return added == name })
}

// Replay runs the statements in their order, and forgets those that the backend refuses.
// heading starts the note that lists the unreplayable objects.
// It fails only for a ConnectionError or because ctx has ended, and the log is then as it was.
func (l *ReplayLog) Replay(ctx context.Context, heading string, run func(sql string) error) (LostState, error) {
	l.mu.Lock()
	entries := slices.Clone(l.entries)
	l.mu.Unlock()

	var lost LostState
	var refused []entry
	for _, e := range entries {
		err := run(e.sql)
		if fatal := OnlyFatal(ctx, err); fatal != nil {
			return LostState{}, fatal
		}
		if err != nil {
			refused = append(refused, e)
			lost.Unrestored = append(lost.Unrestored, fmt.Sprintf("%s (%v)", e.subject, err))
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.overflowed {
		dropped := fmt.Sprintf("all but the latest %d changes to the session", maxEntries)
		lost.Unrestored = append(lost.Unrestored, dropped)
	}
	names := l.unreplayable
	if l.unnamed > 0 {
		names = append(names, fmt.Sprintf("and %d more", l.unnamed))
	}
	if len(names) > 0 {
		lost.Notes = []string{heading + ": " + strings.Join(names, ", ") + "."}
	}

	// What has been reported as lost is not part of the new backend session.
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return slices.Contains(refused, e) })
	l.overflowed = false
	l.unreplayable = nil
	l.unnamed = 0
	return lost, nil
}
