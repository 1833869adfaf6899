package main

import (
	"math"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/event"
	"github.com/weir/weir/state"
)

// A change holds the digests of a key's profile before and after an event.
type change struct {
	Key           int64
	Before, After uint64
}

func (c change) term() uint64 {
	return event.Hash(uint64(c.Key), c.After) - event.Hash(uint64(c.Key), c.Before)
}

func bigStateJob(job *weir.Job, t *trial) { bigProfiles(t, readEvents(job, t, t.randomPayment)) }

func skewedJob(job *weir.Job, t *trial) { bigProfiles(t, readEvents(job, t, t.skewedPayment)) }

func bigProfiles(t *trial, payments *weir.Stream[payment[int64]]) {
	updateProfiles(t, payments, func(p *[12]int64) []int64 { return p[:] }, chainedDigest)
}

func hugeStateJob(job *weir.Job, t *trial) {
	payments := readEvents(job, t, t.preloadedPayment)
	updateProfiles(t, payments, func(p *[64]int64) []int64 { return p[:] }, weightedDigest)
}

// skewedPayment gives four events in five to one key in a hundred.
func (t *trial) skewedPayment(i uint64, e event.Event) payment[int64] {
	if (e.G>>32)%100 < 80 {
		return payment[int64]{int64(e.R % (t.keys / 100) * 100), e.Amount}
	}
	return t.randomPayment(i, e)
}

// updateProfiles reads, changes and writes back one array P for each payment.
func updateProfiles[P any](t *trial, payments *weir.Stream[payment[int64]], fieldsOf func(*P) []int64, digest func([]int64) uint64) {
	changes := weir.Process(byKey(payments), "profiles", func(op *weir.Operator[int64, change]) func(payment[int64]) error {
		profiles := state.NewValue[P](op, "profile")
		var profile P
		fields := fieldsOf(&profile)
		return func(p payment[int64]) error {
			if profile = profiles.Get(); fields[0] == 0 {
				fields[2], fields[4] = math.MaxInt64, math.MaxInt64
			}
			before := digest(fields)
			addToProfile(fields, int64(p.Amount), op.Time().UnixMilli())
			profiles.Set(profile)
			op.Emit(change{p.Key, before, digest(fields)})
			return nil
		}
	})
	writeChecksum(changes, t, change.term)
}

func addToProfile(p []int64, amount, time int64) {
	p[0]++
	p[1] += amount
	p[2], p[3] = min(p[2], amount), max(p[3], amount)
	p[4], p[5] = min(p[4], time), max(p[5], time)
	shared := event.Hash(uint64(time), uint64(amount))
	for j := 6; j < len(p); j++ {
		p[j] += int64(event.Hash(shared ^ uint64(j))) // H(time, amount, j)
	}
}

func chainedDigest(p []int64) (x uint64) {
	for _, v := range p {
		x = event.Hash(x ^ uint64(v))
	}
	return x
}

func weightedDigest(p []int64) (x uint64) {
	for j, v := range p {
		x += uint64(v) * uint64(2*j+1)
	}
	return x
}
