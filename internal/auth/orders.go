package auth

// What an admin does is in the log of reads too, so that officers see it.
const (
	ReadHoldings What = "holdings" // the counts of what an erasure would take
	ReadHolds    What = "holds"    // the list of legal holds

	OrderUndo    What = "undo"
	OrderErase   What = "erase" // it names no patient
	OrderHold    What = "hold"
	OrderRelease What = "release"
)

func adminWhats() []What {
	return []What{ReadHoldings, ReadHolds, OrderUndo, OrderErase, OrderHold, OrderRelease}
}
