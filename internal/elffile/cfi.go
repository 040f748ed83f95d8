package elffile

// The call frame instructions of DWARF 5, section 6.4.2. The first three have an operand in their low six bits.
const (
	cfaAdvanceLoc       = 0x40
	cfaOffset           = 0x80
	cfaRestore          = 0xc0
	cfaNop              = 0x00
	cfaAdvanceLoc1      = 0x02
	cfaAdvanceLoc2      = 0x03
	cfaAdvanceLoc4      = 0x04
	cfaOffsetExtended   = 0x05
	cfaRestoreExtended  = 0x06
	cfaUndefined        = 0x07
	cfaSameValue        = 0x08
	cfaRegister         = 0x09
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefCFA           = 0x0c
	cfaDefCFARegister   = 0x0d
	cfaDefCFAOffset     = 0x0e
	cfaDefCFAExpression = 0x0f
	cfaExpression       = 0x10
	cfaOffsetExtendedSF = 0x11
	cfaDefCFASF         = 0x12
	cfaDefCFAOffsetSF   = 0x13
	cfaValOffset        = 0x14
	cfaValOffsetSF      = 0x15
	cfaValExpression    = 0x16
	cfaNegateRAState    = 0x2d // arm64: the return address is signed from here on, or no longer
	cfaArgsSize         = 0x2e
)

// The operations of DWARF 5, section 2.5.1, that describe PLTs and realigned stacks.
const (
	opDeref      = 0x06
	opAnd        = 0x1a
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opGe         = 0x2a
	opLit0       = 0x30
	opBreg0      = 0x70
	opVariants   = 32 // of opLit0 and of opBreg0
)

const (
	maxRemembered = 16 // nested cfaRememberState
	maxExpression = 64 // bytes
)

// interpreter runs call frame instructions, for the registers that a Rule has.
type interpreter struct {
	*unwindEntry
	arch           *architecture
	pc, location   uint64
	current, first Rule // first is the rule that the CIE gives
	remembered     []Rule
}

// rule runs the entry's instructions up to pc.
func (e *unwindEntry) rule(arch *architecture, pc uint64) (Rule, bool) {
	in := interpreter{unwindEntry: e, arch: arch, pc: pc, location: e.start}
	in.current = Rule{PC: Value{Base: arch.base(e.returnRegister)}, FP: Value{Base: BaseFP}, Signal: e.signal}
	for _, c := range []cursor{e.initial, e.own} {
		in.first = in.current
		for len(c.rest) > 0 && in.location <= pc {
			in.execute(&c)
		}
		if c.failed {
			return Rule{}, false
		}
	}
	return in.current, true
}

func (in *interpreter) execute(c *cursor) {
	op := c.unsigned(1)
	var operand uint64
	if op >= cfaAdvanceLoc {
		op, operand = op&0xc0, op&0x3f
	}
	switch op {
	case cfaNop, cfaNegateRAState: // The signature is stripped from every return address.
	case cfaArgsSize:
		c.uleb()
	case cfaAdvanceLoc:
		in.location += operand * in.codeAlign
	case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
		in.location += c.unsigned(1<<(op-cfaAdvanceLoc1)) * in.codeAlign
	case cfaRememberState:
		if len(in.remembered) == maxRemembered {
			c.fail()
		}
		in.remembered = append(in.remembered, in.current)
	case cfaRestoreState:
		last := len(in.remembered) - 1
		if last < 0 {
			c.fail()
			return
		}
		in.current, in.remembered = in.remembered[last], in.remembered[:last]
	case cfaDefCFA:
		in.current.CFA = offsetFrom(in.arch.base(c.uleb()), int64(c.uleb()))
	case cfaDefCFASF:
		in.current.CFA = offsetFrom(in.arch.base(c.uleb()), c.sleb()*in.dataAlign)
	case cfaDefCFARegister:
		in.current.CFA = Value{Base: in.arch.base(c.uleb()), Offset: in.current.CFA.Offset}
	case cfaDefCFAOffset:
		in.current.CFA = offsetFrom(in.current.CFA.Base, int64(c.uleb()))
	case cfaDefCFAOffsetSF:
		in.current.CFA = offsetFrom(in.current.CFA.Base, c.sleb()*in.dataAlign)
	case cfaDefCFAExpression:
		in.current.CFA = in.evaluate(c.block())
	case cfaOffset:
		in.define(operand, cfaOffsetExtended, c)
	case cfaRestore:
		in.define(operand, cfaRestoreExtended, c)
	default:
		in.define(c.uleb(), op, c)
	}
}

// define runs an instruction that says where the caller's value of a register is.
func (in *interpreter) define(register, op uint64, c *cursor) {
	var value, first Value
	target := &value
	switch register {
	case in.returnRegister:
		target, first = &in.current.PC, in.first.PC
	case in.arch.fp:
		target, first = &in.current.FP, in.first.FP
	}
	switch op {
	case cfaOffsetExtended:
		*target = load(offsetFrom(BaseCFA, int64(c.uleb())*in.dataAlign))
	case cfaOffsetExtendedSF:
		*target = load(offsetFrom(BaseCFA, c.sleb()*in.dataAlign))
	case cfaValOffset:
		*target = offsetFrom(BaseCFA, int64(c.uleb())*in.dataAlign)
	case cfaValOffsetSF:
		*target = offsetFrom(BaseCFA, c.sleb()*in.dataAlign)
	case cfaRestoreExtended:
		*target = first
	case cfaUndefined:
		*target = Value{Base: BaseNone}
	case cfaSameValue:
		*target = Value{Base: in.arch.base(register)}
	case cfaRegister:
		*target = Value{Base: in.arch.base(c.uleb())}
	case cfaExpression:
		*target = load(in.evaluate(c.block()))
	case cfaValExpression:
		*target = in.evaluate(c.block())
	default:
		c.fail()
	}
}

func offsetFrom(base Base, offset int64) Value {
	if offset != int64(int32(offset)) {
		return Value{}
	}
	return Value{Base: base, Offset: int32(offset)}
}

func load(address Value) Value {
	if address.Load || address.Base == BaseUnknown || address.Base == baseZero {
		return Value{}
	}
	address.Load = true
	return address
}

func add(v Value, n int64) Value {
	if !v.Load {
		return offsetFrom(v.Base, int64(v.Offset)+n)
	}
	sum := int64(v.Add) + n
	if sum != int64(int16(sum)) {
		return Value{}
	}
	v.Add = int16(sum)
	return v
}

// evaluate reduces an expression to a Value, which is unknown if it does not fit one.
func (in *interpreter) evaluate(c cursor) Value {
	if len(c.rest) > maxExpression {
		return Value{}
	}
	var stack []Value
	for len(c.rest) > 0 {
		op := c.unsigned(1)
		last := len(stack) - 1
		switch {
		case op-opLit0 < opVariants:
			stack = append(stack, offsetFrom(baseZero, int64(op-opLit0)))
		case op-opBreg0 == in.arch.pc:
			// A PLT's expression tests the low bits, which loading does not change.
			stack = append(stack, offsetFrom(baseZero, int64(in.pc)+c.sleb()))
		case op-opBreg0 < opVariants:
			stack = append(stack, offsetFrom(in.arch.base(op-opBreg0), c.sleb()))
		case op == opDeref && last >= 0:
			stack[last] = load(stack[last])
		case op == opPlusUconst && last >= 0:
			stack[last] = add(stack[last], int64(c.uleb()))
		case last >= 1 && stack[last].Base == baseZero:
			stack = append(stack[:last-1], combine(op, stack[last-1], int64(stack[last].Offset)))
		default:
			return Value{}
		}
	}
	if c.failed || len(stack) != 1 || stack[0].Base == baseZero {
		return Value{}
	}
	return stack[0]
}

// combine applies an operation whose second operand is a constant.
func combine(op uint64, v Value, n int64) Value {
	constant := int64(v.Offset)
	switch {
	case op == opPlus:
		return add(v, n)
	case v.Base != baseZero:
	case op == opAnd:
		return offsetFrom(baseZero, constant&n)
	case op == opShl:
		return offsetFrom(baseZero, constant<<uint64(n))
	case op == opGe && constant >= n:
		return offsetFrom(baseZero, 1)
	case op == opGe:
		return offsetFrom(baseZero, 0)
	}
	return Value{}
}
