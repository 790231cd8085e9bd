package pool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	maxEntries     = 512
	maxNamedLosses = 20
)

// Journal remembers a session whose state lives on its backend: the statements that bring it back,
// and the names of what no statement can. Its zero value is empty.
type Journal struct {
	mu      sync.Mutex
	entries []entry
	// overflowed means that entries were dropped from the front.
	overflowed bool
	perishable []string
	unnamed    int
}

type entry struct{ subject, sql string }

// Record notes a statement that has succeeded, in place of any earlier one on the same subject.
// The subject is shown to users and operators, and the statement is not: it may hold a secret.
func (j *Journal) Record(subject, sql string) {
	j.add(entry{subject, sql}, func(earlier entry) bool { return earlier.subject == subject })
}

// Append is Record for a statement that builds on the earlier ones.
func (j *Journal) Append(subject, sql string) {
	j.add(entry{subject, sql}, func(entry) bool { return false })
}

func (j *Journal) add(e entry, replaces func(earlier entry) bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	// A statement with a variable in it needs all that came before.
	kept := len(j.entries)
	for !strings.Contains(e.sql, "${") && kept > 0 && !strings.Contains(j.entries[kept-1].sql, "${") {
		kept--
	}
	j.entries = append(j.entries[:kept], append(slices.DeleteFunc(j.entries[kept:], replaces), e)...)
	j.overflowed = j.overflowed || len(j.entries) > maxEntries
	j.entries = lastOf(j.entries, maxEntries)
}

// Forget drops the statements on a subject.
func (j *Journal) Forget(subject string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = slices.DeleteFunc(j.entries, func(e entry) bool { return e.subject == subject })
}

const settingPrefix = "the setting "

// RecordSetting notes the SET or RESET of a key. An empty key stands for a RESET of all.
func (j *Journal) RecordSetting(key, sql string) {
	if key != "" {
		j.Record(settingPrefix+key, sql)
		return
	}
	j.add(entry{settingPrefix + "*", sql}, func(earlier entry) bool { return strings.HasPrefix(earlier.subject, settingPrefix) })
}

// NotePerishable names something that would be lost with the backend.
func (j *Journal) NotePerishable(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case slices.Contains(j.perishable, name):
	case len(j.perishable) < maxNamedLosses:
		j.perishable = append(j.perishable, name)
	default:
		j.unnamed++
	}
}

// ForgetPerishable takes back NotePerishable, for something that has been dropped.
func (j *Journal) ForgetPerishable(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.perishable = slices.DeleteFunc(j.perishable, func(noted string) bool { return noted == name })
}

// Replay runs the statements in their order, and forgets those that are refused. lead starts the note on what perished.
// After an error, which is a Loss or ctx's, the journal is as it was.
func (j *Journal) Replay(ctx context.Context, lead string, run func(sql string) error) (Damage, error) {
	j.mu.Lock()
	entries := slices.Clone(j.entries)
	j.mu.Unlock()
	var damage Damage
	var refused []entry
	for _, e := range entries {
		if err := run(e.sql); IsLoss(err) || ctx.Err() != nil {
			return Damage{}, cmp.Or(err, ctx.Err())
		} else if err != nil {
			refused = append(refused, e)
			damage.Unrestored = append(damage.Unrestored, fmt.Sprintf("%s (%v)", e.subject, err))
		}
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.overflowed {
		damage.Unrestored = append(damage.Unrestored, fmt.Sprintf("all but the latest %d changes to the session", maxEntries))
	}
	if j.unnamed > 0 {
		j.perishable = append(j.perishable, fmt.Sprintf("and %d more", j.unnamed))
	}
	if len(j.perishable) > 0 {
		damage.Notes = []string{lead + ": " + strings.Join(j.perishable, ", ") + "."}
	}
	j.entries = slices.DeleteFunc(j.entries, func(e entry) bool { return slices.Contains(refused, e) })
	j.overflowed, j.perishable, j.unnamed = false, nil, 0
	return damage, nil
}
