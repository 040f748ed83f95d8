package heapwalk

import (
	"fmt"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vm"
)

// simpleName drops the package and the enclosing classes. An anonymous class or
// a lambda has no name of its own, and keeps that of its enclosing class.
func simpleName(name string) string {
	name = name[strings.LastIndexByte(name, '.')+1:]
	i := strings.LastIndexByte(name, '$')
	if i <= 0 || i == len(name)-1 || strings.Contains(name, "$$") || strings.IndexByte("0123456789[", name[i+1]) >= 0 {
		return name
	}
	return name[i+1:]
}

// resolve finds the loaded class that a person means. It takes the name in
// full, as jvmsight, jcmd or a class file spells it, or any end of it that only
// one class has, such as "Cart" or "HashMap.Node".
func resolve(typed string, loaded []string) (string, error) {
	typed = strings.TrimSpace(typed)
	// jcmd adds the module after a name, and source code its type arguments.
	want, _, _ := strings.Cut(strings.TrimPrefix(typed, "class "), " (")
	want, _, _ = strings.Cut(want, "<")
	want = vm.SourceName(want)
	dotted := strings.NewReplacer("/", ".", "$", ".").Replace
	trimmed := strings.TrimSuffix(strings.TrimSuffix(want, ".class"), ".java")
	for _, matches := range []func(name string) bool{
		func(name string) bool { return name == want },
		func(name string) bool { return dotted(name) == dotted(trimmed) },
		func(name string) bool { return strings.HasSuffix(dotted(name), "."+dotted(trimmed)) },
		func(name string) bool {
			return strings.HasSuffix(strings.ToLower("."+dotted(name)), strings.ToLower("."+dotted(trimmed)))
		},
	} {
		found := slices.DeleteFunc(slices.Clone(loaded), func(name string) bool { return !matches(name) })
		slices.Sort(found)
		found = slices.Compact(found)
		switch len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			const listed = 8
			if len(found) > listed {
				found = append(found[:listed], fmt.Sprintf("and %d more", len(found)-listed))
			}
			return "", fmt.Errorf("%q could be several classes; give one in full: %s", typed, strings.Join(found, ", "))
		}
	}
	return "", fmt.Errorf("no loaded class is called %q; --heap lists the classes that have instances", typed)
}
