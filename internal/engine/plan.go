package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/checkpoint"
)

// A Plan is a checked graph: its operators in an order in which each follows its
// inputs, and the edges between them.
type Plan struct {
	name      string
	operators []*operator
	loads     []*edge // the inputs that must load before some source reads
	overrides *Overrides
	usesSQL   bool
}

// An operator is a node with all that planning has found out about it.
type operator struct {
	*Node
	id      int // index in the plan
	probe   *Context
	in, out []*edge
	timed   bool  // its output has event time
	awaits  []int // of a source: which of the loads must end before it reads
}

type edge struct {
	from, to *operator
	pipe     *Pipe
	input    *Input
}

// NewPlan runs each setup function once, to learn its state, side outputs and
// extra inputs, and reports all mistakes in the graph together.
func NewPlan(g *Graph, o Options) (*Plan, error) {
	return newPlan(g, newEnvironment(g.Name, g.overrides, o))
}

func newPlan(g *Graph, env *environment) (*Plan, error) {
	g.frozen = true
	byNode := map[*Node]*operator{}
	for _, n := range g.nodes {
		op := &operator{Node: n}
		op.probe = newContext(op, &task{environment: env, graph: g}, 0, 1)
		if err := op.probe.setup(); err != nil {
			g.errorAt(n.site, err)
		}
		byNode[n] = op
	}
	for _, n := range g.nodes {
		connect(g, byNode[n], byNode)
	}
	p := &Plan{name: g.Name, overrides: g.overrides, usesSQL: g.UsesSQL}
	seen := map[*operator]bool{}
	for _, n := range g.nodes {
		if !p.visit(g, byNode[n], seen) {
			return nil, g.err()
		}
	}
	if len(g.nodes) == 0 {
		g.errs = append(g.errs, errors.New("the job is empty: it needs a source, from weir.Read"))
	}
	for _, op := range p.operators {
		checkTime(g, op)
	}
	p.orderLoading(g)
	return p, g.err()
}

func connect(g *Graph, to *operator, byNode map[*Node]*operator) {
	for _, in := range to.Inputs {
		for _, pipe := range in.Pipe.leaves() {
			if len(pipe.producers) == 0 && pipe.Name != "" {
				g.errorAt(to.site, fmt.Errorf("%v reads the side output %q, to which no operator emits", to, pipe.Name))
			}
			for _, producer := range pipe.producers {
				if from := byNode[producer]; from != nil {
					e := &edge{from, to, pipe, in}
					from.out, to.in = append(from.out, e), append(to.in, e)
				}
			}
		}
	}
}

// visit adds op after its inputs. In placed, false marks an operator being visited.
func (p *Plan) visit(g *Graph, op *operator, placed map[*operator]bool) bool {
	if done, seen := placed[op]; seen {
		if !done {
			g.errorAt(op.site, fmt.Errorf("%v reads its own output; a job cannot have a cycle", op))
		}
		return done
	}
	placed[op] = false
	for _, e := range op.in {
		if !p.visit(g, e.from, placed) {
			return false
		}
	}
	placed[op], op.id = true, len(p.operators)
	p.operators = append(p.operators, op)
	return true
}

// hasTime reports whether all records of one of op's inputs have an event time.
// An input that has none, such as a stream of rules, does not hold time back.
func (op *operator) hasTime(in *Input) bool {
	return !slices.ContainsFunc(op.in, func(e *edge) bool { return e.input == in && (!e.from.timed || e.pipe == e.from.BadTo) })
}

// inputTimed reports whether op's own records, as opposed to broadcast ones, have an event time.
func (op *operator) inputTimed() bool {
	return slices.ContainsFunc(op.Inputs, func(in *Input) bool { return in.Route != Broadcast && op.hasTime(in) })
}

func checkTime(g *Graph, op *operator) {
	op.timed = op.Timed || op.inputTimed()
	var uses bool
	if op.probe.space != nil {
		_, uses = op.probe.space.UsesEventTime()
	}
	const remedy = "give each of its sources one, as with weir.EventTime"
	if uses && !op.timed && !op.probe.TimeOptional {
		g.errorAt(op.site, fmt.Errorf("%v works in event time, but its input has none: %s", op, remedy))
	} else if op.probe.AllInputsTimed && slices.ContainsFunc(op.Inputs, func(in *Input) bool { return !op.hasTime(in) }) {
		g.errorAt(op.site, fmt.Errorf("%v works in event time, but one of its inputs has none: %s", op, remedy))
	}
}

// orderLoading makes sources wait for the inputs that must load first. Holding
// the sources, and not the channels, lets barriers pass in the meantime.
func (p *Plan) orderLoading(g *Graph) {
	for _, op := range p.operators {
		for _, e := range op.in {
			if !e.input.First {
				continue
			}
			p.loads = append(p.loads, e)
			for _, other := range op.in {
				if !other.input.First {
					other.from.eachSource(func(s *operator) { s.awaits = append(s.awaits, len(p.loads)-1) })
				}
			}
		}
	}
	for i, e := range p.loads {
		e.from.eachSource(func(s *operator) {
			if p.waitsFor(s, i, map[int]bool{}) {
				g.errorAt(e.to.site, fmt.Errorf("%v feeds a broadcast that must load first, and also an input that waits for it", s))
			}
		})
	}
}

// waitsFor reports whether a source waits for a load, itself or through the sources of other loads.
func (p *Plan) waitsFor(source *operator, load int, seen map[int]bool) (waits bool) {
	for _, i := range source.awaits {
		if waits = waits || i == load; !seen[i] {
			seen[i] = true
			p.loads[i].from.eachSource(func(s *operator) { waits = waits || p.waitsFor(s, load, seen) })
		}
	}
	return waits
}

func (op *operator) eachSource(visit func(*operator)) {
	seen := map[*operator]bool{op: true}
	for todo := []*operator{op}; len(todo) > 0; todo = todo[1:] {
		if todo[0].source != nil {
			visit(todo[0])
		}
		for _, e := range todo[0].in {
			if !seen[e.from] {
				seen[e.from], todo = true, append(todo, e.from)
			}
		}
	}
}

// identity returns what a source or sink says about the data behind it.
func (op *operator) identity() string {
	switch {
	case op.source != nil:
		return op.source.identity()
	case op.sink != nil:
		return identityOf(op.sink.connector)
	default:
		return ""
	}
}

// describe returns the operator's entry in a manifest, without its subtasks.
func (op *operator) describe() checkpoint.Operator {
	d := op.probe.describe()
	d.Identity, d.Meaning = op.identity(), op.Meaning
	return d
}
