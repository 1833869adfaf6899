// Package sidecar runs one command and says what becomes of it. Being its parent, it
// knows what a peer can only guess from silence.
//
// It only watches: it restarts nothing, passes signals on once, and ends with the command's
// status. Events come in order, and the last is Exited.
package sidecar

// A Kind is what happened to the command.
type Kind int

// Only Linux reports Stopped and Continued.
const (
	Exited Kind = iota // by itself, or by a signal
	Stopped
	Continued
)

// An Event is a change in the command's state, with a few words on how it came about.
type Event struct {
	Kind     Kind
	Evidence string
}
