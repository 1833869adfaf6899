package engine

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Graph is a job as its build function describes it.
type Graph struct {
	Name string
	// Keys is the job's configuration, for SQL. UsesSQL says that it has been looked at.
	Keys    map[string]string
	UsesSQL bool
	Log     *slog.Logger
	// Place, while it is set, is where the nodes that are added come from, if not from Go code.
	Place string

	overrides *Overrides
	nodes     []*Node
	errs      []error
	frozen    bool
}

// NewGraph returns an empty graph.
func NewGraph(name string, o *Overrides) *Graph { return &Graph{Name: name, overrides: o} }

// A Node is one operator.
type Node struct {
	Kind string // as in "source" or "Map"
	// Name is the operator's identity in snapshots. Stateless operators have none.
	Name string
	// Meaning says what the operator computes, if its name is made from that. Such an operator
	// cannot start empty beside sources that resume.
	Meaning     string
	Parallelism int // zero means the job's
	Inputs      []*Input
	// Setup makes one subtask of the operator, by declaring things on the context.
	Setup func(*Context)
	// Timed says that the operator gives records an event time.
	Timed bool
	// KeepBad makes a source go on past malformed records, which go to BadTo if that is set.
	KeepBad bool
	BadTo   *Pipe

	site   string
	source sourceNode
	sink   *sinkNode
}

// String names the node in messages.
func (n *Node) String() string {
	if n.Name == "" {
		return fmt.Sprintf("%s at %s", n.Kind, n.site)
	}
	return fmt.Sprintf("%s %q", n.Kind, n.Name)
}

// IsSource reports whether the node, which may be nil, is a source.
func (n *Node) IsSource() bool { return n != nil && n.source != nil }

// A Locator gives the graph that something belongs to, without exposing it.
type Locator interface{ graph() *Graph }

// A GraphHandle implements [Locator] for the types that embed it.
type GraphHandle struct{ of *Graph }

func (h GraphHandle) graph() *Graph { return h.of }

// Handle returns the handle of g.
func (g *Graph) Handle() GraphHandle { return GraphHandle{g} }

// GraphOf returns the graph behind a locator.
func GraphOf(l Locator) *Graph { return l.graph() }

// A Pipe is a stream: the output of some operators, or the union of other pipes.
type Pipe struct {
	Graph *Graph
	Name  string // of a side output
	Parts []*Pipe
	// producers is filled in by setup functions, when the job is planned.
	producers []*Node
}

// An Outlet gives the pipe behind a stream, without exposing it.
type Outlet interface{ outlet() *Pipe }

// A PipeHandle implements [Outlet] for the types that embed it.
type PipeHandle struct{ of *Pipe }

func (h PipeHandle) outlet() *Pipe { return h.of }

// Handle returns the handle of p.
func (p *Pipe) Handle() PipeHandle { return PipeHandle{p} }

// PipeOf returns the pipe behind a stream.
func PipeOf(o Outlet) *Pipe { return o.outlet() }

// leaves returns the pipes that operators emit into, once for each way to reach them.
func (p *Pipe) leaves() []*Pipe {
	if len(p.Parts) == 0 {
		return []*Pipe{p}
	}
	var all []*Pipe
	for _, part := range p.Parts {
		all = append(all, part.leaves()...)
	}
	return all
}

// A Route is how records find their subtask.
type Route int

const (
	// Forward keeps a record in its subtask, or rebalances if the parallelism changes.
	Forward Route = iota
	// Rebalance deals records out evenly.
	Rebalance
	// Broadcast gives every subtask every record.
	Broadcast
	byKey
)

// An Input is one way in to an operator.
type Input struct {
	Pipe  *Pipe
	Route Route
	// First holds back the sources of the operator's other inputs until this one
	// has ended or gone idle.
	First bool
	// Borrows promises that the operator neither changes the records nor keeps them, so that it needs no copies.
	Borrows   bool
	newSender func(outlet) sender
	cargo     cargo
}

// Add adds a stateless node.
func (g *Graph) Add(n *Node) *Node {
	if g.frozen {
		panic("weir: an operator was added outside the job's build function")
	}
	n.site = cmp.Or(g.Place, Site())
	for _, in := range n.Inputs {
		if slices.ContainsFunc(in.Pipe.leaves(), func(p *Pipe) bool { return p.Graph != g }) {
			g.Errorf("%v reads a stream of another job", n)
		}
	}
	g.nodes = append(g.nodes, n)
	return n
}

// AddNamed adds a node that may have state.
func (g *Graph) AddNamed(n *Node) *Node {
	if n.Name == "" {
		g.Errorf("this %s needs a name, which identifies its state in checkpoints", n.Kind)
	} else if i := slices.IndexFunc(g.nodes, func(o *Node) bool { return o.Name == n.Name }); i >= 0 {
		g.Errorf("the name %q is taken by the %s at %s", n.Name, g.nodes[i].Kind, g.nodes[i].site)
	}
	return g.Add(n)
}

// Errorf records a mistake at the line of user code that is being run.
func (g *Graph) Errorf(format string, args ...any) {
	g.errorAt(cmp.Or(g.Place, Site()), fmt.Errorf(format, args...))
}

// Fail records a mistake that says where it is.
func (g *Graph) Fail(err error) { g.errs = append(g.errs, err) }

func (g *Graph) errorAt(site string, err error) {
	g.errs = append(g.errs, fmt.Errorf("%s: %w", site, err))
}

func (g *Graph) err() error { return errors.Join(g.errs...) }

const module = "github.com/weir/weir"

// Site returns the file and line of the innermost caller outside the library.
func Site() string {
	var pcs [32]uintptr
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		inLibrary := func(pkg string) bool { return strings.HasPrefix(f.Function, module+pkg) }
		if strings.HasSuffix(f.File, "_test.go") || !slices.ContainsFunc([]string{".", "/internal/", "/state.", "/window.", "/join.", "/async.", "/weirsql."}, inLibrary) {
			return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
		}
	}
	return "unknown place"
}
