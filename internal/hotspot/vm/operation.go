package vm

// callingThread is where a VM_Operation has its requester, after its vtable (runtime/vmOperation.hpp).
const callingThread = WordSize

// Operation is a VM_Operation.
type Operation uint64

// OperationTypeSlot returns where VM_Operation::type is in the vtable of an operation.
func (r *Reader) OperationTypeSlot() uint64 { return r.virtualSlot(exitVtable, exitType) }

// Type returns the address of the operation's type method, which tells its kind.
func (o Operation) Type(r *Reader) uint64 { return r.U64(r.U64(uint64(o)) + r.OperationTypeSlot()) }

// Requester returns the thread that asked for the operation.
func (o Operation) Requester(r *Reader) Thread { return Thread(r.U64(uint64(o) + callingThread)) }

// OperationNames returns the addresses of the names of the operations, by the number
// that their type method returns (runtime/vmOperations.cpp).
func (r *Reader) OperationNames() []uint64 {
	const maxOperations = 256
	names := r.location(operationNames.entry)
	return r.Words(names.value, min(int(names.size/WordSize), maxOperations))
}
