package main

import (
	"context"
	"fmt"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/reference"
)

// A workload is one of WORKLOADS.md.
type workload struct {
	name        string
	keys        uint64 // zero for one key to each event
	full, quick size
	reference   func(events, keys uint64) reference.Result
	build       func(*weir.Job, *trial)
	drive       func(context.Context, *trial) (outcome, error)

	// budget is the default memory budget of a workload whose state is on disk.
	budget string
}

func (w workload) onDisk() bool { return w.budget != "" }

// A size is a number of events, with the count and checksum that they must give.
type size struct{ events, count, checksum uint64 }

var workloads = []workload{{
	name: "keyed-sum", keys: 1_000_000,
	full:  size{50_000_000, 50_000_000, 0xff1c09fc06aa5c74},
	quick: size{2_000_000, 2_000_000, 0x7eebc84528247911},
	build: keyedSumJob, drive: driveToEnd, reference: reference.KeyedSum,
}, {
	name: "window", keys: 100_000,
	full:  size{25_000_000, 2_539_051, 0x5c987156db2209b8},
	quick: size{2_000_000, 239_051, 0xa1146bd4085b702c},
	build: windowJob, drive: driveToEnd, reference: reference.Window,
}, {
	name: "session", keys: 100_000,
	full:  size{8_000_000, 1_143_020, 0xb3c05a51f41db711},
	quick: size{1_000_000, 196_106, 0xb72e383a81a15df1},
	build: sessionJob, drive: driveToEnd, reference: reference.Session,
}, {
	name: "join", keys: 100_000,
	full:  size{6_000_000, 2_970_937, 0x77fad7342a176f0d},
	quick: size{1_000_000, 470_864, 0x884f000879d39e30},
	build: joinJob, drive: driveToEnd, reference: reference.Join,
}, {
	name: "big-state", keys: 5_000_000, budget: "1792m",
	full:  size{4_000_000, 4_000_000, 0xf008232f65b67b3c},
	quick: size{500_000, 500_000, 0x1d8bf267ed674096},
	build: bigStateJob, drive: driveToEnd, reference: reference.BigState,
}, {
	name: "big-state-skewed", keys: 5_000_000, budget: "1280m",
	full:  size{4_000_000, 4_000_000, 0xdffe4a4100e7ddb2},
	quick: size{500_000, 500_000, 0x53b437dc36d978e7},
	build: skewedJob, drive: driveToEnd, reference: reference.BigStateSkewed,
}, {
	name: "huge-state", keys: 4_000_000, budget: "512m",
	full:  size{8_000_000, 8_000_000, 0xedbdea3eea59f526},
	quick: size{200_000, 200_000, 0x40cc6b71660abcd7},
	build: hugeStateJob, drive: driveToEnd, reference: reference.HugeState,
}, {
	name: "sparse", keys: 5_000_000,
	full:  size{5_500_000, 5_500_000, 0x052de1e10972cc92},
	quick: size{5_100_000, 5_100_000, 0x0e0a12b0688964ba},
	build: sparseJob, drive: driveSparse, reference: reference.Preloaded,
}, {
	name: "trivial", keys: 1_000_000,
	full:  size{1_000, 1_000, 0xf2f0760b18bd383b},
	quick: size{1_000, 1_000, 0xf2f0760b18bd383b},
	build: keyedSumJob, drive: driveToEnd, reference: reference.KeyedSum,
}, {
	name: "latency", keys: 1_000_000,
	full:  size{15_000_000, 15_000_000, 0x13c1161a4fd4ffb0},
	quick: size{1_500_000, 1_500_000, 0x7665312e67aa2151},
	build: latencyJob, drive: driveLatency, reference: reference.KeyedSum,
}, {
	name: "pause", keys: 5_000_000,
	full:  size{20_000_000, 20_000_000, 0x6201d0c4cbcc9a62},
	quick: size{6_500_000, 6_500_000, 0x897cd300434d103b},
	build: pauseJob, drive: drivePause, reference: reference.Preloaded,
}, {
	name: "backpressure", keys: 1_000_000,
	full:  size{2_000_000, 2_000_000, 0x7eebc84528247911},
	quick: size{2_000_000, 2_000_000, 0x7eebc84528247911},
	build: backpressureJob, drive: driveBackpressure, reference: reference.KeyedSum,
}, {
	name:  "memory",
	full:  size{10_000_000, 10_000_000, 0x75309a46b284a4bc},
	quick: size{1_000_000, 1_000_000, 0x5d8811f84f9e6711},
	build: memoryJob, drive: driveMemory, reference: reference.Preloaded,
}}

func findWorkload(name string) (workload, error) {
	for _, w := range workloads {
		if w.name == name {
			return w, nil
		}
	}
	return workload{}, usagef("unknown workload %q", name)
}

// check compares a result with the one that WORKLOADS.md lists for that size, if
// it lists any.
func (o options) check(got reference.Result) error {
	if o.name == "huge-state" && o.events != 2*o.keys {
		return nil
	}
	for _, s := range []size{o.full, o.quick} {
		if want := (reference.Result{Count: s.count, Checksum: s.checksum}); s.events == o.events && got != want {
			return fmt.Errorf("%s gave %v; want %v", o.name, got, want)
		}
	}
	return nil
}
