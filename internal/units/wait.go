package units

import (
	"cmp"
	"strings"

	"jvmsight/internal/record"
)

// Object names a lock or a condition, as "a java.lang.Object" or "the class com.example.Cart".
func Object(o record.Object) string {
	if o.Of != "" {
		return "the class " + Text(o.Of)
	}
	if strings.IndexAny(o.Class, "AEIOaeio") == 0 {
		return "an " + Text(o.Class)
	}
	return Prefixed("a ", Text(o.Class))
}

var descriptorVerbs = map[string]string{
	"read": "reading from", "write": "writing to", "connect": "connecting to", "accept": "accepting on", "sync": "syncing", "lock": "locking",
}

// Wait says what a thread is doing, as "reading from 10.0.0.7:5432".
func Wait(w *record.Wait) string {
	switch w.Kind {
	case record.WaitMonitor:
		return "waiting for " + cmp.Or(Prefixed("the monitor of ", Object(w.Object)), "a monitor") + holder(w, "held by")
	case record.WaitLock:
		return "waiting for " + Object(w.Object) + holder(w, "held by")
	case record.WaitClassInit:
		return "waiting for the static initialiser of " + Text(w.Class) + holder(w, "run by")
	case record.WaitCondition:
		return "waiting" + Prefixed(" on ", Object(w.Object))
	case record.WaitSleep:
		return "sleeping"
	case record.WaitSelector:
		return "waiting on a selector"
	case record.WaitSocket, record.WaitFile:
		return cmp.Or(descriptorVerbs[w.Operation], "waiting on") + " " + Text(cmp.Or(w.Peer, w.Local, w.Path, "a "+string(w.Kind)))
	}
	return "waiting"
}

func holder(w *record.Wait, verb string) string {
	switch {
	case w.Owner == nil:
		return ""
	case w.OwnerEnded:
		return ", " + verb + " " + cmp.Or(Text(w.Owner.Name), "a thread") + ", which has ended"
	}
	return ", " + verb + " " + Thread(*w.Owner)
}
