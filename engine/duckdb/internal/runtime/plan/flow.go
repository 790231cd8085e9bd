package plan

import "slices"

// analysis follows the streams of one plan from its leaves to its root.
type analysis struct {
	// ctes has the CTEs that have been met, by their table index.
	ctes map[uint64]cteFlow
	// runsOnce means that the query is not run in micro-batches. A LIMIT then makes a table of a stream.
	runsOnce bool
}

// cteFlow is the outcome for a CTE's body. A refusal counts only if something reads the CTE.
type cteFlow struct {
	flow Flow
	err  error
}

// flowOf returns the flow that comes out of an operator, or a *Refusal.
func (a analysis) flowOf(op *operator) (Flow, error) {
	switch kind := op.kind(); {
	case kind == "GET" && op.standsFor() != "":
		return Flow{Sources: []string{op.standsFor()}, Limit: NoLimit}, nil
	case kind == "CTE_REF":
		cte := a.ctes[op.CTEIndex]
		return cte.flow, cte.err
	case kind == "MATERIALIZED_CTE":
		body, query := op.Children[0], op.Children[1]
		flow, err := a.flowOf(body)
		a.ctes[op.TableIndex] = cteFlow{flow, err}
		return a.flowOf(query)
	case kind == "UNION" && op.IsUnionAll:
		return a.flowOfUnion(op.Children)
	}

	input, side, err := a.streamInput(op)
	switch {
	case err != nil:
		return Flow{}, err
	case !input.readsStream(), op.kind() == "PROJECTION":
		return input, nil
	case op.kind() == "LIMIT" && op.Limit.isConstant() && a.runsOnce:
		return Flow{}, nil
	case op.kind() == "LIMIT":
		return flowOfLimit(op, input)
	case !op.isRowWise(side):
		return refuse(op.describe())
	case input.isLimited():
		return refuse("a filter or a join over a subquery's LIMIT")
	}
	input.IsJoined = input.IsJoined || len(op.Children) > 1
	input.MayFanOut = input.MayFanOut || op.kind() != "FILTER"
	return input, nil
}

// streamInput returns the flow and the index of the operator's one input that has a stream.
// The flow is empty if it has no such input.
func (a analysis) streamInput(op *operator) (stream Flow, side int, _ error) {
	for i, child := range op.Children {
		if op.kind() == "DELIM_JOIN" && child.isInternalRowNumber() {
			child = child.Children[0]
		}
		input, err := a.flowOf(child)
		if err != nil {
			return Flow{}, 0, err
		}
		if !input.readsStream() {
			continue
		}
		if stream.readsStream() {
			return Flow{}, 0, &Refusal{What: "a join of two streams, or a set operation on them"}
		}
		stream, side = input, i
	}
	return stream, side, nil
}

// flowOfUnion joins the flows of the branches of a UNION ALL.
// If one has a stream then all must, since a table's rows would come again with every batch.
func (a analysis) flowOfUnion(branches []*operator) (Flow, error) {
	var sources []string
	hasTable, mayFanOut := false, false
	for _, branch := range branches {
		flow, err := a.flowOf(branch)
		switch {
		case err != nil:
			return Flow{}, err
		case !flow.readsStream():
			hasTable = true
		case flow.isLimited():
			return refuse("a UNION with a LIMIT in a branch")
		default:
			isRepeated := func(source string) bool { return slices.Contains(sources, source) }
			mayFanOut = mayFanOut || flow.MayFanOut || slices.ContainsFunc(flow.Sources, isRepeated)
			sources = append(sources, flow.Sources...)
		}
	}
	if len(sources) == 0 {
		return Flow{}, nil
	}
	if hasTable {
		return refuse("a UNION with a table")
	}
	return Flow{Sources: sources, Limit: NoLimit, MayFanOut: mayFanOut}, nil
}

// flowOfLimit adds the LIMIT and the OFFSET of an operator to the flow of its input.
func flowOfLimit(op *operator, flow Flow) (Flow, error) {
	if op.Limit.isComputed() || op.Offset.isComputed() {
		return refuse("a LIMIT or an OFFSET that is not a constant number of rows")
	}
	skipsLimitedRows := flow.isLimited() && op.Offset.Value > 0
	if flow.Offset > 0 || skipsLimitedRows {
		return refuse("OFFSET together with a subquery's LIMIT")
	}
	if op.Limit.isConstant() {
		flow.Limit = int64(min(uint64(flow.Limit), op.Limit.Value))
	}
	flow.Offset = int64(min(op.Offset.Value, NoLimit))
	return flow, nil
}
