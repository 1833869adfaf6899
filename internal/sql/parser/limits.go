package parser

// The limits of a script.
const (
	// MaxScriptSize is the most bytes in a script. It also bounds the tokens, counting those that
	// CUBE, ROLLUP or a WHEN with several values repeat as often as the tree holds them.
	MaxScriptSize = 16 << 20
	// MaxNesting is the most brackets, CASEs and prefix operators that may be open at once.
	MaxNesting = 200
	// MaxDepth bounds the depth of a tree, and so the length of a chain such as a + b + c, or of
	// joins or unions: about 990 links, less three for each level of nesting.
	MaxDepth = 1000
	// MaxGroupingSets is the most sets that one GROUP BY may stand for.
	MaxGroupingSets = 4096
)

// The most nodes on a path, but for the links of chains.
const (
	nodesPerLevel = 3 // as a Subquery, its Query and its Select
	nodesOutside  = 8 // of the statement at the top, and of the leaf
)

// usage is how much of the limits a parser has used.
type usage struct {
	nesting int
	depth   int // no less than that of the deepest node of the current chain
	size    int // in tokens
}

// startChain starts to measure a left-deep chain. Its result is for endChain.
func (p *parser) startChain() (outer int) {
	outer, p.depth = p.depth, nodesOutside+nodesPerLevel*p.nesting
	return outer
}

func (p *parser) endChain(outer int) { p.depth = max(p.depth, outer) }

// link counts a node that was put on top of all that the current chain has read.
func (p *parser) link() {
	if p.depth++; p.depth > MaxDepth {
		fail(p.here(), "this chain is too long: it makes the statement deeper than the limit of %d levels", MaxDepth)
	}
}

// enter starts a level of nesting. Its result is for leave.
func (p *parser) enter() (outer int) {
	if p.nesting++; p.nesting > MaxNesting {
		fail(p.here(), "this is nested deeper than the limit of %d levels", MaxNesting)
	}
	return p.startChain()
}

func (p *parser) leave(outer int) {
	p.nesting--
	p.endChain(outer)
}

// repeat notes that the tree holds n times over what was read since the size was mark. The parts
// are shared, but a pass that walks them would take exponential time if such forms were nested.
func (p *parser) repeat(mark, n int) {
	size := int64(mark) + int64(p.size-mark)*int64(n)
	if size > MaxScriptSize {
		fail(p.here(), "written out in full, the script is larger than the limit of %d MiB", MaxScriptSize>>20)
	}
	p.size = int(size)
}

func (p *parser) checkSets(n int) {
	if n > MaxGroupingSets {
		fail(p.here(), "this GROUP BY has more than the limit of %d grouping sets", MaxGroupingSets)
	}
}
