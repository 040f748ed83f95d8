package discover

import (
	"strings"
	"testing"
)

func TestServiceName(t *testing.T) {
	const attributes = "OTEL_RESOURCE_ATTRIBUTES"
	for _, c := range []struct {
		options string
		env     map[string]string
		want    string
	}{
		{"-Dotel.service.names=x -Dtoken=x", map[string]string{attributes: "peer.service.name=x,service.namespace=x"}, ""},
		{"-Dspring.application.name=shop", nil, "shop"},
		{"", map[string]string{"SPRING_APPLICATION_NAME": "shop"}, "shop"},
		{"-Dspring.application.name=x", map[string]string{attributes: "zone=b, service.name = my%20c++ ,"}, "my c++"},
		{"", map[string]string{attributes: "service.name=100%"}, "100%"},
		{"-Dotel.resource.attributes=service.name=shop", map[string]string{attributes: "service.name=x"}, "shop"},
		{"-Dotel.service.name=", map[string]string{attributes: "service.name=x", "OTEL_SERVICE_NAME": "shop\r"}, "shop"},
		{"-Dotel.service.name=x -Dotel.service.name=shop", map[string]string{"OTEL_SERVICE_NAME": "x"}, "shop"},
	} {
		if got := serviceName(strings.Fields(c.options), func(key string) string { return c.env[key] }); got != c.want {
			t.Errorf("%s with %v: got %q, want %q", c.options, c.env, got, c.want)
		}
	}
}
