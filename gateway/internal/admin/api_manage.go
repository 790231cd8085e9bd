package admin

import (
	"fmt"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/version"
)

func (c *apiCall) me() (any, error) {
	return adminapi.Me{
		User:     c.viewer.User,
		Admin:    c.viewer.Admin,
		Version:  version.Number,
		Stopping: c.server.Stopping(),
	}, nil
}

func (c *apiCall) overview() (any, error) { return c.server.Metrics.Overview(), nil }

func (c *apiCall) listSessions() (any, error) {
	sessions := []adminapi.Session{}
	for _, s := range c.server.Board.Sessions(c.viewer) {
		sessions = append(sessions, s.Describe())
	}
	return sessions, nil
}

func (c *apiCall) closeSession() (any, error) {
	s, err := c.server.Board.FindSession(c.viewer, c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return noContent{}, s.Close(c.Context(), c.viewer)
}

func (c *apiCall) listOperations() (any, error) {
	operations := []adminapi.Operation{}
	for _, o := range c.server.Board.Operations(c.viewer) {
		operations = append(operations, o.Describe())
	}
	return operations, nil
}

func (c *apiCall) showOperation() (any, error) {
	o, err := c.server.Board.FindOperation(c.viewer, c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	described := o.Describe()
	described.Log = o.Log()
	return described, nil
}

func (c *apiCall) cancelOperation() (any, error) {
	o, err := c.server.Board.FindOperation(c.viewer, c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	o.Cancel(c.viewer)
	return o.Describe(), nil
}

func (c *apiCall) forceOperation() (any, error) {
	if err := c.requireAdmin(fmt.Sprintf("force operation %.40s to stop", c.PathValue("id"))); err != nil {
		return nil, err
	}
	o, err := c.server.Board.FindOperation(c.viewer, c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if err := o.Force(c.Context(), c.viewer); err != nil {
		return nil, err
	}
	return o.Describe(), nil
}

func (c *apiCall) closeOperation() (any, error) {
	o, err := c.server.Board.FindOperation(c.viewer, c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return noContent{}, o.Close(c.Context(), c.viewer)
}

// listEngines gives an admin every engine. Others get those that they may use, and nothing that names a backend.
func (c *apiCall) listEngines() (any, error) {
	engines := []adminapi.Engine{}
	first := c.server.Board.FirstEngine(&c.user)
	for _, e := range c.server.Health.Engines() {
		e.Default = e.Name == first
		if !c.viewer.Admin {
			if !c.user.MayUse(e.Name) {
				continue
			}
			e.Problem = ""
			e.Backends = nil
		}
		engines = append(engines, e)
	}
	return engines, nil
}

func (c *apiCall) setBackendMode() (any, error) {
	var change adminapi.ModeChange
	if err := c.readJSON(&change); err != nil {
		return nil, err
	}
	name := c.PathValue("name")
	mode := engine.BackendMode(change.Mode)
	if err := c.requireAdmin(fmt.Sprintf("set backend %s of %s to %s", change.Address, name, mode)); err != nil {
		return nil, err
	}
	pool, isPool := c.server.Engines[name].(engine.Pool)
	if !isPool {
		return nil, engine.Errorf(engine.NotFound, "No engine with backends is named %.100q", name)
	}
	if !slices.Contains([]engine.BackendMode{engine.Active, engine.Draining, engine.Masked}, mode) {
		return nil, engine.Errorf(engine.Invalid, "The mode must be active, draining or masked, not %.100q", mode)
	}
	if err := pool.SetMode(change.Address, mode); err != nil {
		return nil, err
	}
	c.server.Health.Invalidate()
	c.server.Logger.Info("backend's mode set",
		"engine", name, "backend", change.Address, "mode", mode, "by", c.viewer.User)
	return noContent{}, nil
}
