package observe

// maxNotices is how many messages may wait before more are dropped.
const maxNotices = 1024

// notices passes messages on from a goroutine of its own. A stalled stderr then
// holds up neither the breaker nor the detach.
type notices struct {
	print func(string)
	queue chan func()
}

// newNotices takes a nil print to discard the messages.
func newNotices(print func(string)) *notices {
	n := &notices{print: print, queue: make(chan func(), maxNotices)}
	go func() {
		for next := range n.queue {
			next()
		}
	}()
	return n
}

func (n *notices) add(message string) {
	if n.print == nil {
		return
	}
	select {
	case n.queue <- func() { n.print(message) }:
	default:
	}
}

// flush waits until the messages so far have been printed.
func (n *notices) flush() {
	printed := make(chan struct{})
	n.queue <- func() { close(printed) }
	<-printed
}
