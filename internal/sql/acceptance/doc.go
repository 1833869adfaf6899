// Package acceptance has only tests, which run SQL from its text to its final table.
//
// The cases in testdata must give Flink's answers, and random queries over random changes must give
// those of the sqlite3 command. Both run on a fake clock, through crashes and rescaling. By default
// a sample is run. For more:
//
//	go test ./internal/sql/acceptance -run Cases -full -timeout 30m     # each case on each storage
//	go test ./internal/sql/acceptance -run Random -seeds 20000 -timeout 30m
//	go test ./internal/sql/acceptance -run RandomQueries -seed 17 -seeds 1 -v  # one query, with its input
package acceptance
