package probes

import (
	"slices"
	"strings"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
)

// maxSites bounds the sites of one probe, of which a forged library can have any number.
const maxSites = 8

// SymbolPrefixes start the mangled names of the functions that features probe.
var SymbolPrefixes []string

type site struct {
	kernel.Site
	usdt bool
}

// search finds sites in a library. It returns nil if the library lacks them.
type search func(*elffile.Library) []site

// firstOf is the first of the searches that succeeds.
func firstOf(searches ...search) search {
	return func(lib *elffile.Library) []site {
		for _, s := range searches {
			if sites := s(lib); sites != nil {
				return sites
			}
		}
		return nil
	}
}

// allOf succeeds if all the searches do.
func allOf(searches ...search) search {
	return func(lib *elffile.Library) (all []site) {
		for _, s := range searches {
			sites := s(lib)
			if sites == nil {
				return nil
			}
			all = append(all, sites...)
		}
		return all
	}
}

// nothing succeeds without a site, which makes the searches before it in firstOf optional.
func nothing(*elffile.Library) []site { return []site{} }

// none stands for an operand that a site does not have.
const none = -1

// usdt finds every site of a USDT probe, with the given arguments as its operands.
func usdt(kind kernel.BPFSiteKind, provider, name string, args ...int) search {
	return func(lib *elffile.Library) (sites []site) {
		for _, probe := range lib.Symbols.USDT(provider, name) {
			if slices.ContainsFunc(args, func(arg int) bool { return arg >= len(probe.Args) }) {
				return nil
			}
			operands := make([]elffile.Operand, len(args))
			for i, arg := range args {
				if arg != none {
					operands[i] = probe.Args[arg]
				}
			}
			found, ok := kernel.NewSite(lib, kind, probe.Addr, operands...)
			if !ok || len(sites) == maxSites {
				return nil
			}
			sites = append(sites, site{found, true})
		}
		return sites
	}
}

// method finds the entry of a C++ method, whatever its signature.
func method(kind kernel.BPFSiteKind, class, name string, args ...int) search {
	return entries(kind, mangled(class, name), false, args...)
}

// entries finds those of the functions whose mangled names have a prefix and, if
// asked, of the parts that the compiler split off, which callers may enter directly.
func entries(kind kernel.BPFSiteKind, prefix string, parts bool, args ...int) search {
	SymbolPrefixes = append(SymbolPrefixes, prefix)
	return func(lib *elffile.Library) (sites []site) {
		operands, used := make([]elffile.Operand, len(args)), 0
		for i, arg := range args {
			operands[i], used = elffile.Argument(arg), max(used, arg+1)
		}
		for _, fn := range lib.Symbols.WithPrefix(prefix) {
			_, suffix, _ := strings.Cut(fn.Name, ".")
			split := parts && strings.HasPrefix(suffix, "part.") && !strings.Contains(suffix, "cold")
			if !fn.Func || suffix != "" && !split {
				continue
			}
			found, ok := kernel.NewSite(lib, kind, lib.Symbols.CheapSite(lib.File, fn, used), operands...)
			if !ok || len(sites) == maxSites {
				return nil
			}
			sites = append(sites, site{Site: found})
		}
		return sites
	}
}
