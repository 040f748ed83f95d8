package vm

// Unsigned5 reads HotSpot's variable-length numbers: up to five digits in base 64,
// of which all but the last are at least 192 (utilities/unsigned5.hpp).
type Unsigned5 struct {
	Rest []byte
	// Excluded is 1 where every byte is one more than its digit, so that none is 0.
	Excluded uint32
	Failed   bool
}

// Unsigned5 returns a reader of numbers as this JVM writes them.
func (j *JVM) Unsigned5(b []byte) Unsigned5 {
	if j.Has(ThreadMounted) && !j.Has(nmethodSweepMark) { // JDK 20 and later
		return Unsigned5{Rest: b, Excluded: 1}
	}
	return Unsigned5{Rest: b}
}

// Next returns the next number. At the end, or at damage, it sets Failed.
func (u *Unsigned5) Next() (n uint32) {
	for i := range 5 {
		if len(u.Rest) == 0 || uint32(u.Rest[0]) < u.Excluded {
			u.Failed = true
			return 0
		}
		b := uint32(u.Rest[0])
		u.Rest = u.Rest[1:]
		n += (b - u.Excluded) << (6 * i)
		if b < 192 {
			break
		}
	}
	return n
}

// NextSigned returns the next number, whose sign is in its lowest bit.
func (u *Unsigned5) NextSigned() int32 {
	n := u.Next()
	return int32(n>>1) ^ -int32(n&1)
}
