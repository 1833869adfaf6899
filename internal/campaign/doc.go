// Package campaign holds the tests that run random jobs through random faults: on a fake clock with
// simulated storage, in processes that are killed, and for a long time.
//
// Every job takes the numbers from zero to some total, and must give each of them once. Each stage
// holds numbers in state, so whatever a fault loses or repeats shows at the end. A seed fixes the job, its
// configuration and the odds of each fault, but not how goroutines interleave: to replay one, repeat it.
//
// The go test command runs a slice, and .ci/campaign all of it.
package campaign
