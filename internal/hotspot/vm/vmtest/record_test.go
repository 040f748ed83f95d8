package vmtest_test

import (
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
)

func TestMain(m *testing.M) { harness.Main(m) }

// shop is what vm's views of classes give of Shop.java.
type shop struct {
	secret, supers string
	carts, tag     uint32
}

func readShop(r *vm.Reader) (s shop) {
	class := r.FindKlass("Shop")
	s.secret = r.Ref(class.StaticField(r, "SECRET")).Text(r, 100)
	carts := r.Ref(class.StaticField(r, "CARTS"))
	s.carts = r.U32(uint64(carts) + carts.Klass(r).FieldOffset(r, "size"))
	for k := range r.FindKlass("Shop$Cart").Supers(r) {
		s.supers += k.Name(r) + " "
	}
	field := func(o vm.Oop, name string) vm.Oop { return r.Ref(uint64(o) + o.Klass(r).FieldOffset(r, name)) }
	// The first cart has the key 0, and so the first bucket. It inherits its tag.
	table := field(carts, "table")
	bucket := r.Ref(uint64(table) + r.Get(uint64(table.Klass(r)), vm.KlassLayoutHelper)>>16&0xff)
	s.tag = r.U32(uint64(field(field(bucket, "value"), "tag")) + r.Encoding().LengthOffset)
	return s
}

func TestJDKClassesAndFieldsByName(t *testing.T) {
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC", "-Xint"}})
		jvm.Call("Shop.leak", 7, 123)
		recording := vmtest.Record(t, jvm.PID, func(jvm *vm.JVM) {
			r := jvm.Reader()
			readShop(r)
			r.FindKlass("Absent")
			r.FindKlass("Shop$Cart").FieldOffset(r, "absent")
		})
		jvm.Finish()

		r := recording.Open(t).Reader()
		want := shop{"contents-of-an-object", "Shop$Cart Shop$Entity java.lang.Object ", 7, 123}
		if got := readShop(r); got != want || r.FindKlass("Absent") != 0 || r.Err() != nil {
			t.Errorf("got %+v, %v; want %+v", got, r.Err(), want)
		}
		r.FindKlass("Shop$Cart").FieldOffset(r, "absent")
		if r.Err() == nil || !strings.Contains(r.Err().Error(), `"Shop$Cart" has no field absent`) {
			t.Errorf("a field that is not there: %v", r.Err())
		}
	})
}
