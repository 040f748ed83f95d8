package record

// Stacks sums the CPU samples of a summary. Counts of methods can be too low, never too high.
type Stacks struct {
	Samples int64 `json:"samples"`
	// Incomplete counts the Samples whose stacks end in a marker. Lost ones are not among Samples.
	Incomplete int64 `json:"incomplete"`
	Lost       int64 `json:"lost"`
	// Methods has the first MaxHotMethods by own samples, by total samples, and of the
	// application's by total samples. Those with the most own samples come first.
	Methods []HotMethod `json:"methods"`
	HotSpot *HotSpot    `json:"hot_spot,omitempty"`
}

// MaxHotMethods is how many methods a summary has of each ranking.
const MaxHotMethods = 20

// HotMethod counts the samples that had a method on top, and those that had it anywhere.
type HotMethod struct {
	// Frame has no line. For a Java method it has no kind or file either.
	Frame
	Own   int64 `json:"own"`
	Total int64 `json:"total"`
}

// HotSpot says where most of some samples were: those of a JVM, of a thread, or of late threads.
type HotSpot struct {
	Samples int64 `json:"samples"`
	// Frame is the innermost application method that is under half of the samples, or else
	// the one nearest to the hottest method, with its most sampled line. It is nil if the
	// hottest method has no caller outside the runtime.
	Frame *Frame `json:"frame,omitempty"`
	// Under counts the samples that had Frame's method in their stack, and Nearest those
	// in which it was the ApplicationFrame.
	Under   int64 `json:"under,omitzero"`
	Nearest int64 `json:"nearest,omitzero"`
	// Leaf is the method that was most often on top of the latter, in LeafSamples of them.
	Leaf        string `json:"leaf,omitempty"`
	LeafSamples int64  `json:"leaf_samples,omitzero"`
}
