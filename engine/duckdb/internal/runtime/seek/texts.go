package seek

import (
	"maps"
	"slices"
)

// texts has, by a column's key, the only values that the column can have. One that is left out may have any.
type texts map[string][]string

// textsOf returns the values that a condition leaves of the input's columns.
func textsOf(condition expression, input []column) texts {
	var found texts
	switch operands := condition.Children; {
	case condition.Type == "CONJUNCTION_AND":
		for _, operand := range operands {
			found = found.and(textsOf(operand, input))
		}
	case condition.Type == "CONJUNCTION_OR" && len(operands) > 0:
		found = textsOf(operands[0], input)
		for _, operand := range operands[1:] {
			found = found.or(textsOf(operand, input))
		}
	case condition.Type == "COMPARE_IN" && len(operands) > 1:
		found = isOneOf(operands[0].key(input), operands[1:])
	case condition.Type == equal && len(operands) == 2:
		// The column may be on either side.
		found = isOneOf(operands[0].key(input), operands[1:]).and(isOneOf(operands[1].key(input), operands[:1]))
	}
	return found
}

// isOneOf returns the constants as the values of the column with that key, if all of them are strings.
func isOneOf(key string, constants []expression) texts {
	if key == "" {
		return nil
	}
	var values []string
	for _, constant := range constants {
		value, ok := constant.textConstant()
		if !ok {
			return nil
		}
		values = append(values, value)
	}
	return texts{key: withoutRepeats(values)}
}

func withoutRepeats(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// and returns the values that both leave.
func (t texts) and(other texts) texts {
	both := texts{}
	maps.Copy(both, t)
	for key, values := range other {
		if mine, isNarrowed := t[key]; isNarrowed {
			values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !slices.Contains(mine, v) })
		}
		both[key] = values
	}
	return both
}

// or returns the values that either leaves.
func (t texts) or(other texts) texts {
	either := texts{}
	for key, values := range t {
		if others, isNarrowed := other[key]; isNarrowed {
			either[key] = withoutRepeats(slices.Concat(values, others))
		}
	}
	return either
}

// covers reports whether t leaves every value that other does.
func (t texts) covers(other texts) bool { return maps.EqualFunc(t, t.or(other), slices.Equal) }
