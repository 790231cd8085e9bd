package upkeep

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
)

// Unlimited is a Keeper for a database with no server around it, as in a test. It lets every view run.
type Unlimited struct{}

// Admit refuses nothing.
func (Unlimited) Admit(View) error { return nil }

// Report keeps nothing.
func (Unlimited) Report([]View) {}

// Start lets the view read every topic.
func (Unlimited) Start(ctx context.Context, view View) (Run, error) {
	return unlimitedRun{ctx: ctx, owner: view.Owner}, nil
}

type unlimitedRun struct {
	ctx   context.Context
	owner string
}

func (r unlimitedRun) Owner() engine.SessionInfo { return engine.SessionInfo{User: r.owner} }
func (r unlimitedRun) Context() context.Context  { return r.ctx }
func (r unlimitedRun) BeginWork() error          { return context.Cause(r.ctx) }
func (unlimitedRun) EndWork(bool)                {}
func (unlimitedRun) Close()                      {}
