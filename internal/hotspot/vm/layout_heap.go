package vm

// Ranges of memory.
var (
	regionStart      = field("MemRegion::_start")
	regionWords      = field("MemRegion::_word_size")
	VirtualSpaceLow  = field("VirtualSpace::_low")
	VirtualSpaceHigh = field("VirtualSpace::_high")
	heapReserved     = field("CollectedHeap::_reserved")
	HeapCollecting   = field("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")
	SharedBase       = static("MetaspaceObj::_aot_metaspace_base", "MetaspaceObj::_shared_metaspace_base")
	SharedTop        = static("MetaspaceObj::_aot_metaspace_top", "MetaspaceObj::_shared_metaspace_top")

	MaxHeapSize              = flag("MaxHeapSize")
	ObjectAlignmentInBytes   = flag("ObjectAlignmentInBytes")
	PerfDataSamplingInterval = flag("PerfDataSamplingInterval") // until JDK 24
)

// SpaceLayout describes memory that is filled from the bottom up.
type SpaceLayout struct{ Bottom, Top, End Field }

// The Serial, CMS and Epsilon collectors.
var (
	ContiguousSpace = SpaceLayout{
		field("ContiguousSpace::_bottom", "Space::_bottom"), field("ContiguousSpace::_top"), field("ContiguousSpace::_end", "Space::_end"),
	}
	generationArray    = field("GenCollectedHeap::_gens") // JDK 8
	youngGeneration    = field("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen")
	oldGeneration      = field("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	GenerationReserved = field("Generation::_reserved")
	GenerationGrain    = constant("Generation::GenGrain")
	EdenSpace          = field("DefNewGeneration::_eden_space")
	FromSpace          = field("DefNewGeneration::_from_space")
	TenuredSpace       = field("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space")
	SurvivorRatio      = flag("SurvivorRatio")
	UseParNewGC        = flag("UseParNewGC") // until JDK 9

	CMSSpace      = field("ConcurrentMarkSweepGeneration::_cmsSpace")
	CMSLists      = field("CompactibleFreeListSpace::_indexedFreeList[0]")
	CMSListSize   = sizeOf("AdaptiveFreeList<FreeChunk>")
	CMSListCount  = field("AdaptiveFreeList<FreeChunk>::_count")
	CMSTree       = field("CompactibleFreeListSpace::_dictionary")
	CMSTreeWords  = field("AFLBinaryTreeDictionary::_total_size")
	CMSBlock      = field("CompactibleFreeListSpace::_smallLinearAllocBlock")
	CMSBlockWords = field("LinearAllocBlock::_word_size")

	EpsilonSpace  = field("EpsilonHeap::_space")
	EpsilonMemory = field("EpsilonHeap::_virtual_space")
)

// The Parallel collector.
var (
	MutableSpace = SpaceLayout{
		field("MutableSpace::_bottom", "ImmutableSpace::_bottom"), field("MutableSpace::_top"), field("MutableSpace::_end", "ImmutableSpace::_end"),
	}
	psStaticYoung         = static("ParallelScavengeHeap::_young_gen") // until JDK 26
	psStaticOld           = static("ParallelScavengeHeap::_old_gen")
	psYoung               = field("ParallelScavengeHeap::_young_gen")
	psOld                 = field("ParallelScavengeHeap::_old_gen")
	PSYoungMax            = field("PSYoungGen::_max_gen_size")
	PSYoungMemory         = field("PSYoungGen::_virtual_space")
	PSEdenSpace           = field("PSYoungGen::_eden_space")
	PSFromSpace           = field("PSYoungGen::_from_space")
	PSToSpace             = field("PSYoungGen::_to_space")
	PSOldSpace            = field("PSOldGen::_object_space")
	psOldMemory           = field("PSOldGen::_virtual_space")
	psMemoryStart         = field("PSVirtualSpace::_reserved_low_addr")
	psMemoryEnd           = field("PSVirtualSpace::_reserved_high_addr")
	PSMemoryAlignment     = field("PSVirtualSpace::_alignment")
	UseAdaptiveSizePolicy = flag("UseAdaptiveSizePolicy")
	MinSurvivorRatio      = flag("MinSurvivorRatio")
	UseNUMA               = flag("UseNUMA")
)

// G1PoolLayout has the fields of G1MonitoringSupport for one memory pool.
type G1PoolLayout struct{ Used, Committed Field }

func g1Pool(name, nameIn11 string) G1PoolLayout {
	const class = "G1MonitoringSupport::"
	return G1PoolLayout{field(class+name+"_used", class+nameIn11+"_used"), field(class+name+"_committed", class+nameIn11+"_committed")}
}

// G1 and Shenandoah.
var (
	G1Monitoring    = field("G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm")
	G1Eden          = g1Pool("_eden_space", "_eden")
	G1Survivor      = g1Pool("_survivor_space", "_survivor")
	G1Old           = g1Pool("_old_gen", "_old")
	G1RegionManager = field("G1CollectedHeap::_hrm")
	G1RegionTable   = field("G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	G1Regions       = field("G1HeapRegionTable::_base")
	G1RegionShift   = field("G1HeapRegionTable::_shift_by")
	G1RegionTop     = field("G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top")
	G1RegionType    = field("G1HeapRegion::_type", "HeapRegion::_type")
	G1SpaceSize     = sizeOf("G1OffsetTableContigSpace") // JDK 8

	ShenandoahRegions         = field("ShenandoahHeap::_num_regions")
	ShenandoahRegionTable     = field("ShenandoahHeap::_regions")
	ShenandoahRegionState     = field("ShenandoahHeapRegion::_state")
	ShenandoahEvacuated       = constant("ShenandoahHeapRegion::_cset")
	ShenandoahPinnedEvacuated = constant("ShenandoahHeapRegion::_pinned_cset")
	ShenandoahRegionSize      = static("ShenandoahHeapRegion::RegionSizeBytes")
	ShenandoahCommitted       = field("ShenandoahHeap::_committed")
	ShenandoahUsed            = field("ShenandoahGeneration::_used") // JDK 24 and 25
	ShenandoahHeapUsed        = field("ShenandoahHeap::_used")
	ShenandoahGlobal          = field("ShenandoahHeap::_global_generation")
	ShenandoahFreeSet         = field("ShenandoahHeap::_free_set") // from JDK 26
	ShenandoahTotalUsed       = field("ShenandoahFreeSet::_total_global_used")
	ShenandoahGCMode          = flag("ShenandoahGCMode")
)

// ZAllocatorLayout describes the page allocator of a ZLayout's heap.
type ZAllocatorLayout struct{ InHeap, Used, Capacity, MaxCapacity Field }

func zAllocator(z string) ZAllocatorLayout {
	class := z + "PageAllocator::"
	return ZAllocatorLayout{field(z + "Heap::_page_allocator"), field(class + "_used"), field(class + "_capacity"), field(class + "_max_capacity")}
}

// ZGC's sizes. ZAllocators is by a ZLayout's prefix.
var (
	ZAllocators = map[string]ZAllocatorLayout{"Z": zAllocator("Z"), "X": zAllocator("X")}

	ZPhysical            = field("ZPageAllocator::_physical") // JDK 11
	ZPhysicalCapacity    = field("ZPhysicalMemoryManager::_capacity")
	ZPhysicalMaxCapacity = field("ZPhysicalMemoryManager::_max_capacity")

	ZPartitions        = field("ZPageAllocator::_partitions") // from JDK 25
	ZFirstPartition    = field("ZPerNUMAZPartition::_addr")
	ZPartitionCount    = static("ZNUMA::_count")
	ZPartitionUsed     = field("ZPartition::_used")
	ZPartitionCapacity = field("ZPartition::_capacity")
)

// The metaspace, of which vmStructs says nothing.
var (
	MaxMetaspaceSize         = flag("MaxMetaspaceSize")
	CompressedClassSpaceSize = flag("CompressedClassSpaceSize")
	metaspaceWords           = symbol("_ZN14MetaspaceUtils11_used_wordsE", "_ZN12MetaspaceAux11_used_wordsE")
	// contextCounts is a method that shows that a context has its own count of words in use.
	contextCounts = symbol("_ZNK9metaspace16MetaspaceContext10used_wordsEv")

	ClassMetaspace = Metaspace{
		context:   symbol("_ZN9metaspace16MetaspaceContext20_class_space_contextE"),
		usedWords: symbol("_ZN9metaspace15RunningCounters19_used_class_counterE"),
		list:      symbol("_ZN9Metaspace17_class_space_listE"),
	}
	OtherMetaspace = Metaspace{
		context:   symbol("_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE"),
		usedWords: symbol("_ZN9metaspace15RunningCounters22_used_nonclass_counterE"),
		list:      symbol("_ZN9Metaspace11_space_listE"),
		index:     1,
	}
)
