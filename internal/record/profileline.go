package record

import "time"

// Limits on the tables that the profile lines of a file share. A Writer starts a table
// anew before it would pass one, and a Reader takes a line that passes one as damaged.
const (
	maxStacks  = 200_000
	maxFrames  = 50_000
	maxThreads = 10_000
	// maxTableText bounds the bytes of the names in one table.
	maxTableText = 8 << 20
	// maxLineFrames bounds the sum of the depths of one line's samples.
	maxLineFrames = 1 << 20
	maxDepth      = 1 << 14
)

// profileLine is the JSON form of a Profile, which docs/records.md describes.
type profileLine struct {
	Meta
	Duration time.Duration `json:"duration_ns"`
	Event    ProfileEvent  `json:"event"`
	Period   time.Duration `json:"period_ns,omitzero"`
	Inlining Inlining      `json:"inlining,omitempty"`
	Lost     int64         `json:"lost,omitzero"`

	Threads additions[sampledThread] `json:"threads,omitzero"`
	Frames  additions[Frame]         `json:"frames,omitzero"`
	// Each of Stacks is a stack's id, or 0, and then frames' ids. Each of those frames makes
	// a new stack, on top of the one before.
	Stacks additions[[]int64] `json:"stacks,omitzero"`
	// Each of Samples is its age in ns, thread, stack, value and, unless it is 0, LateFor.
	Samples [][]int64 `json:"samples,omitempty"`
}

// additions are the entries that one line adds to a table. Ids start at 1 and are never
// used again in a file, so a missing line cannot make an id name the wrong entry.
type additions[T any] struct {
	// Oldest is the lowest id that may still be referred to.
	Oldest int64 `json:"oldest"`
	First  int64 `json:"first"`
	New    []T   `json:"new"`
}

type sampledThread struct {
	ThreadRef
	Role Role `json:"role,omitempty"`
}

func (t sampledThread) textSize() int { return len(t.Name) + len(t.Role) }

func (f Frame) textSize() int { return len(f.Method) + len(f.File) + len(f.Descriptor) + len(f.Kind) }

// stackNode is a stack: a frame on top of the stack of its callers, which is 0 at the root.
type stackNode struct{ callers, frame int64 }

func (stackNode) textSize() int { return 0 }

type tableEntry interface {
	comparable
	textSize() int
}
