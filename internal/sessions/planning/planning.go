// Package planning is how an engine gets memory for planning a statement out of admission.
//
// Only the engine knows what a statement takes, since its variables can make it grow. But it must not wait for that
// memory, because its operation holds a place meanwhile. So it fails with a [Need] before it has done anything,
// and the session sends the statement again once it has a [Grant] for that need.
package planning

import (
	"context"
	"fmt"
)

// Unreserved is how many bytes a statement may take without asking. So ordinary statements never wait for large ones.
const Unreserved = 2 << 20

// Grant is how many bytes have been reserved for a statement. Zero means that nobody keeps a budget.
type Grant int64

type grantKey struct{}

// WithGrant returns the context for a statement that has a grant.
func WithGrant(ctx context.Context, grant Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, grant)
}

// GrantFrom returns the grant of a statement's context.
func GrantFrom(ctx context.Context) Grant {
	grant, _ := ctx.Value(grantKey{}).(Grant)
	return grant
}

// Need is the memory that a statement takes to plan. As an error, it means that nothing of the statement has run.
type Need struct {
	Bytes int64
	// Database tells apart the budgets of one engine, and Budget is the size of this one.
	Database string
	Budget   int64
}

func (n *Need) Error() string {
	return fmt.Sprintf("The statement needs %d bytes of planning memory, which have not been reserved", n.Bytes)
}

// Check returns the need as an error, unless the grant in ctx covers it.
func Check(ctx context.Context, need Need) error {
	grant := GrantFrom(ctx)
	if grant == 0 || need.Bytes <= int64(grant) {
		return nil
	}
	return &need
}
