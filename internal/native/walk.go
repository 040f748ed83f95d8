package native

import "jvmsight/internal/record"

// Walk appends the frames of a stack that is to have only native ones, from its top.
// truncated says that the stack goes on past the copy.
func (p *Process) Walk(regs Registers, stack Stack, truncated bool, frames []*record.Frame) []*record.Frame {
	for depth := range record.MaxStackDepth {
		frame, caller, result := p.Step(regs, depth == 0, stack)
		if frame != nil {
			frames = append(frames, frame)
		}
		switch {
		case result == Caller || result == Guessed:
			regs = caller
		case result == Root:
			return frames
		case result == Cut && truncated:
			return append(frames, &record.StackCut)
		default:
			return append(frames, &record.StackBroken)
		}
	}
	return append(frames, &record.StackCut)
}
