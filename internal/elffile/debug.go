package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path"
	"slices"
	"syscall"

	"jvmsight/internal/proc"
)

// The places and formats here are those of GDB's manual, "Debugging Information in Separate Files".
const (
	debugDirectory = "/usr/lib/debug"
	maxDebugLink   = 512 // bytes of its section, or of a build id's
	// maxChecksummed bounds a debug file that must be read whole, for want of a build id.
	maxChecksummed = 2 << 30
)

// debugLink is how a stripped file names the one that has its symbols.
type debugLink struct {
	buildID string // in hexadecimal
	name    string
	crc     uint32
}

func readDebugLink(img *image) (link debugLink) {
	contents := func(name string) []byte {
		section, _ := img.named(name)
		raw, _ := img.contents(section, maxDebugLink) // A damaged section is like none.
		return raw
	}
	const idAt = noteHeaderSize + len("GNU\x00")
	if note := contents(".note.gnu.build-id"); len(note) > idAt {
		if size := uint64(le.Uint32(note[4:])); size >= 2 && within(uint64(idAt), size, uint64(len(note))) {
			link.buildID = hex.EncodeToString(note[idAt:][:size])
		}
	}
	raw := contents(".gnu_debuglink")
	name, _, _ := bytes.Cut(raw, []byte{0})
	if crcAt := padded(uint64(len(name)) + 1); within(crcAt, 4, uint64(len(raw))) && !bytes.Contains(name, []byte("/")) {
		link.name, link.crc = string(name), le.Uint32(raw[crcAt:])
	}
	return link
}

// paths lists where the debug file of a library in dir may be.
func (link debugLink) paths(dir string) (paths []string) {
	if id := link.buildID; id != "" {
		paths = append(paths, path.Join(debugDirectory, ".build-id", id[:2], id[2:]+".debug"))
	}
	if link.name != "" {
		paths = append(paths, path.Join(dir, link.name), path.Join(dir, ".debug", link.name), path.Join(debugDirectory, dir, link.name))
	}
	return paths
}

// matches reports whether a file has the symbols of the library that the link is from.
func (link debugLink) matches(file io.ReaderAt, size int64) bool {
	img, err := readImage(file, size)
	if err != nil {
		return false
	}
	if _, ok := img.typed(elf.SHT_SYMTAB); !ok {
		return false
	}
	if link.buildID != "" {
		return readDebugLink(img).buildID == link.buildID
	}
	if size > maxChecksummed {
		return false
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, size))
	return err == nil && sum.Sum32() == link.crc
}

// OpenDebugFile opens the file that has the symbols of a stripped library, which the
// process has mapped from name. It looks in the process's root, in ours and in the
// host's. It returns nil if the library is not stripped or there is no such file.
//
// Only the debug file's symbols may be used: its segments and file offsets are not the library's.
func OpenDebugFile(p *proc.Process, name string, library *os.File) (debug *os.File, size int64) {
	roots := []func(string) (*os.File, error){p.OpenFile, proc.OpenRegular}
	if host, err := proc.Open(1); err == nil {
		defer host.Close()
		roots = append(roots, host.OpenFile)
	}
	return findDebugFile(roots, name, library)
}

func findDebugFile(roots []func(string) (*os.File, error), name string, library *os.File) (*os.File, int64) {
	info, err := library.Stat()
	if err != nil {
		return nil, 0
	}
	img, err := readImage(library, info.Size())
	if err != nil {
		return nil, 0
	}
	if _, ok := img.typed(elf.SHT_SYMTAB); ok {
		return nil, 0
	}
	link := readDebugLink(img)
	for _, open := range roots {
		for _, candidate := range link.paths(path.Dir(name)) {
			file, err := open(candidate)
			if err != nil {
				continue
			}
			found, err := file.Stat()
			if err == nil && speaksFor(found, info) && link.matches(file, found.Size()) {
				return file, found.Size()
			}
			file.Close()
		}
	}
	return nil, 0
}

// speaksFor reports whether only root and the library's owner can have written a debug
// file. Its symbols say where breakpoints go, in a library that other users may run.
func speaksFor(debug, library os.FileInfo) bool {
	owner := debug.Sys().(*syscall.Stat_t).Uid
	return (owner == 0 || owner == library.Sys().(*syscall.Stat_t).Uid) && debug.Mode()&0o022&^library.Mode() == 0
}

// withSymbolsOf returns a copy of the file that has the symbols of its debug file too.
func (file *File) withSymbolsOf(debug io.ReaderAt, size int64, keep func(name []byte) bool) (*File, error) {
	img, err := readImage(debug, size)
	if err != nil {
		return nil, err
	}
	whole := *file
	if err := whole.readSymbols(img, keep); err != nil {
		return nil, err
	}
	whole.Symbols = sortSymbols(slices.Concat(whole.Symbols, file.Symbols))
	return &whole, nil
}
