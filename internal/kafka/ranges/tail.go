package ranges

// Tail says that a read wants only a topic's last rows: those with the greatest offsets, the greatest timestamps,
// or each of these. Any row that ties with the last of them is wanted too.
type Tail struct {
	ByOffset, ByTime bool
	// Rows is how many are wanted, and is at least 1.
	Rows int64
	// PerPartition asks for that many of each partition, and not of all together.
	PerPartition bool
}
