package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/event"
)

// Nexmark's model. ../flink/nexmark/Generator.java makes the same draws in the same order.
const (
	start    = 1_735_775_990_000 // ten seconds before a midnight, so that even a short run has two days
	perMilli = 10                // events in a millisecond of event time

	perRound         = 50 // a person, then auctions, then bids
	auctionsPerRound = 3

	firstID      = 1000
	hotSpan      = 100 // of so many people or auctions in a row, one is hot
	lead         = 10  // how many that are yet to come may be named
	openAuctions = 100
	activePeople = 1000

	longestAuction = 2 * openAuctions * perRound / auctionsPerRound / perMilli // in milliseconds

	poolSize     = 1024
	hotChannels  = 4
	coldChannels = 10_000
)

// A record is a row of the table events. It has the one part that its type names.
type record struct {
	Type    int32    `sql:"event_type"`
	Person  *person  `sql:"person"`
	Auction *auction `sql:"auction"`
	Bid     *bid     `sql:"bid"`
}

type person struct {
	ID           int64     `sql:"id"`
	Name         string    `sql:"name"`
	EmailAddress string    `sql:"emailAddress"`
	CreditCard   string    `sql:"creditCard"`
	City         string    `sql:"city"`
	State        string    `sql:"state"`
	DateTime     time.Time `sql:"dateTime"`
	Extra        string    `sql:"extra"`
}

type auction struct {
	ID          int64     `sql:"id"`
	ItemName    string    `sql:"itemName"`
	Description string    `sql:"description"`
	InitialBid  int64     `sql:"initialBid"`
	Reserve     int64     `sql:"reserve"`
	DateTime    time.Time `sql:"dateTime"`
	Expires     time.Time `sql:"expires"`
	Seller      int64     `sql:"seller"`
	Category    int64     `sql:"category"`
	Extra       string    `sql:"extra"`
}

type bid struct {
	Auction  int64     `sql:"auction"`
	Bidder   int64     `sql:"bidder"`
	Price    int64     `sql:"price"`
	Channel  string    `sql:"channel"`
	URL      string    `sql:"url"`
	DateTime time.Time `sql:"dateTime"`
	Extra    string    `sql:"extra"`
}

// parts is room for the parts of a batch's records.
type parts struct {
	bids     []bid
	auctions []auction
	people   []person
}

// clear makes room for n records, in place of the last batch's.
func (p *parts) clear(n int) {
	p.bids, p.auctions, p.people = slices.Grow(p.bids[:0], n), slices.Grow(p.auctions[:0], n), slices.Grow(p.people[:0], n)
}

func next[T any](room *[]T) *T {
	*room = (*room)[:len(*room)+1]
	return &(*room)[len(*room)-1]
}

// number gives the place in time of the event with an index. The even indexes and the
// odd take turns with whole milliseconds, so events that tie are in one split.
func number(index uint64) uint64 {
	within := index % (2 * perMilli)
	return index - within + within%2*perMilli + within/2
}

// A generator holds the pools that events are drawn from. The extras bring a person to
// about 200 bytes, an auction to 500, and a bid to 100 without its channel and URL.
type generator struct {
	names, emails, cards, cities, states, items, descriptions []string
	personExtras, auctionExtras, bidExtras, channels, urls    []string

	priceSteps [poolSize + 1]int64
}

func newGenerator() *generator {
	d := newDice(0)
	words := func(size, least, most int) []string {
		return pool(size, func(int) string { return d.letters(least, most) })
	}
	digits := func() uint64 { return 1000 + d.below(9000) }
	g := &generator{
		names:         pool(poolSize, func(int) string { return d.letters(4, 6) + " " + d.letters(5, 7) }),
		emails:        pool(poolSize, func(int) string { return d.letters(3, 7) + "@" + d.letters(3, 5) + ".com" }),
		cards:         pool(poolSize, func(int) string { return fmt.Sprint(digits(), digits(), digits(), digits()) }),
		cities:        words(10, 4, 12),
		states:        []string{"AZ", "CA", "ID", "OR", "WA", "WY"},
		items:         words(poolSize, 3, 19),
		descriptions:  words(poolSize, 3, 99),
		personExtras:  words(poolSize, 110, 164),
		auctionExtras: words(poolSize, 312, 468),
		bidExtras:     words(poolSize, 54, 82),
		channels: append([]string{"Google", "Facebook", "Baidu", "Apple"},
			pool(coldChannels, func(i int) string { return fmt.Sprint("channel-", i) })...),
		urls: pool(hotChannels+coldChannels, func(channel int) string {
			url := "https://www.example.com/" + strings.Join(words(3, 3, 4), "/") + "/item.htm?query=1"
			if channel >= hotChannels && d.below(10) > 0 {
				url += fmt.Sprint("&channel_id=", d.below(1<<31))
			}
			return url
		}),
	}
	price := 100.0
	for i := range g.priceSteps {
		g.priceSteps[i] = int64(price)
		price *= 1.013583 // a millionfold over all the steps
	}
	return g
}

func pool(size int, text func(i int) string) []string {
	texts := make([]string, size)
	for i := range texts {
		texts[i] = text(i)
	}
	return texts
}

// event returns the event with an index, which points into room.
func (g *generator) event(index uint64, room *parts) record {
	n := number(index)
	round, offset, d := n/perRound, n%perRound, newDice(n)
	now := time.UnixMilli(start + int64(n/perMilli)).UTC()
	switch {
	case offset > auctionsPerRound:
		var channel uint64
		if d.below(2) > 0 {
			channel = d.below(hotChannels)
		} else {
			channel = hotChannels + d.below(coldChannels)
		}
		b := next(&room.bids)
		b.Auction = d.id((round+1)*auctionsPerRound-1, openAuctions, 2, 0)
		b.Bidder = d.id(round, activePeople, 4, 1)
		b.Price = g.price(&d)
		b.Channel, b.URL, b.DateTime, b.Extra = g.channels[channel], g.urls[channel], now, d.pick(g.bidExtras)
		return record{Type: 2, Bid: b}
	case offset > 0:
		initial, a := g.price(&d), next(&room.auctions)
		*a = auction{
			ID: int64(firstID + round*auctionsPerRound + offset - 1), ItemName: d.pick(g.items), Description: d.pick(g.descriptions),
			InitialBid: initial, Reserve: initial + g.price(&d),
			DateTime: now, Expires: now.Add(time.Duration(1+d.below(longestAuction)) * time.Millisecond),
			Seller: d.id(round, activePeople, 4, 0), Category: int64(10 + d.below(5)), Extra: d.pick(g.auctionExtras),
		}
		return record{Type: 1, Auction: a}
	}
	p := next(&room.people)
	*p = person{
		ID: int64(firstID + round), Name: d.pick(g.names), EmailAddress: d.pick(g.emails), CreditCard: d.pick(g.cards),
		City: d.pick(g.cities), State: d.pick(g.states), DateTime: now, Extra: d.pick(g.personExtras),
	}
	return record{Type: 0, Person: p}
}

// price is from 100 to 100 million, with each power of ten as likely as the next.
func (g *generator) price(d *dice) int64 {
	step := d.below(poolSize)
	low, high := g.priceSteps[step], g.priceSteps[step+1]
	return low + int64(d.below(uint64(high-low)))
}

// dice is a linear congruential sequence from a splitmix64 seed.
type dice uint64

func newDice(seed uint64) dice { return dice(event.Hash(seed)) }

// below takes an n of at most 1<<31.
func (d *dice) below(n uint64) uint64 {
	*d = *d*6364136223846793005 + 1442695040888963407
	return uint64(*d) >> 32 * n >> 32
}

func (d *dice) pick(pool []string) string { return pool[d.below(uint64(len(pool)))] }

func (d *dice) letters(least, most int) string {
	text := make([]byte, least+int(d.below(uint64(most-least+1))))
	for i := range text {
		text[i] = 'a' + byte(d.below(26))
	}
	return string(text)
}

// id names a person or an auction: once in oneIn times any of the recent ones up to
// latest, and otherwise the one at the place hot in the latest span.
func (d *dice) id(latest, recent, oneIn, hot uint64) int64 {
	if d.below(oneIn) > 0 {
		return int64(firstID + latest/hotSpan*hotSpan + hot)
	}
	recent = min(recent, latest+1)
	return int64(firstID + latest + 1 - recent + d.below(recent+lead))
}
