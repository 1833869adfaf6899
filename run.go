package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/web"
)

// A Config says how to run a job. The zero value runs it on all CPUs, with a
// checkpoint in memory every second.
type Config struct {
	// Parallelism is the number of subtasks of each operator.
	Parallelism int
	// Checkpoints is the folder or S3 URL under which the job keeps its checkpoints, in a
	// folder with its name. Running the job again resumes from there.
	Checkpoints string
	// From is a savepoint or checkpoint to start from. With the same one again, the job resumes
	// from its own later checkpoints.
	From string
	// Fresh starts over, giving up the job's checkpoints. It deletes no output.
	Fresh bool
	// Keys holds Flink's configuration keys, as in docs/configuration.md. The
	// fields above win over them, and they over those in the environment variable
	// WEIR_PROPERTIES, which holds YAML.
	Keys map[string]string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A configError is a mistake in how the job was asked to run.
type configError struct{ error }

func (e configError) Unwrap() error { return e.error }

// options also returns the keys that its settings come from.
func (c Config) options() (o engine.Options, keys map[string]string, err error) {
	fields := map[string]string{}
	if c.Parallelism != 0 {
		fields[config.KeyParallelism] = strconv.Itoa(c.Parallelism)
	}
	if c.Checkpoints != "" {
		fields[config.KeyCheckpointDir] = c.Checkpoints
	}
	if c.From != "" {
		fields[config.KeyRestorePath] = c.From
	}
	if keys, err = config.WithEnvironment(config.Merge(c.Keys, fields)); err != nil {
		return o, nil, configError{err}
	}
	settings, warnings, err := config.Parse(keys)
	if err == nil && c.Fresh && settings.Cluster.Role != "" {
		err = errors.New("--fresh is refused with --role, since every restart of the process would start the job over: run it once without a role, or use another folder")
	}
	if err != nil {
		return o, nil, configError{err}
	}
	log := cmp.Or(c.Logger, slog.Default())
	for _, warning := range warnings {
		log.Warn(warning)
	}
	return engine.Options{Settings: settings, Fresh: c.Fresh, Log: log}, keys, nil
}

// Run runs a job until its input ends, it fails for good, or ctx is cancelled.
// Cancelling takes a last checkpoint and commits it, and is no error. By default only a
// [Permanent] error is for good: after any other the job restarts, at once and then with
// growing pauses (the key restart-strategy.type).
//
// A job whose input has ended is finished. With the same [Config.Checkpoints] it does
// nothing but log a warning, whatever its input has become, unless [Config.Fresh] is set.
//
// With the key cluster.role, it is one process of a cluster. Cancelling a worker hands
// its tasks over to the others.
func Run(ctx context.Context, name string, build func(*Job), config Config) error {
	p, err := prepare(ctx, name, build, config)
	if err != nil {
		return err
	}
	if p.isWorker() {
		return p.work(ctx, nil)
	}
	run, err := p.embed(ctx)
	if err != nil {
		return err
	}
	return run.Wait()
}

// Start is [Run] in the background, for any process but a worker. It returns once the job
// and the checkpoint that it resumes from have been checked, and any earlier process has
// been fenced. A coordinator that stands by waits here.
//
// The context is that of the whole job, and not only of its start: when it ends, the job stops.
func Start(ctx context.Context, name string, build func(*Job), config Config) (*Execution, error) {
	p, err := prepare(ctx, name, build, config)
	if err != nil {
		return nil, err
	}
	return p.embed(ctx)
}

// A process is a job that is built, and how this process is to run it.
type process struct {
	graph   *engine.Graph
	options engine.Options
	keys    map[string]string
}

func prepare(ctx context.Context, name string, build func(*Job), config Config) (p process, err error) {
	if p.options, p.keys, err = config.options(); err == nil {
		err = p.build(ctx, name, build)
	}
	return p, err
}

func (p process) isWorker() bool { return p.options.Settings.Cluster.Role == config.Worker }

func (p process) work(ctx context.Context, budgeted func(int64)) error {
	return cluster.Work(ctx, p.graph, cluster.WorkerOptions{Options: p.options, Keys: p.keys, Budgeted: budgeted})
}

// embed starts a job in a program that prints no summary.
func (p process) embed(ctx context.Context) (*Execution, error) {
	run, err := p.start(ctx)
	if err == nil && run.Stats().AlreadyFinished {
		p.options.Log.Warn("the job has finished already, and does nothing; Config.Fresh starts it over")
	}
	return run, err
}

func (p process) start(ctx context.Context) (_ *Execution, err error) {
	if p.isWorker() {
		return nil, configError{errors.New("a worker has no execution to control: use weir.Run")}
	}
	// The port comes first: a standby answers probes, and one that is taken must fence nobody.
	var server *web.Server
	site := web.NewSite(p.options.Settings.REST)
	if p.options.Settings.REST.Address() != "" {
		if server, err = site.Serve(p.options.Log); err != nil {
			return nil, err
		}
	}
	var run *engine.Run
	if p.options.Settings.Cluster.Role == config.Coordinator {
		run, err = cluster.Coordinate(ctx, p.graph, p.options, p.keys)
	} else {
		run, err = engine.Start(ctx, p.graph, p.options)
	}
	if err == nil {
		return newExecution(ctx, run, site, server), nil
	}
	if server != nil {
		server.Close()
	}
	return nil, err
}

// Check reports why the job could not start from the savepoint or checkpoint in
// [Config.From], naming each operator and state that does not fit. It reads no
// input and changes nothing.
func Check(ctx context.Context, name string, build func(*Job), config Config) error {
	p, err := prepare(ctx, name, build, config)
	if err != nil {
		return err
	}
	if p.options.Settings.RestorePath == "" {
		return configError{errors.New("there is no snapshot to check: name one with -s or Config.From")}
	}
	return engine.Check(ctx, p.graph, p.options)
}

func (p *process) build(ctx context.Context, name string, build func(*Job)) (err error) {
	unfit := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	if name == "" || name[0] == '.' || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%q cannot be a job's name, which is also a folder's: it must not be empty, start with a dot or hold a slash", name)
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("build: %w", &engine.PanicError{Value: r, Stack: debug.Stack()})
		}
	}()
	p.graph = engine.NewGraph(name, engine.OverridesOf(ctx))
	p.graph.Keys, p.graph.Log = p.keys, p.options.Log
	if build(&Job{p.graph.Handle(), p.graph}); !p.graph.UsesSQL {
		for _, key := range p.options.Settings.SQL.Given {
			p.options.Log.Warn(key + " has no effect: this job has no SQL")
		}
	}
	return nil
}
