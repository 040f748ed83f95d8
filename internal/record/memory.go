package record

// Memory says where a process's resident memory is.
type Memory struct {
	Meta
	ResidentBytes int64            `json:"resident_bytes"`
	Categories    []MemoryCategory `json:"categories"`
	Histogram     []ClassCount     `json:"histogram,omitempty"`
	Holders       []Holder         `json:"holders,omitempty"`
	Consistent    bool             `json:"consistent"`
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
