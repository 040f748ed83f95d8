package hotspot

import (
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

// frameAt names the code at which a thread crashed. It returns nil if the process has gone already.
func (j *JVM) frameAt(pc uint64) *record.Frame {
	r := j.vm.Reader()
	blob := r.CodeCache().BlobAt(r, pc)
	if blob == 0 {
		code := native.NewProcess(j.process, &native.Files{})
		defer code.Close()
		frame, _, _ := code.Step(native.Registers{PC: pc}, true, native.Stack{})
		return frame
	}
	frame := &record.Frame{Method: blob.Name(r), Kind: record.FrameStub}
	if code := blob.NMethod(r); code != 0 {
		frame = &record.Frame{Method: code.Method(r).Name(r)}
	}
	if r.Err() != nil {
		return nil
	}
	return frame
}
