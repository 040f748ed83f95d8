package probes

import (
	"fmt"
	"slices"
	"strings"

	"jvmsight/internal/disasm"
	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
)

// mangled starts the name of a C++ method, whatever its signature.
func mangled(class, name string) string {
	return fmt.Sprintf("_ZN%d%s%d%sE", len(class), class, len(name), name)
}

// calls finds where the functions with one prefix call those with another. Its
// probes fire for that caller alone, however busy the callee is.
func calls(kind kernel.BPFSiteKind, caller string, callees ...string) search {
	return callSites(kind, caller, callees, func(c disasm.Call) uint64 { return c.At })
}

// returns finds where such calls return to. The operand is the result.
func returns(kind kernel.BPFSiteKind, caller string, callees ...string) search {
	return callSites(kind, caller, callees, func(c disasm.Call) uint64 { return c.Return }, elffile.Result())
}

func callSites(kind kernel.BPFSiteKind, caller string, callees []string, place func(disasm.Call) uint64, operands ...elffile.Operand) search {
	SymbolPrefixes = append(append(SymbolPrefixes, caller), callees...)
	return func(lib *elffile.Library) (sites []site) {
		wanted := map[uint64]bool{}
		for _, prefix := range callees {
			for _, fn := range lib.Symbols.WithPrefix(prefix) {
				wanted[fn.Addr] = true
			}
		}
		callers := lib.Symbols.WithPrefix(caller)
		for _, fn := range callers[:min(len(callers), maxSites)] {
			for _, call := range lib.Symbols.Calls(lib.File, fn) {
				addr := place(call)
				if !wanted[call.Target] || addr-fn.Addr >= fn.Size {
					continue
				}
				found, ok := kernel.NewSite(lib, kind, addr, operands...)
				if !ok || len(sites) == maxSites {
					return nil
				}
				sites = append(sites, site{Site: found})
			}
		}
		return sites
	}
}

// withVariable gives each site one more operand, which BPF's variable turns into the address
// of a symbol. The name of a function's static variable has the function's parameters in its middle.
func withVariable(find search, prefix, suffix string) search {
	SymbolPrefixes = append(SymbolPrefixes, prefix)
	return func(lib *elffile.Library) []site {
		symbols := lib.Symbols.WithPrefix(prefix)
		at := slices.IndexFunc(symbols, func(s elffile.Symbol) bool { return strings.HasSuffix(s.Name, suffix) })
		if at < 0 {
			return nil
		}
		sites := find(lib)
		for i := range sites {
			s := &sites[i]
			s.Operands = append(slices.Clip(s.Operands), elffile.Operand{Kind: elffile.Constant, Value: int64(symbols[at].Addr - s.Addr)})
		}
		return sites
	}
}

// lacks succeeds without a site if the library has symbols, and none with one of the prefixes.
func lacks(prefixes ...string) search {
	SymbolPrefixes = append(SymbolPrefixes, prefixes...)
	return func(lib *elffile.Library) []site {
		if !lib.Symbols.HasSymtab || slices.ContainsFunc(prefixes, func(p string) bool { return len(lib.Symbols.WithPrefix(p)) > 0 }) {
			return nil
		}
		return nothing(lib)
	}
}
