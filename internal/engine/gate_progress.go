package engine

import "github.com/weir/weir/internal/watermark"

func (g *gate) progressed(in *gateInput, p Progress) {
	in.progress.Advance(p.Reached)
	in.progress.Advance(p.Watermark)
	in.progress.Idle, in.vacant, in.beat = p.Idle, p.Vacant, p.Beat
	if in.loading != nil && (in.progress.Ended || p.Idle) {
		in.loading.countDown()
		in.loading = nil
	}
	var merge watermark.Merge
	beat := watermark.End
	for _, in := range g.channels {
		if in.timed {
			merge.Add(in.progress)
		}
		if !in.progress.Ended {
			beat = min(beat, in.beat)
		}
	}
	if p = progressOf(&merge); g.holdForVacant(&merge) {
		p.Watermark, _ = merge.Result()
		p.Vacant = p.Idle
	}
	if beat != watermark.End {
		p.Beat = beat
	}
	g.head.advance(p)
}

func progressOf(m *watermark.Merge) Progress {
	at, idle := m.Result()
	return Progress{Watermark: at, Idle: idle, Reached: m.Furthest()}
}

// holdForVacant keeps time from passing a source that has read all that it has so far, and reports whether there is one.
func (g *gate) holdForVacant(merge *watermark.Merge) (held bool) {
	for i, in := range g.channels {
		if !in.vacant || !in.timed || i > 0 && g.channels[i-1].vacant && g.channels[i-1].edge == in.edge {
			continue
		}
		var source watermark.Merge
		for _, other := range g.channels {
			if other.edge == in.edge {
				source.Add(other.progress)
			}
		}
		// One subtask that has never had a split says nothing of the others.
		if at, idle := source.Result(); idle && (in.overtakable || at != watermark.None) {
			merge.Add(watermark.Input{At: at})
			held = true
		}
	}
	return held
}
