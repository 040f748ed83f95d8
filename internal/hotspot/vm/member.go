package vm

import (
	"cmp"
	"fmt"
	"slices"
)

// member is a field of an instance of one of the JDK's own classes. Those are never
// unloaded, so its offset is looked up once.
type member struct{ class, name string }

// maxClasses bounds the classes that are remembered.
const maxClasses = 4096

// javaModel is what is kept of a JVM's Java classes.
type javaModel struct {
	// offsets has 0 for a member that its class lacks.
	offsets  map[*member]uint64
	classes  map[Klass]*Class
	boot     map[string]Klass
	statuses map[uint32]Status // of virtual threads, by state
}

func newJavaModel() javaModel {
	return javaModel{offsets: map[*member]uint64{}, classes: map[Klass]*Class{}, boot: map[string]Klass{}}
}

// Class is a class with its superclasses.
type Class struct {
	// Name is as Class.getName spells it.
	Name string
	// supers starts with the class itself, and names has their internal names.
	supers []Klass
	names  []string
}

// ForgetClasses makes Oop.Class read classes again: another can take the place of one that is unloaded.
func (j *JVM) ForgetClasses() { clear(j.java.classes) }

// Class returns the object's class. It fails for what is no object, as a collection leaves behind.
func (o Oop) Class(r *Reader) *Class { return o.Klass(r).Class(r) }

// Class returns the class with its superclasses. It fails for an address that is no class's.
func (k Klass) Class(r *Reader) *Class {
	if known := r.java.classes[k]; known != nil && r.Err() == nil {
		return known
	}
	c := &Class{supers: slices.Collect(k.Supers(r))}
	for _, super := range c.supers {
		c.names = append(c.names, super.InternalName(r))
	}
	if len(c.names) == 0 || c.names[len(c.names)-1] != "java/lang/Object" {
		r.Fail(fmt.Errorf("no object is there: no class is at %#x", uint64(k)))
	}
	if r.Err() != nil {
		return &Class{}
	}
	if len(r.java.classes) == maxClasses {
		r.ForgetClasses()
	}
	c.Name, r.java.classes[k] = ExternalName(c.names[0]), c
	return c
}

func (c *Class) extends(name string) bool { return slices.Contains(c.names, name) }

// offset returns 0 if the object has no such member.
func (o Oop) offset(r *Reader, m *member) uint64 {
	c := o.Class(r)
	i := slices.Index(c.names, m.class)
	if i < 0 {
		return 0
	}
	offset, known := r.java.offsets[m]
	if known {
		return offset
	}
	for _, f := range c.supers[i].Fields(r) {
		if !f.Static && c.supers[i].FieldName(r, f) == m.name {
			offset = uint64(f.Offset)
		}
	}
	if r.Err() == nil {
		r.java.offsets[m] = offset
	}
	return offset
}

func (o Oop) has(r *Reader, m *member) bool { return o != 0 && o.offset(r, m) != 0 }

// at returns where the object has a member, and fails if it has none.
func (o Oop) at(r *Reader, m *member) uint64 {
	offset := o.offset(r, m)
	if offset == 0 {
		r.Fail(fmt.Errorf("the object at %#x has no field %s.%s", uint64(o), m.class, m.name))
	}
	return uint64(o) + offset
}

// ref returns the object that a member refers to, or 0.
func (o Oop) ref(r *Reader, m *member) Oop { return r.Ref(o.at(r, m)).Current(r) }

// Current returns the copy of the object that is in use.
func (o Oop) Current(r *Reader) Oop {
	r.Encoding()
	if o == 0 || !r.objects.forwards {
		return o
	}
	return cmp.Or(Forwardee(r.U64(uint64(o))), o)
}

// Forwardee returns the new copy of an object whose first word is mark, or 0. Shenandoah copies objects
// while references to them remain, and leaves the new address in the old header
// (gc/shenandoah/shenandoahForwarding.inline.hpp).
func Forwardee(mark uint64) Oop {
	const forwarded = 3 // oops/markWord.hpp, marked_value
	if mark&forwarded != forwarded {
		return 0
	}
	return Oop(mark &^ forwarded)
}

// Mirrored returns the class that a java.lang.Class stands for, and 0 for another object or a primitive type.
func (o Oop) Mirrored(r *Reader) Klass {
	if o.Class(r).Name != "java.lang.Class" {
		return 0
	}
	return Klass(r.U64(uint64(o) + r.Load(MirrorKlass)))
}

// elements returns the objects that an array refers to, without the nulls.
func (o Oop) elements(r *Reader, limit int) (objects []Oop) {
	if o == 0 {
		return nil
	}
	e := r.Encoding()
	// An array class's layout helper has the size of the header in its third byte (oops/klass.hpp).
	first := uint64(o) + r.Get(uint64(o.Klass(r)), KlassLayoutHelper)>>16&0xff
	for i := range min(uint64(r.U32(uint64(o)+e.LengthOffset)), uint64(limit)) {
		if element := r.Ref(first + i*e.RefSize); element != 0 {
			objects = append(objects, element.Current(r))
		}
	}
	return objects
}

// static returns the object in a static field that the class itself declares, or 0 if it has no such field.
func (k Klass) static(r *Reader, name string) Oop {
	if k == 0 {
		return 0
	}
	for _, f := range k.Fields(r) {
		if f.Static && k.FieldName(r, f) == name {
			return r.Ref(uint64(k.Mirror(r).Current(r)) + uint64(f.Offset)).Current(r)
		}
	}
	return 0
}

// loadedKlass is BootKlass for a class that may not be loaded. It searches until it has found it once.
func (r *Reader) loadedKlass(name string) Klass {
	if r.java.boot[name] == 0 {
		search := r.CachedReader()
		r.java.boot[name] = search.BootKlass(name)
	}
	return r.java.boot[name]
}
