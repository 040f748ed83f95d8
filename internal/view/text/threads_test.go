package text

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func stackOf(kind record.FrameKind, methods ...string) (frames []*record.Frame) {
	for i, method := range methods {
		frames = append(frames, &record.Frame{Method: method, File: "Shop.java", Line: 10 + i, Kind: kind})
	}
	return frames
}

func shopDump() *record.ThreadDump {
	till := record.Object{Class: "shop.Till", Address: 0x10}
	thread := func(tid int, name, pool string, state record.ThreadState, wait *record.Wait, frames []*record.Frame) record.DumpedThread {
		return record.DumpedThread{ThreadRef: record.ThreadRef{TID: tid, Name: name}, Role: record.RoleApplication, Pool: pool, State: state, WaitsFor: wait, Frames: frames}
	}
	lock := func(tid int, name string) *record.Wait {
		return &record.Wait{Kind: record.WaitLock, Object: record.Object{Class: "Lock", Address: uint64(tid)}, Owner: &record.ThreadRef{TID: tid, Name: name}}
	}
	d := &record.ThreadDump{Deadlocks: [][]int{{2, 3}}, Notes: []string{"A note."}, Threads: []record.DumpedThread{
		thread(1, "clerk", "clerk", record.StateRunnable, &record.Wait{Kind: record.WaitSocket, Operation: "read", Peer: "10.0.0.7:5432"}, stackOf(record.FrameC2, "shop.Dao.load", "shop.Till.ring")),
		thread(2, "a", "a", record.StateWaiting, lock(3, "b"), stackOf(record.FrameC2, "shop.A.run")),
		thread(3, "b", "b", record.StateWaiting, lock(2, "a"), stackOf(record.FrameC2, "shop.B.run")),
		{ThreadRef: record.ThreadRef{TID: 4, Name: "Service Thread"}, Role: record.RoleVM, State: record.StateRunnable},
	}}
	d.Threads[0].Locked = []record.Locked{{Object: till, Frame: 1}}
	for i := range 6 {
		wait := &record.Wait{Kind: record.WaitMonitor, Object: till, Owner: &record.ThreadRef{TID: 1, Name: "clerk"}}
		kind := []record.FrameKind{record.FrameC1, record.FrameInterpreted}[i%2]
		idle := thread(20+i, fmt.Sprint("spare-", i), "spare-*", record.StateWaiting, nil, stackOf(kind, "Pool.getTask"))
		idle.Idle = true
		d.Threads = append(d.Threads, thread(10+i, fmt.Sprint("exec-", i), "exec-*", record.StateBlocked, wait, stackOf(kind, "shop.Till.ring")), idle)
	}
	return d
}

func TestThreads(t *testing.T) {
	var out strings.Builder
	if err := Threads(&out, &record.JVM{Meta: record.Meta{PID: 7}, Name: "Shop"}, shopDump(), Options{}); err != nil {
		t.Fatal(err)
	}
	want := `Threads of Shop (pid 7)
16 threads: 8 WAITING, 6 BLOCKED, 2 RUNNABLE

DEADLOCK of 2 threads

  a (tid 2)
  WAITING: waiting for a Lock, held by b
      at shop.A.run(Shop.java:10)

  b (tid 3)
  WAITING: waiting for a Lock, held by a
      at shop.B.run(Shop.java:10)

Who blocks whom

  clerk blocks 6 threads: exec-*
    Holds:  the monitor of a shop.Till, taken in shop.Till.ring (Shop.java:11)
    Is:     reading from 10.0.0.7:5432 in shop.Dao.load (Shop.java:10)

Threads by stack

  clerk (tid 1)
  RUNNABLE: reading from 10.0.0.7:5432
      at shop.Dao.load(Shop.java:10)
      at shop.Till.ring(Shop.java:11)
        holds the monitor of a shop.Till

  6 threads: exec-*
  BLOCKED: waiting for the monitor of a shop.Till, held by clerk
      at shop.Till.ring(Shop.java:10)

Idle, waiting for a task
  6 × spare-*

The JVM's own: 1 thread with no application code

A note.
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

func TestJStackNamesDeadlocksAndOwnedLocks(t *testing.T) {
	var out strings.Builder
	if err := JStack(&out, &record.JVM{}, shopDump()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"\n   Locked ownable synchronizers:\n\t- <0x0000000000000002> (a Lock)\n",
		"Found one Java-level deadlock:\n=============================\n\"a\":\n  waiting for ownable synchronizer 0x0000000000000003, (a Lock),\n  which is held by \"b\"\n",
		"\nFound 1 deadlock.\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestAnyDumpPrintsAsPlainText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		for _, r := range recordtest.Stream().Draw(t, "records") {
			dump, ok := r.(*record.ThreadDump)
			if ok && (Threads(&out, &record.JVM{}, dump, Options{Width: 80}) != nil || JStack(&out, &record.JVM{}, dump) != nil) {
				t.Fatal("a write failed")
			}
		}
		if strings.ContainsFunc(out.String(), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("a control character is in %q", &out)
		}
	})
}
