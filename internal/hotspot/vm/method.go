package vm

const (
	accNative = 0x100 // JVMS 4.6
	// maxLineTable is more than the lines of 65,535 bytecodes take in practice.
	maxLineTable = 1 << 16
)

// Method is a Java method.
type Method uint64

// constants returns the method's ConstMethod, and the constant pool that its indexes refer to.
func (m Method) constants(r *Reader) (constant uint64, pool ConstantPool) {
	constant = r.Get(uint64(m), MethodConst)
	return constant, ConstantPool(r.Get(constant, ConstMethodPool))
}

// Holder returns the class that declares the method.
func (m Method) Holder(r *Reader) Klass {
	_, pool := m.constants(r)
	return Klass(r.Get(uint64(pool), ConstantPoolHolder))
}

// Name returns "package.Class.method", or "" if it cannot be read.
func (m Method) Name(r *Reader) string {
	constant, pool := m.constants(r)
	holder, name := m.Holder(r).Name(r), pool.Symbol(r, r.Get(constant, ConstMethodName)).Text(r)
	if r.Err() != nil || holder == "" || name == "" {
		return ""
	}
	return holder + "." + name
}

// Descriptor returns the types of the parameters and the result, as in "(I)V".
func (m Method) Descriptor(r *Reader) string {
	constant, pool := m.constants(r)
	return pool.Symbol(r, r.Get(constant, constMethodSignature)).Text(r)
}

// SourceFile returns "" if the class file names none.
func (m Method) SourceFile(r *Reader) string {
	// Not the method's own pool: that of a method handle's intrinsic has only its name and descriptor.
	holder := m.Holder(r)
	pool := ConstantPool(r.Get(uint64(holder), klassConstants))
	var index uint64
	if r.Has(poolSourceFile) {
		index = r.Get(uint64(pool), poolSourceFile)
	} else {
		index = r.Get(uint64(holder), klassSourceFile)
	}
	if index == 0 {
		return ""
	}
	return pool.Symbol(r, index).Text(r)
}

// IsNative reports whether the method is declared native.
func (m Method) IsNative(r *Reader) bool { return r.Get(uint64(m), methodAccess)&accNative != 0 }

// Bytecodes returns where the method's code is: right after its ConstMethod (oops/constMethod.hpp).
func (m Method) Bytecodes(r *Reader) Range {
	constant := r.Get(uint64(m), MethodConst)
	start := constant + r.Const(constMethodSize)
	return Range{start, start + r.Get(constant, constMethodCodeSize)}
}

// LineStart says that a line of source starts at a bytecode.
type LineStart struct{ BCI, Line uint16 }

// Lines is a method's table of line numbers, in no particular order.
type Lines []LineStart

// Lines returns nil if the class file has no line numbers. The table follows the bytecodes.
func (m Method) Lines(r *Reader) Lines {
	constant, code := r.Get(uint64(m), MethodConst), m.Bytecodes(r)
	end := constant + WordSize*r.Get(constant, constMethodWords)
	if r.Get(constant, constMethodFlags)&r.Const(hasLineNumbers) == 0 || end <= code.End {
		return nil
	}
	return ParseLines(r.Unsigned5(r.Bytes(code.End, int(min(end-code.End, maxLineTable)))))
}

// ParseLines reads up to a zero byte. Each other byte holds the steps in bytecodes and in
// lines, or says that they follow as numbers (oops/method.cpp, CompressedLineNumberReadStream).
func ParseLines(s Unsigned5) (lines Lines) {
	const escape = 0xff
	var at LineStart
	for len(s.Rest) > 0 && s.Rest[0] != 0 {
		step := s.Rest[0]
		s.Rest = s.Rest[1:]
		if step == escape {
			at.BCI += uint16(s.NextSigned())
			at.Line += uint16(s.NextSigned())
		} else {
			at.BCI += uint16(step >> 3)
			at.Line += uint16(step & 7)
		}
		if s.Failed {
			break
		}
		lines = append(lines, at)
	}
	return lines
}

// At returns the line of a bytecode, or 0 (oops/method.cpp, line_number_from_bci).
func (lines Lines) At(bci int) int {
	bci = max(bci, 0)
	var best LineStart
	for _, start := range lines {
		if int(start.BCI) == bci {
			return int(start.Line)
		}
		if int(start.BCI) < bci && start.BCI >= best.BCI {
			best = start
		}
	}
	return int(best.Line)
}

// UnloadCount returns the address of a 32-bit count that changes before the memory of an
// unloaded method is used again. Without a count of unloaded classes it is that of collections.
func (r *Reader) UnloadCount() uint64 {
	if addr := r.JVM.Reader().PerfValue(ClassCounters[2]); addr != 0 {
		return addr
	}
	if addr, ok := r.Counters().Addr("java.cls.unloadedClasses"); ok {
		return addr
	}
	return r.Load(CollectedHeap) + r.Offset(TotalCollections)
}
