package duckdb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
)

// serverDatabase is the ledger's name for the one database at the share level server.
const serverDatabase = ""

// viewLimits has the keys that limit materialized views.
type viewLimits struct {
	MaxViews        int `yaml:"max_views"`
	MaxViewsPerUser int `yaml:"max_views_per_user"`
	// A nil MaxViewInstances is half of max_instances.
	MaxViewInstances *int `yaml:"max_view_instances"`
}

// check validates the keys. A zero shared.MaxInstances is not known yet.
func (v viewLimits) check(shared sharing) error {
	switch {
	case v.MaxViews < 0:
		return errors.New("max_views: must not be negative")
	case v.MaxViewsPerUser < 0:
		return errors.New("max_views_per_user: must not be negative")
	case v.MaxViewInstances == nil:
		return nil
	case *v.MaxViewInstances < 0 || shared.ShareLevel != userLevel && shared.ShareLevel != groupLevel:
		return errors.New("max_view_instances: must not be negative, and needs the share_level user or group")
	case shared.MaxInstances > 0 && *v.MaxViewInstances >= shared.MaxInstances:
		return fmt.Errorf("max_view_instances: must be less than max_instances, which is %d, to leave room for logins",
			shared.MaxInstances)
	}
	return nil
}

// databases returns how many databases views may keep open.
func (v viewLimits) databases(shared sharing) int {
	switch {
	case shared.ShareLevel == serverLevel:
		return 1
	case v.MaxViewInstances != nil:
		return *v.MaxViewInstances
	}
	return shared.MaxInstances / 2
}

// openLedger opens the record of the engine's views. With tenants, c must have their final MaxInstances.
func openLedger(ctx context.Context, name string, c configuration, config instanceConfig) (*ledger.Ledger, error) {
	if err := c.ViewLimits.check(c.Sharing); err != nil {
		return nil, err
	}
	options := ledger.Options{
		Engine:    name,
		Directory: config.stateDir,
		Logger:    config.logger,
		Limits: ledger.Limits{
			Views:        c.ViewLimits.MaxViews,
			ViewsPerUser: c.ViewLimits.MaxViewsPerUser,
			Databases:    c.ViewLimits.databases(c.Sharing),
		},
		IsInUse:  c.Sharing.usesDatabase,
		IsOpenTo: c.Sharing.opensDatabaseTo,
	}
	if c.Sharing.ShareLevel == connectionLevel {
		options.Refusal = engine.Errorf(engine.Unsupported, "A materialized view would end with this connection, "+
			"since the engine's share_level is connection. It needs the share_level server, group or user")
	}
	return ledger.Open(ctx, options)
}

// usesDatabase reports whether sessions can get a database of that name. Others are from an earlier share level.
func (c sharing) usesDatabase(name string) bool {
	if name == serverDatabase {
		return c.ShareLevel == serverLevel
	}
	level := filepath.Dir(name)
	return level == c.ShareLevel || level == userLevel && c.ShareLevel == groupLevel
}

// opensDatabaseTo reports false for the database of a group that is not among those.
func (c sharing) opensDatabaseTo(name string, groups []string) bool {
	if filepath.Dir(name) != groupLevel {
		return true
	}
	return slices.ContainsFunc(groups, func(group string) bool {
		isShared := c.ShareGroups == nil || slices.Contains(c.ShareGroups, group)
		return isShared && databaseName(groupLevel, group) == name
	})
}
