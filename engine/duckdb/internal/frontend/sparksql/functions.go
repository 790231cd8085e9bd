package sparksql

import (
	"maps"
	"slices"
	"sync"
)

// allFunctions has every function that has been checked against Spark. It is made when the dialect is first used.
var allFunctions = sync.OnceValue(func() table {
	return merge(
		operatorFunctions(),
		conditionalFunctions(),
		constructorFunctions(),
		castFunctions(),
		likeFunctions(),
		choiceFunctions(),
		mathFunctions(),
		roundingFunctions(),
		stringFunctions(),
		letterCaseFunctions(),
		formattingFunctions(),
		encodingFunctions(),
		hashFunctions(),
		urlFunctions(),
		arrayFunctions(),
		arraySetFunctions(),
		arraySortFunctions(),
		sequenceFunctions(),
		mapFunctions(),
		higherOrderFunctions(),
		jsonFunctions(),
		sessionFunctions(),
		basicAggregates(),
		aggregateFunctions(),
		statisticFunctions(),
		windowFunctions(),
		dateFunctions(),
		dateFieldFunctions(),
		datePatternFunctions(),
		zoneFunctions(),
		intervalFunctions(),
		regexpFunctions(),
	)
})

// Functions returns the names of Spark's functions and operators that are translated, in order.
func Functions() []string { return slices.Sorted(maps.Keys(allFunctions())) }
