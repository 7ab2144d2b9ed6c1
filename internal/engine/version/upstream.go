package version

// These follow SuperDialog 0.3.

// NestsDetours reports whether detours nest and end after one turn, and an interrupt may
// fire again. Before, a detour lasted until a rule left it, and a visited target was closed.
func (v Version) NestsDetours() bool { return v >= 2 }

// TakesVolunteeredSlots reports whether a verdict may write another checkpoint's slots, a language slot
// fills itself, and a checkpoint that is passed with its slots filled does not ask for them.
func (v Version) TakesVolunteeredSlots() bool { return v >= 2 }

// ChecksVerdicts reports whether an id must be one of its resolve_from candidates, the text "null"
// is no value, and of the rules with one target a verdict takes the first that is ready.
func (v Version) ChecksVerdicts() bool { return v >= 2 }

// HearsPlainWords reports whether a plain goodbye or yes acts though the verdict missed
// it, and a goodbye waits once for the last required slots.
func (v Version) HearsPlainWords() bool { return v >= 2 }

// ForcesSpentBudget reports whether a spent turn budget with no on_failure leads to the next checkpoint.
func (v Version) ForcesSpentBudget() bool { return v >= 2 }
