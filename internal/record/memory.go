package record

// Memory says where a process's resident memory is.
type Memory struct {
	Meta
	ResidentBytes int64            `json:"resident_bytes"`
	LimitBytes    *int64           `json:"limit_bytes,omitempty"`
	Categories    []MemoryCategory `json:"categories"`
	// Buffers and MallocFreeBytes are within the categories.
	Buffers         []BufferPool `json:"buffers,omitempty"`
	MallocFreeBytes *int64       `json:"malloc_free_bytes,omitempty"`
	// Notes are sentences on what the categories leave out.
	Notes []string `json:"notes,omitempty"`

	// UncoveredRoots is set whenever the heap was walked.
	Histogram      []ClassCount `json:"histogram,omitempty"`
	UncoveredRoots []string     `json:"uncovered_roots,omitempty"`
	HeldClass      string       `json:"held_class,omitempty"`
	Holders        []Holder     `json:"holders,omitempty"`
	Suspects       []Suspect    `json:"suspects,omitempty"`
	// ReachableNativeBytes is what the reachable direct buffers hold outside the heap.
	ReachableNativeBytes int64 `json:"reachable_native_bytes,omitempty"`
	// Estimate says why the walk was not consistent.
	Consistent bool   `json:"consistent"`
	Estimate   string `json:"estimate,omitempty"`
}

// MemoryCategory is a node of the tree of resident memory.
type MemoryCategory struct {
	Name          string           `json:"name"`
	ResidentBytes int64            `json:"resident_bytes"`
	Children      []MemoryCategory `json:"children,omitempty"`
}

// ClassCount counts the reachable instances of a class.
type ClassCount struct {
	Name      string `json:"name"`
	Instances int64  `json:"instances"`
	Bytes     int64  `json:"bytes"`
}

// Holder is a chain of references, root first, and the instances at its end.
type Holder struct {
	Path      []string `json:"path"`
	Instances int64    `json:"instances"`
	Bytes     int64    `json:"bytes"`
}

// Suspect is a chain of references, root first, below which a large part of the heap hangs.
type Suspect struct {
	Path []string `json:"path"`
	// Bytes includes NativeBytes, those of direct buffers. It leaves out other suspects.
	Bytes       int64 `json:"bytes"`
	NativeBytes int64 `json:"native_bytes,omitempty"`
	Objects     int64 `json:"objects"`
	// Through continues Path for as long as most of the bytes hang below it: ThroughBytes.
	Through      []string `json:"through,omitempty"`
	ThroughBytes int64    `json:"through_bytes,omitempty"`
}
