package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/state"
)

const (
	looseTable   = "CREATE TABLE items (id bigint, name text)" // would take a row twice
	stagedCount  = "SELECT count(*) FROM weir_staged"
	someoneWaits = "SELECT FROM pg_locks WHERE NOT granted"
)

func copying(sink connector.Sink[item], items ...item) func(*weir.Job) {
	return func(job *weir.Job) { weir.Write(weir.Read(job, "in", inproc.FromSlice(items)), "out", sink) }
}

func TestASecondJobIsRefusedTheTable(t *testing.T) {
	d := newDB(t, looseTable, "CREATE TABLE others (id bigint, name text)")
	run := func(sink connector.Sink[item], id int64) error {
		return weir.Run(t.Context(), "job", copying(sink, item{ID: id}), config(1, t.TempDir(), "1s"))
	}
	first := d.appender()
	waiting := prepare(t, open(t, first, owner(1, 0)), 1, item{ID: 1})
	wantPermanent(t, run(d.appender(), 2), "table items", ourRun, "postgres.Shared()")

	// Jobs of one name share the ledger, and leave the first one's work alone.
	must(t, run(postgres.Sink(d.url, "others", postgres.Fields[item]()), 3))
	must(t, run(d.appender(postgres.Shared()), 4))
	must(t, commit(t, first, waiting))
	d.want("SELECT id FROM items ORDER BY id", "1", "4")

	wantPermanent(t, run(postgres.Sink(d.url, d.schema+".items", postgres.Fields[item]()), 5), "output of another run", ourRun, `sink "out"`)
	d.want("SELECT id FROM items ORDER BY id", "1", "4")
}

func TestAnEmptiedTableGoesToANewRun(t *testing.T) {
	d := newDB(t, looseTable)
	deliver(t, d.appender(), item{ID: 1})
	d.exec("TRUNCATE items")
	second := d.appender()
	must(t, claim(t, second, otherRun))
	must(t, commit(t, second, prepare(t, open(t, second, connector.Owner{Run: otherRun}), 1, item{ID: 2})))
	must(t, claim(t, second, otherRun))
	wantPermanent(t, claim(t, d.appender(), ourRun), otherRun)
}

func TestACommitWithUnknownOutcomeIsHarmlessToRepeat(t *testing.T) {
	d := newDB(t, looseTable)
	p := newProxy(t, d)
	sink := postgres.Sink(p.url, "items", postgres.Fields[item]())
	w := open(t, sink, owner(1, 0))
	first := prepare(t, w, 1, item{ID: 1})

	trap, result := p.hold(commitMessage), make(chan error)
	go func() { result <- commit(t, sink, first) }()
	<-trap.sprung
	trap.client.Close()
	if err := <-result; err == nil || connector.IsPermanent(err) {
		t.Fatalf("a commit without an answer gave %v", err)
	}

	// The first COMMIT arrives when the next transaction and its own repeat have begun.
	second := prepare(t, w, 2, item{ID: 2})
	go func() { result <- commit(t, sink, first) }()
	d.await(someoneWaits)
	close(trap.released)
	must(t, <-result)
	d.want("SELECT id FROM items", "1")
	must(t, commit(t, sink, first, second))
	d.want("SELECT id FROM items ORDER BY id", "1", "2")
}

func TestAFrozenProcessNeitherBlocksNorUndoesItsSuccessor(t *testing.T) {
	for _, frozenAt := range []string{commitMessage, "1\told"} { // the latter in the middle of COPY
		d := newDB(t, itemsTable)
		p := newProxy(t, d)
		zombie := postgres.Upsert(p.url, "items", postgres.Fields[item](), nil)
		old := prepare(t, open(t, zombie, owner(1, 0)), 1, item{ID: 1, Name: "old"}, item{ID: 2, Name: "old"})
		trap, result := p.hold(frozenAt), make(chan error)
		go func() { result <- commit(t, zombie, old) }()
		<-trap.sprung

		successor := d.upserter()
		must(t, commit(t, successor, old))
		d.wantItems("1,old", "2,old")
		// After a rescale the keys have another subtask, and chunk numbers begin again.
		must(t, commit(t, successor, prepare(t, open(t, successor, owner(2, 1)), 2, item{ID: 1, Name: "new"}, item{ID: 2, Gone: true})))
		next := prepare(t, open(t, successor, owner(2, 0)), 3, item{ID: 3, Name: "next"})

		close(trap.released)
		if <-result == nil {
			t.Error("the frozen commit succeeded too")
		}
		must(t, commit(t, successor, old))
		d.wantItems("1,new")
		must(t, commit(t, successor, next, old, next))
		d.wantItems("1,new", "3,next")
	}
}

func TestALateCommitDoesNotOvertakeALaterCheckpoint(t *testing.T) {
	d := newDB(t, itemsTable)
	sink := d.upserter()
	slow, quick := open(t, sink, owner(1, 0)), open(t, sink, owner(1, 1))
	late := prepare(t, slow, 1, item{ID: 1, Gone: true}, item{ID: 2, Name: "old"})
	prepare(t, slow, 3, item{ID: 3, Name: "not yet"})
	must(t, commit(t, sink, prepare(t, quick, 2, item{ID: 1, Name: "new"})))
	must(t, commit(t, sink, late))
	d.wantItems("1,new", "2,old")
}

func TestSubtasksThatChangeTheSameRowsDoNotDeadlock(t *testing.T) {
	d := newDB(t, itemsTable, "CREATE SEQUENCE tries",
		"CREATE FUNCTION count_try() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('tries'); RETURN NULL; END $$",
		"CREATE TRIGGER count_try BEFORE INSERT ON items EXECUTE FUNCTION count_try()")
	sink, items := d.upserter(), make([]item, 5000)
	var transactions [][][]byte
	for subtask := range 4 {
		for i := range items {
			items[i] = item{ID: int64(i), Name: fmt.Sprint(subtask)}
		}
		if subtask%2 == 1 {
			slices.Reverse(items)
		}
		transactions = append(transactions, prepare(t, open(t, sink, owner(1, subtask)), 1, items...))
	}
	var commits sync.WaitGroup
	for _, transaction := range transactions {
		commits.Go(func() {
			if err := commit(t, sink, transaction); err != nil {
				t.Error(err)
			}
		})
	}
	commits.Wait()
	d.want("SELECT count(*), count(DISTINCT name), (SELECT last_value FROM tries) FROM items", "5000,1,4")
}

func TestADeadlockWithAnotherClientIsRetried(t *testing.T) {
	d := newDB(t, itemsTable, "CREATE SEQUENCE tries",
		`CREATE FUNCTION deadlock() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN IF nextval('tries') = 1 THEN RAISE deadlock_detected; END IF; RETURN NULL; END $$`,
		"CREATE TRIGGER deadlock AFTER INSERT ON items EXECUTE FUNCTION deadlock()")
	deliver(t, d.appender(), item{ID: 1, Name: "a"})
	d.wantItems("1,a")
}

func TestAbandonedRowsOfVanishedSubtasksAreDiscarded(t *testing.T) {
	for _, checkpointed := range []bool{false, true} {
		d := newDB(t, looseTable)
		foreign := d.appender()
		theirs := prepare(t, open(t, foreign, connector.Owner{Run: otherRun}), 1, item{ID: -1})
		// Each split gives rows that fill more than a chunk, and then waits.
		source := &gated{splits: 8}
		build := func(job *weir.Job) { weir.Write(weir.Read(job, "in", source), "out", d.appender(postgres.Shared())) }
		dir := t.TempDir()
		run := start(t, build, config(8, dir, "1h"))
		if checkpointed {
			source.allowed.Store(1)
			for len(d.rows("SELECT id FROM items")) < 8 {
				must(t, run.Checkpoint(t.Context()))
			}
		}
		source.allowed.Store(gatedRows - 1)
		d.await("SELECT FROM weir_staged WHERE checkpoint IS NULL HAVING count(DISTINCT subtask) = 8")
		crash(run)

		source.allowed.Store(0)
		run = start(t, build, config(2, dir, "1h"))
		must(t, run.Checkpoint(t.Context()))
		d.want("SELECT DISTINCT run FROM weir_staged", otherRun)
		source.allowed.Store(gatedRows)
		must(t, run.Wait())
		must(t, commit(t, foreign, theirs))
		d.want("SELECT count(*), count(DISTINCT id) FROM items", fmt.Sprintf("%d,%[1]d", 8*gatedRows+1))
		d.want(stagedCount, "0")
	}
}

func TestAFailedWriteFailsTheCheckpoint(t *testing.T) {
	d := newDB(t, looseTable)
	p := newProxy(t, d)
	source := &gated{splits: 1}
	run := start(t, func(job *weir.Job) {
		weir.Write(weir.Read(job, "in", source), "out", postgres.Sink(p.url, "items", postgres.Fields[item]()))
	}, config(1, t.TempDir(), "10ms"))
	trap := p.hold("FROM STDIN")
	source.allowed.Store(1) // and no record follows
	<-trap.sprung
	trap.client.Close()
	close(trap.released)
	d.await("SELECT FROM items")
	must(t, run.Stop(t.Context()))
	d.want("SELECT id FROM items", "0")
	if stats := run.Stats(); stats.Restarts != 1 || !strings.Contains(stats.LastFailure.Error(), "table items") {
		t.Errorf("%d restarts, after %v", stats.Restarts, stats.LastFailure)
	}
}

func TestAValueThatDoesNotFitStaysOutOfTheCheckpoint(t *testing.T) {
	d := newDB(t, "CREATE TABLE items (id bigint, name varchar(3))")
	c := config(1, t.TempDir(), "1h")
	build := func(mend func(item) item) func(*weir.Job) {
		return func(job *weir.Job) {
			in := weir.Read(job, "in", inproc.FromSlice([]item{{ID: 1, Name: "one"}, {ID: 3, Name: "three"}}))
			weir.Write(weir.Map(in, mend), "out", d.appender())
		}
	}
	err := weir.Run(t.Context(), "job", build(func(i item) item { return i }), c)
	wantPermanent(t, err, "table items", `COPY items, line 2, column name: "three"`, "too long")
	d.wantItems()
	must(t, weir.Run(t.Context(), "job", build(func(i item) item { i.Name = i.Name[:3]; return i }), c))
	d.wantItems("1,one", "3,thr")
}

func TestARowThatBreaksAConstraintWaitsToBeMended(t *testing.T) {
	for _, sink := range []func(*db, ...postgres.SinkOption) connector.Sink[item]{(*db).appender, (*db).upserter} {
		d := newDB(t, "CREATE TABLE items (id bigint PRIMARY KEY, name text CHECK (name <> 'bad'))")
		c := config(1, t.TempDir(), "1h")
		run := func() error {
			return weir.Run(t.Context(), "job", copying(sink(d), item{ID: 1, Name: "good"}, item{ID: 2, Name: "bad"}), c)
		}
		for range 2 {
			wantPermanent(t, run(), "table items", "items_name_check", "(2, bad)", "weir_staged", "chunk 1")
			d.wantItems()
		}
		d.exec(`UPDATE weir_staged SET lines = replace(lines, E'2\tbad', E'2\tmended') WHERE chunk = 1`)
		must(t, run())
		d.wantItems("1,good", "2,mended")
	}
}

func TestWhichRefusalsEndTheJob(t *testing.T) {
	d := newDB(t, looseTable,
		"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE USING errcode = NEW.name; END $$",
		"CREATE TRIGGER refuse BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION refuse()",
		"CREATE TABLE deferred (id bigint PRIMARY KEY DEFERRABLE, name text)")
	subtask := 0
	refusal := func(sink connector.Sink[item], code string) error {
		subtask++
		return commit(t, sink, prepare(t, open(t, sink, owner(1, subtask)), 1, item{Name: code}))
	}
	sink := d.appender()
	for _, code := range []string{"P0001", "38000", "2F005", "45000", "U0001"} {
		wantPermanent(t, refusal(sink, code), code, "waits in weir_staged")
	}
	for _, code := range []string{"25006", "40001", "53100", "55P03", "57014"} {
		if err := refusal(sink, code); err == nil || connector.IsPermanent(err) {
			t.Errorf("%s gave %v, want an error that restarts the job", code, err)
		}
	}
	wantPermanent(t, refusal(postgres.Upsert(d.url, "deferred", postgres.Fields[item](), nil), ""), "deferrable")
}

func TestLostRowsAreReported(t *testing.T) {
	d := newDB(t, looseTable)
	sink := d.appender()
	w := open(t, sink, owner(1, 0))
	first, second, third := prepare(t, w, 1, item{ID: 1}), prepare(t, w, 2, item{ID: 2}), prepare(t, w, 3, item{ID: 3})
	must(t, commit(t, sink, first))
	d.exec("DELETE FROM weir_staged WHERE chunk = 2")
	wantPermanent(t, commit(t, d.appender(), first, second, third), "chunks 2 to 2", owner(1, 0).String(), "AcceptLoss")
	must(t, commit(t, d.appender(postgres.AcceptLoss()), first, second, third))
	d.want("SELECT id FROM items ORDER BY id", "1", "3")
	wantPermanent(t, commit(t, sink, [][]byte{[]byte(`{"version":2}`)}), "damaged")
}

func TestOnlyAFreshStartGoesOnInADatabaseThatWasReplaced(t *testing.T) {
	d := newDB(t, looseTable)
	source, c := &gated{splits: 1}, config(1, t.TempDir(), "1h")
	build := func(job *weir.Job) { weir.Write(weir.Read(job, "in", source), "out", d.appender()) }
	source.allowed.Store(gatedRows - 1)
	run := start(t, build, c)
	d.await("SELECT FROM weir_staged")
	must(t, run.Checkpoint(t.Context()))
	crash(run) // after a clean stop, nothing is committed again

	d.exec("DROP TABLE items, weir_staged, weir_ledger; " + looseTable)
	source.allowed.Store(gatedRows)
	wantPermanent(t, weir.Run(t.Context(), "job", build, c), "neither committed nor in weir_staged")
	c.Fresh = true
	must(t, weir.Run(t.Context(), "job", build, c))
	d.want("SELECT count(*) FROM items", fmt.Sprint(gatedRows))
}

func TestASavepointKeepsItsRowsThroughACrash(t *testing.T) {
	d := newDB(t, looseTable)
	source, c := &gated{splits: 1}, config(1, t.TempDir(), "1h")
	build := func(job *weir.Job) { weir.Write(weir.Read(job, "in", source), "out", d.appender()) }
	source.allowed.Store(gatedRows - 1)
	run := start(t, build, c)
	d.await("SELECT FROM weir_staged")
	path, err := run.Savepoint(t.Context(), t.TempDir())
	must(t, err)
	crash(run)
	d.wantItems()

	source.allowed.Store(gatedRows)
	c.From, c.Parallelism = path, 2
	must(t, weir.Run(t.Context(), "job", build, c))
	d.want("SELECT count(*), count(DISTINCT id) FROM items", fmt.Sprintf("%d,%[1]d", gatedRows))
	d.want(stagedCount, "0")
}

func TestTheLedgerForgetsOldRuns(t *testing.T) {
	d := newDB(t, looseTable)
	sink := d.appender()
	deliver(t, sink, item{ID: 1})
	d.exec(`INSERT INTO weir_ledger SELECT 'items', i, 'out', 0, 1, 0, 1, now() - interval '1 year', now() - i * interval '1 day'
		FROM generate_series(1, 150) AS i`)
	must(t, sink.(connector.Transactional).Abort(t.Context(), func(connector.Owner) bool { return false }))
	d.want("SELECT count(*), count(*) FILTER (WHERE run IN ('"+ourRun+"', '99')) FROM weir_ledger", "100,2")
}

func TestAQuietRunOutlastsManyShortOnes(t *testing.T) {
	d := newDB(t, looseTable)
	sink := d.appender(postgres.Shared())
	w := open(t, sink, owner(1, 0))
	first := prepare(t, w, 1, item{ID: 1, Name: "a"})
	must(t, commit(t, sink, first))
	d.exec("INSERT INTO weir_ledger SELECT 'items', i, 'out', 0, 1, 0, 1 FROM generate_series(1, 150) AS i")
	must(t, sink.(connector.Transactional).Abort(t.Context(), func(connector.Owner) bool { return false }))
	must(t, commit(t, sink, first, prepare(t, w, 2, item{ID: 2, Name: "b"})))
	d.wantItems("1,a", "2,b")
}

func TestOutputIsExactThroughCrashesAndRescales(t *testing.T) {
	d := newDB(t, itemsTable, "CREATE TABLE log (id bigint, name text)")
	const keys = 101
	// The nth record of a key sets its row to n, but every third deletes it.
	build := func(job *weir.Job) {
		in := weir.Read(job, "in", weir.Throttle(generate.Source(generate.Forever, func(i int64) int64 { return i }), 20_000))
		changes := weir.Process(weir.KeyBy(in, func(i int64) int64 { return i % keys }), "count", func(op *weir.Operator[int64, item]) func(int64) error {
			seen := state.NewValue[int64](op, "seen")
			return func(int64) error {
				seen.Set(seen.Get() + 1)
				op.Emit(item{ID: op.Key(), Name: fmt.Sprint(seen.Get()), Gone: seen.Get()%3 == 0})
				return nil
			}
		})
		weir.Write(changes, "latest", d.upserter())
		weir.Write(changes, "log", postgres.Sink(d.url, "log", postgres.Fields[item]()))
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		run := start(t, build, config(1+random.IntN(4), dir, "10ms"))
		must(t, run.Checkpoint(t.Context()))
		d.await(fmt.Sprintf("SELECT FROM log HAVING count(*) > %s + %d", d.rows("SELECT count(*) FROM log")[0], random.IntN(1000)))
		if round%2 == 0 { // the others live on until their successor fences them
			crash(run)
		}
	}
	must(t, start(t, build, config(2, dir, "10ms")).Stop(t.Context()))
	d.want("SELECT id FROM log GROUP BY id HAVING count(*) <> max(name::int) OR count(*) <> count(DISTINCT name)")
	d.wantItems(d.rows("SELECT id, count(*) FROM log GROUP BY id HAVING count(*) % 3 <> 0 ORDER BY id")...)
	d.want("SELECT count(*) <= 2 * 4 FROM weir_ledger", "t")
}
