package units

import (
	"testing"

	"jvmsight/internal/record"
)

func TestObjectHasItsArticle(t *testing.T) {
	for want, o := range map[string]record.Object{
		"a java.lang.Object": {Class: "java.lang.Object"}, "an App$Lock": {Class: "App$Lock"}, "an org.shop.Cart": {Class: "org.shop.Cart"},
		"a User": {Class: "User"}, "the class Order": {Class: "java.lang.Class", Of: "Order"}, "": {},
	} {
		if got := Object(o); got != want {
			t.Errorf("%+v is %q, want %q", o, got, want)
		}
	}
}
