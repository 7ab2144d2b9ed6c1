package lang

import "math"

// What may be compiled.
const (
	maxExprChars     = 4096
	maxTemplateBytes = 4 << 20
	maxTokens        = 100_000 // in all the tags of one template
	maxNesting       = 200     // of blocks, and of the operations in one expression
)

// MaxLineBytes bounds a fixed line once it is rendered.
const MaxLineBytes = 32 << 10

// What one evaluation may use. A step is about as much work as handling one
// item of a list. Lowering a limit or raising a cost can break replay.
const (
	maxSteps     = 4_000_000
	maxTextBytes = 4 << 20 // of the output and of any text made on the way
	maxRange     = 100_000

	bytesPerStep = 8
	callCost     = 6  // an operator, filter or lookup, with cel-go's dispatch
	branchCost   = 4  // for each operand of and, or, if and a comparison
	blockCost    = 20 // a call from pongo2
	faultCost    = 60 // a failure that a speech template survives
)

const (
	tooMuchWork = fault("too much work: the limit is 4,000,000 steps")
	tooMuchText = fault("too much text: the limit is 4 MiB")
	overflow    = fault("the result does not fit a 64-bit integer")
)

// A meter bounds an evaluation. Work is paid for before it is done, so a
// refused request takes nothing from what is left.
type meter struct {
	steps   int
	maxText int
	// numerals is set for speech. See NumeralsKey.
	numerals []string
}

func unmetered() *meter { return &meter{steps: math.MaxInt, maxText: math.MaxInt} }

func (m *meter) charge(steps int) {
	if steps > m.steps {
		panic(tooMuchWork)
	}
	m.steps -= steps
}

// scan pays for reading so many bytes.
func (m *meter) scan(bytes int) { m.charge(1 + bytes/bytesPerStep) }

// grow pays for adding bytes to a text that has size already.
func (m *meter) grow(size, bytes int) {
	if bytes > m.maxText-size {
		panic(tooMuchText)
	}
	m.scan(bytes)
}

// product multiplies two sizes, stopping at a number that every limit refuses.
func product(a, b int64) int {
	const huge = 1 << 30
	return int(min(min(a, huge)*min(b, huge), huge))
}
