package vm

// ZLayout is what ZGC's classes have in common in all releases. JDK 21 to 23 have
// two such collectors, and call the classes of the older one X.
type ZLayout struct {
	// Prefix starts the names of its classes.
	Prefix string
	Heap   Field

	globals                                         Global
	goodMask, weakBadMask, offsetMask, loadGoodMask Field
	forwardingTable, granules                       Field
	forwardingStart, forwardingShift, entries       Field
	forwardingSize                                  Const
}

func zLayout(z string) *ZLayout {
	global := func(name string) Field { return field(z + "GlobalsForVMStructs::_" + z + name) }
	return &ZLayout{
		Prefix: z, Heap: field(z + "CollectedHeap::_heap"),
		globals:  static(z + "GlobalsForVMStructs::_instance_p"),
		goodMask: global("AddressGoodMask"), weakBadMask: global("AddressWeakBadMask"),
		offsetMask: global("AddressOffsetMask"), loadGoodMask: global("PointerLoadGoodMask"),
		forwardingTable: field(z + "Heap::_forwarding_table"), granules: field(z + "GranuleMapForForwarding::_map"),
		forwardingStart: field(z + "Forwarding::_virtual"), forwardingShift: field(z + "Forwarding::_object_alignment_shift"),
		entries: field(z + "Forwarding::_entries"), forwardingSize: sizeOf(z + "Forwarding"),
	}
}

var (
	zClasses, xClasses = zLayout("Z"), zLayout("X")

	zPageTable = field("ZHeap::_page_table")
	zYoung     = symbol("_ZN11ZGeneration6_youngE")
	zOld       = symbol("_ZN11ZGeneration4_oldE")

	// JDK 11.
	zPages          = field("ZHeap::_pagetable")
	zPageStart      = field("ZPage::_virtual")
	zPageForwarding = field("ZPage::_forwarding")
	zOffsetMask     = constant("ZAddressOffsetMask")
)

// Z returns the layout of the ZGC that is in use, and whether that is generational.
func (r *Reader) Z() (z *ZLayout, generational bool) {
	if r.Has(zGenerational) && !r.Flag(zGenerational) {
		return xClasses, false
	}
	return zClasses, r.Has(zClasses.loadGoodMask) || r.Has(zGenerational) || r.Has(ZPartitions)
}
