package config

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTheLimitsBeforeWorkComeFromVariablesAndAreChecked(t *testing.T) {
	t.Setenv("TAILGATE_LIMITS_PLANNING_MEMORY", "1GiB")
	t.Setenv("TAILGATE_LIMITS_CONNECTIONS", "0")
	t.Setenv("TAILGATE_LIMITS_CONNECTIONS_PER_ADDRESS", "-1")
	t.Setenv("TAILGATE_LIMITS_PENDING_LOGINS", "0")
	t.Setenv("TAILGATE_LIMITS_LOGIN_TIMEOUT", "-1s")
	t.Setenv("TAILGATE_LIMITS_REQUEST_BEFORE_LOGIN", "33MiB")
	c, err := Load(Sources{})
	testkit.Must(t, err)
	testkit.Equal(t, *c.Limits.PlanningMemory, 1<<30)
	testkit.Fails(t, c.Validate(),
		"limits.connections: must be at least 1",
		"limits.connections_per_address: must be at least 1",
		"limits.pending_logins: must be at least 1",
		"limits.login_timeout: must not be negative",
		"limits.request_before_login: must be from 4KiB to 32MiB")
}
