package postgres_test

import (
	"os"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/async"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/connector/postgres"
)

// Keep a table of open orders, each with its customer's name.
func Example() {
	type Order struct {
		ID, CustomerID int64
		Customer       *string
		Closed         bool `db:"-"`
	}
	type Customer struct{ Name string }

	weir.Main("orders", func(job *weir.Job) {
		url := os.Getenv("DATABASE_URL")
		orders := weir.Read(job, "orders", inproc.FromSlice([]Order{{ID: 1, CustomerID: 7}}))
		found := async.LookupIn(orders, "customers", func(o Order) int64 { return o.CustomerID },
			postgres.Lookup[int64, Customer](url, "customers", "id"), async.Cache(100_000, time.Minute))
		named := weir.Map(found, func(r async.Result[Order, *Customer]) Order {
			if r.Value != nil {
				r.Record.Customer = &r.Value.Name
			}
			return r.Record
		})
		weir.Write(named, "open", postgres.Upsert(url, "open_orders", postgres.Fields[Order](), func(o Order) bool { return o.Closed }))
	})
}
